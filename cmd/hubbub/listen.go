package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// JSON can make a body six times its size.
const maxListenBytes = 8 * message.MaxBatchBytes

type listenCmd struct {
	Address string `default:"127.0.0.1:9000" help:"Where to listen."`
	Secret  string `env:"HUBBUB_WEBHOOK_SECRET" help:"Verify signatures with this, and answer 401 to a wrong one."`
	Status  int    `default:"204" help:"Answer with this status, to see what the hub makes of it."`
	output  `embed:""`
}

func (cmd *listenCmd) Run(ctx context.Context) error {
	if cmd.Status < 200 || cmd.Status > 599 {
		return errors.New("--status must be from 200 to 599")
	}
	receiver := &printingReceiver{listenCmd: cmd}
	if cmd.Secret != "" {
		var err error
		if receiver.verifier, err = standardwebhooks.NewWebhook(cmd.Secret); err != nil {
			return errors.New("--secret must be the whole secret that `hubbub webhook add` showed, from whsec_ on")
		}
	}
	listener, err := net.Listen("tcp", cmd.Address)
	if err != nil {
		return fmt.Errorf("%w; choose another --address", err)
	}
	note("Listening on http://%s/", listener.Addr())
	hint("To send here: hubbub webhook add NAME http://%s/ --topic FILTER", listener.Addr())

	server := &http.Server{Handler: receiver, ReadTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// A printingReceiver is a webhook endpoint that prints what it is sent.
type printingReceiver struct {
	*listenCmd
	verifier *standardwebhooks.Webhook // nil without a secret
	printing sync.Mutex
}

func (p *printingReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodOptions {
		w.Header().Set("WebHook-Allowed-Origin", "*")
		w.Header().Set("WebHook-Allowed-Rate", "*")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxListenBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	status, signature := p.Status, "not checked"
	if p.verifier != nil {
		signature = "verified"
		if err := p.verifier.Verify(body, r.Header); err != nil {
			status, signature = http.StatusUnauthorized, "wrong: "+err.Error()
		}
	}
	if err := p.print(r, body, signature); err != nil {
		status = http.StatusInternalServerError // nobody has seen it, so have it sent again
	}
	w.WriteHeader(status)
}

func (p *printingReceiver) print(r *http.Request, body []byte, signature string) error {
	headers := map[string]string{}
	for name := range r.Header {
		headers[name] = r.Header.Get(name)
	}
	if headers["Authorization"] != "" {
		headers["Authorization"] = "(hidden)"
	}
	content := envelope.From(&message.Message{Body: body})
	delivery := struct {
		Path       string            `json:"path"`
		Signature  string            `json:"signature"`
		Headers    map[string]string `json:"headers"`
		Body       string            `json:"body,omitempty"`
		BodyBase64 []byte            `json:"body_base64,omitempty"`
	}{r.URL.Path, signature, headers, content.Body, content.BodyBase64}

	p.printing.Lock()
	defer p.printing.Unlock()
	return p.show(delivery, func(t *table) {
		t.row(fmt.Sprintf("%s %s %s (signature %s)", time.Now().Format(time.TimeOnly), r.Method, r.URL.Path, signature))
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			t.row("  "+name+":", headers[name])
		}
		t.row("  " + string(body))
	})
}
