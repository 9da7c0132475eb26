//go:build interop

package interop

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// The sh blocks of each page run in one shell against a fresh hub. Each must
// print the text block that follows it, in which "..." stands for anything.
func TestTheManualsRecipesPrintWhatItSays(t *testing.T) {
	for page, wantPushed := range map[string][]string{
		"http.md": nil, "queues.md": nil, "channels.md": nil, "patterns.md": {"letter 1", "two lamps"},
	} {
		t.Run(page, func(t *testing.T) {
			var mu sync.Mutex
			var pushed []string
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				mu.Lock()
				defer mu.Unlock()
				pushed = append(pushed, string(body))
			}))
			addresses := strings.NewReplacer("http://127.0.0.1:8080", hubbubtest.Start(t).URL, "http://127.0.0.1:9000", receiver.URL)
			defer receiver.Close()
			runRecipes(t, recipesOf(t, page, addresses))

			mu.Lock()
			defer mu.Unlock()
			if !slices.Equal(pushed, wantPushed) {
				t.Errorf("the webhooks delivered %q, want %q", pushed, wantPushed)
			}
		})
	}
}

type recipe struct{ script, prints string }

func recipesOf(t *testing.T, page string, addresses *strings.Replacer) (recipes []recipe) {
	text, err := os.ReadFile("../../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?").FindAllStringSubmatch(string(text), -1) {
		recipes = append(recipes, recipe{addresses.Replace(block[1]), block[2]})
	}
	if len(recipes) == 0 {
		t.Fatal("the page has no recipes")
	}
	return recipes
}

func runRecipes(t *testing.T, recipes []recipe) {
	const separator = "== end of recipe ==\n"
	var script strings.Builder
	for _, r := range recipes {
		script.WriteString(r.script + "echo " + separator)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hubbubtest.Patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script.String())
	shell.Env, shell.WaitDelay = append(os.Environ(), "no_proxy=*"), time.Second
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after printing:\n%s", err, output)
	}
	printed := strings.Split(string(output), separator)
	for i, r := range recipes {
		want := strings.ReplaceAll(regexp.QuoteMeta(r.prints), `\.\.\.`, ".+")
		if !regexp.MustCompile("^" + want + "$").MatchString(printed[i]) {
			t.Errorf("%s\nprinted\n%s\nand not\n%s", r.script, printed[i], r.prints)
		}
	}
}
