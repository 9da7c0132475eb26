package load

import (
	"cmp"
	"context"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// goClient is the client that users get, where the other protocols here are as cheap as can be.
var goClient = protocol{publish: goPublisher, subscribe: goSubscriber}

func (t *trial) goClient() (*client.Client, error) {
	c, err := client.New(client.Config{URL: t.HTTP, Token: t.Token, TLS: t.TLS, FailFast: true})
	if err == nil {
		t.afterwards(func() error { c.Close(); return nil })
	}
	return c, err
}

type pipeline struct {
	ctx     context.Context
	client  *client.Client
	topic   string
	pending []*client.Pending
	err     error
}

func goPublisher(t *trial, _, topic string) (publisher, error) {
	c, err := t.goClient()
	return &pipeline{ctx: t.ctx, client: c, topic: topic}, err
}

func (p *pipeline) add(body []byte) {
	pending, err := p.client.PublishAsync(p.ctx, client.Message{Topic: p.topic, Body: body})
	p.pending, p.err = append(p.pending, pending), cmp.Or(p.err, err)
}

func (p *pipeline) flush() error { return p.err }

func (p *pipeline) confirmed() (int, error) {
	_, err := p.pending[0].Wait(p.ctx)
	p.pending = p.pending[1:]
	return 1, err
}

func goSubscriber(t *trial, _ string, filters ...string) (subscriber, error) {
	c, err := t.goClient()
	if err != nil {
		return nil, err
	}
	sub, err := c.Subscribe(t.ctx, client.SubscribeOptions{Filters: filters})
	return receiver(func() ([]byte, error) {
		d, err := sub.Next(t.ctx)
		return d.Body, err
	}), err
}
