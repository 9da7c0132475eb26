package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// maxInputBytes bounds a body or a line read from standard input. No hub takes more.
const maxInputBytes = 8 << 20

// messageFlags describe one message.
type messageFlags struct {
	Body *string `arg:"" optional:"" help:"The body. Without it, or with -, standard input is read."`

	ID            string          `group:"Message" help:"Makes a repeat within 10 minutes harmless. With --lines, each gets ID-1, ID-2 and so on."`
	Key           string          `group:"Message" help:"A queue hands out the messages of one key one at a time, in order."`
	ContentType   string          `group:"Message" placeholder:"TYPE" help:"The body's media type, such as application/json."`
	Header        []string        `group:"Message" short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header. Repeat it for more."`
	CorrelationID string          `group:"Message" placeholder:"ID" help:"Ties a reply to its request."`
	TTL           client.Duration `group:"Message" placeholder:"DURATION" help:"How long it is worth delivering, such as 30s or 7d."`
}

// message returns what the flags describe, without a body.
func (f *messageFlags) message(topic string) (client.Message, error) {
	m := client.Message{
		Topic: topic, ID: f.ID, Key: f.Key, ContentType: f.ContentType,
		CorrelationID: []byte(f.CorrelationID), TTL: time.Duration(f.TTL),
	}
	for _, flag := range f.Header {
		header, err := parseHeader(flag)
		if err != nil {
			return m, err
		}
		m.Headers = append(m.Headers, header)
	}
	return m, nil
}

func (f *messageFlags) hasBody() bool { return f.Body != nil && *f.Body != "-" }

// body returns the argument, or else all of standard input.
func (f *messageFlags) body(ctx context.Context) ([]byte, error) {
	if f.hasBody() {
		return []byte(*f.Body), nil
	}
	if isTerminal(os.Stdin) {
		note("Type the message, and end it with Ctrl-D.")
	}
	body, err := io.ReadAll(io.LimitReader(stdin(ctx), maxInputBytes+1))
	if len(body) > maxInputBytes {
		return nil, errors.New("standard input is too large for one message; to send each line as its own, use --lines")
	}
	return body, err
}

func parseHeader(flag string) (client.Header, error) {
	name, value, ok := strings.Cut(flag, ":")
	if !ok { // it is not quoted, since it may be a secret
		return client.Header{}, errors.New("a --header has no colon; write it as NAME:VALUE")
	}
	return client.Header{Name: name, Value: strings.TrimPrefix(value, " ")}, nil
}
