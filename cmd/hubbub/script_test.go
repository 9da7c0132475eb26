package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// TestScripts runs the stories in testdata/script. Besides testscript's own commands they have
//
//	hub [FLAG...]       start a hub, and point HUBBUB_URL at it
//	crash               kill it, as kill -9 does
//	restart             start it again
//	capture NAME REGEX  set NAME to the first group of REGEX in the last standard output
//	until REGEX ARG...  run hubbub until its standard output matches
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("found no scripts", err)
	}
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			runScript(t, script)
		})
	}
}

func runScript(t *testing.T, script string) {
	var hub *hubbubtest.Hub
	testscript.RunT(inlineT{t}, testscript.Params{
		Files: []string{script},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(hubbubtest.Binary(t))+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HUBBUB_URL", "no hub has been started")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"hub": func(ts *testscript.TestScript, _ bool, flags []string) {
				hub = hubbubtest.Start(t, flags...)
				ts.Setenv("HUBBUB_URL", hub.URL)
			},
			"crash":   func(*testscript.TestScript, bool, []string) { hub.Kill() },
			"restart": func(*testscript.TestScript, bool, []string) { hub.Restart() },
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("nothing in stdout matches %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			"until": func(ts *testscript.TestScript, _ bool, args []string) {
				wanted := regexp.MustCompile("(?m)" + args[0])
				hubbubtest.Eventually(t, "the output matches "+args[0], func() bool {
					ts.Check(ts.Exec("hubbub", args[1:]...))
					return wanted.MatchString(ts.ReadFile("stdout"))
				})
			},
		},
	})
}

// inlineT runs a script in the test that owns its hub, not in a subtest.
type inlineT struct{ *testing.T }

func (t inlineT) Run(_ string, f func(testscript.T)) { f(t) }
func (inlineT) Parallel()                            {}
func (inlineT) Verbose() bool                        { return testing.Verbose() }
