package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

// goClient returns a client of h, and a context that bounds the test.
func goClient(t *testing.T, h *hubbubtest.Hub, config client.Config) (*client.Client, context.Context) {
	t.Helper()
	config.URL, config.Logger = h.URL, slog.New(slog.DiscardHandler)
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*hubbubtest.Patience)
	t.Cleanup(cancel)
	return c, ctx
}

func TestGoClientCarriesAStreamThroughCrashesExactlyOnceAndInOrder(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	c, ctx := goClient(t, h, client.Config{})
	sub, err := c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"count"}})
	if err != nil {
		t.Fatal(err)
	}

	var enough atomic.Bool
	var publisher errgroup.Group
	publisher.Go(func() error {
		for i := 0; !enough.Load(); i++ {
			if _, err := c.PublishAsync(ctx, client.Message{Topic: "count", Body: []byte(strconv.Itoa(i))}); err != nil {
				return err
			}
		}
		_, err := c.Publish(ctx, client.Message{Topic: "count", Body: []byte("end")})
		return err
	})

	for i, crashes := 0, 0; ; i++ {
		d, err := sub.Next(ctx)
		if string(d.Body) == "end" {
			break
		}
		if err != nil || string(d.Body) != strconv.Itoa(i) {
			t.Fatalf("got %q, %v; want %d", d.Body, err, i)
		}
		if i%3000 == 1000 && !enough.Load() {
			h.Kill()
			h.Restart()
			crashes++
			enough.Store(crashes == 3)
		}
	}
	if err := publisher.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestGoClientReportsAGapWhenTheHubHasLostItsStore(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	c, ctx := goClient(t, h, client.Config{})
	sub, err := c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"news"}})
	if err != nil {
		t.Fatal(err)
	}
	h.Kill()
	h.Restart("--data", t.TempDir())
	if _, err := sub.Next(ctx); !errors.Is(err, client.ErrGap) {
		t.Fatalf("got %v; want a gap", err)
	}
	if _, err := c.Publish(ctx, client.Message{Topic: "news", Body: []byte("it goes on")}); err != nil {
		t.Fatal(err)
	}
	if d, err := sub.Next(ctx); err != nil || string(d.Body) != "it goes on" {
		t.Fatalf("got %q, %v", d.Body, err)
	}
}

func TestGoClientOutlivesItsTokens(t *testing.T) {
	t.Parallel()
	const secret = "a secret of at least thirty-two bytes"
	h := hubbubtest.Start(t, "--jwt-secret", secret)
	var issued atomic.Int64
	c, ctx := goClient(t, h, client.Config{TokenSource: func(context.Context) (string, error) {
		life := time.Hour
		if issued.Add(1) == 1 {
			life = 4 * time.Second
		}
		return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
			"sub": "ann", "exp": time.Now().Add(life).Unix(), "publish": []string{"chat/#"}, "subscribe": []string{"chat/#"},
		}).SignedString([]byte(secret))
	}})
	sub, err := c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"chat/#"}})
	if err != nil {
		t.Fatal(err)
	}
	hubbubtest.Eventually(t, "the subscription asks for another token", func() bool { return issued.Load() > 1 })

	if _, err := c.Publish(ctx, client.Message{Topic: "elsewhere"}); !errors.Is(err, code.Forbidden) {
		t.Fatalf("got %v; want forbidden", err)
	}
	if _, err := c.Publish(ctx, client.Message{Topic: "chat/1"}); err != nil {
		t.Fatal(err)
	}
	if d, err := sub.Next(ctx); err != nil || d.Sender != "ann" {
		t.Fatalf("got %+v, %v; want ann's message", d, err)
	}
}

func TestPubAndSubPassEachLineOnAtOnceAndOutlastACrash(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	pub, sub := h.Command("pub", "log", "--lines"), h.Command("sub", "log", "--since", "1h", "--timeout", "2m")
	in, inErr := pub.StdinPipe()
	out, outErr := sub.StdoutPipe()
	if err := errors.Join(inErr, outErr, pub.Start(), sub.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || lines.Text() != want {
			t.Fatalf("sub printed %q; want %q", lines.Text(), want)
		}
	}

	fmt.Fprint(in, "first\r\n")
	expect("first")
	h.Kill()
	fmt.Fprint(in, "while it was down\nwithout a newline")
	h.Restart()
	expect("while it was down")
	in.Close()
	expect("without a newline")

	if err := errors.Join(pub.Wait(), sub.Process.Signal(os.Interrupt), sub.Wait()); err != nil {
		t.Fatal(err)
	}
}

func TestSessionsAreListedDisconnectedAndDeleted(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	const id = "pump/7 ?"
	device := dialPahoDevice(t, h, id)
	run := func(args ...string) string {
		t.Helper()
		out, err := h.Command(append([]string{"session"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("session %s: %v: %s", args, err, out)
		}
		return strings.Join(strings.Fields(string(out)), " ")
	}

	if out := run("list", "--search", "pump"); !strings.Contains(out, id+" yes yes") {
		t.Fatalf("the connected session is listed as %q", out)
	}
	run("disconnect", id)
	<-device.Done()
	hubbubtest.Eventually(t, "it is listed as away", func() bool { return strings.Contains(run("list"), id+" no yes") })
	run("delete", id)
	if out := run("list", "--json"); !strings.Contains(out, `"sessions":[]`) {
		t.Fatalf("the list is still %q", out)
	}
}
