package load

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
)

// A toolkit returns two commands: pub publishes each line that it reads, and sub prints each body on a line.
// Sub hears all that is published from now on, however long it takes to start.
type toolkit func(t *trial, topic string) (pub, sub []string, err error)

func hubbubCLI(t *trial, topic string) (pub, sub []string, err error) {
	cursor, err := t.cursor()
	return []string{t.Program, "pub", "--url", t.HTTP, "--lines", topic},
		[]string{t.Program, "sub", "--url", t.HTTP, "--after", cursor, topic}, err
}

func mosquittoCLI(t *trial, topic string) (pub, sub []string, err error) {
	common := []string{"-L", t.MQTT + "/" + topic, "-q", "1"}
	return slices.Concat([]string{"mosquitto_pub", "-l", "-M", "1000"}, common),
		slices.Concat([]string{"mosquitto_sub", "-c", "-i", t.clientID("s", 0)}, common), leaveSessions(t, onePipe)
}

//go:embed pipes.js
var nodeScript string

func node(t *trial, topic string) (pub, sub []string, err error) {
	module, moduleErr := t.call("GET", "/hubbub.js", "")
	cursor, err := t.cursor()
	pub = []string{"node", "--no-warnings", "--experimental-websocket", "--input-type=module", "--eval", string(module) + nodeScript, t.HTTP, topic}
	return pub, append(slices.Clone(pub), cursor), cmp.Or(moduleErr, err)
}

// inPipes runs a toolkit's programs on the load's core, for a shape of one pair.
func inPipes(tools toolkit) protocol {
	var pub, sub []string // trials take turns
	return protocol{
		prepare: func(t *trial) (err error) {
			pub, sub, err = tools(t, t.topic(0))
			return err
		},
		publish: func(t *trial, _, _ string) (publisher, error) {
			l, err := t.spawn(pub)
			return lineWriter{l}, err
		},
		subscribe: func(t *trial, _ string, _ ...string) (subscriber, error) {
			l, err := t.spawn(sub)
			return receiver(l.line), err
		},
	}
}

// spawn runs a program until the trial ends, and returns a link to its standard input and output.
func (t *trial) spawn(command []string) (*link, error) {
	cmd := exec.CommandContext(t.ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stderr = []string{}, os.Stderr // the user's HUBBUB_TOKEN is not for this hub
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.repeat(func() error { return fmt.Errorf("%s stopped: %w", command[0], cmp.Or(cmd.Wait(), io.EOF)) })
	return new(link).over(out, in), nil
}

type lineWriter struct{ *link }

func (w lineWriter) add(body []byte) { w.out = append(append(w.out, body...), '\n') }

// confirmed is never asked: acknowledgements are the program's affair.
func (lineWriter) confirmed() (int, error) { return 0, nil }
