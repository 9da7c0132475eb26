package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
)

type channelCmd struct {
	Create channelCreateCmd `cmd:"" help:"Declare a channel, or replace its declaration."`
	List   channelListCmd   `cmd:"" help:"List the channels."`
	Show   channelShowCmd   `cmd:"" help:"Show a channel and its schema."`
	Delete channelDeleteCmd `cmd:"" help:"Remove a channel's rules. Its messages stay."`
}

func (*channelCmd) Help() string {
	return `A channel declares a family of topics, and the rules that their messages must keep. Example:

	hubbub channel create orders --topic 'orders/#' --schema order.schema.json`
}

type namedChannel struct {
	Name string `arg:"" help:"The channel's name."`
}

func channelPath(name string) string { return "/v1/channels/" + url.PathEscape(name) }

type channelCreateCmd struct {
	namedChannel  `embed:""`
	Topic         string `short:"t" required:"" placeholder:"FILTER" help:"The topics that it covers, such as 'orders/#'."`
	Schema        string `placeholder:"FILE" help:"A JSON Schema. A message that does not fit it is refused."`
	ContentType   string `placeholder:"TYPE" help:"The media type of its messages."`
	Owner         string `help:"Whom to ask about it."`
	Description   string `placeholder:"TEXT" help:"What its messages mean."`
	StoreVolatile bool   `help:"Store even volatile (QoS 0) messages."`
	remote        `embed:""`
}

func (cmd *channelCreateCmd) Run(ctx context.Context) error {
	channel := hub.Channel{
		Name: cmd.Name, Topic: cmd.Topic, ContentType: cmd.ContentType,
		Owner: cmd.Owner, Description: cmd.Description, StoreVolatile: cmd.StoreVolatile,
	}
	if cmd.Schema != "" {
		var err error
		if channel.Schema, err = parseFile(cmd.Schema, parseJSON); err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
	}
	if err := cmd.call(ctx, http.MethodPut, channelPath(cmd.Name), channel, nil); err != nil {
		return err
	}
	return cmd.report(channel, "Declared the channel %s on %s.", cmd.Name, cmd.Topic)
}

func parseJSON(text string) (value json.RawMessage, err error) {
	err = json.Unmarshal([]byte(text), &value)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d is not JSON: %w", 1+strings.Count(text[:max(bad.Offset-1, 0)], "\n"), err)
	}
	return value, err
}

type channelListCmd struct {
	remote `embed:""`
}

func (cmd *channelListCmd) Run(ctx context.Context) error {
	var list struct {
		Channels []hub.Channel `json:"channels"`
	}
	if err := cmd.get(ctx, "/v1/channels", &list); err != nil {
		return err
	}
	if len(list.Channels) == 0 && !cmd.JSON {
		note("There are no channels. To declare one: hubbub channel create NAME --topic FILTER")
		return nil
	}
	return cmd.show(list, func(t *table) {
		t.row("NAME", "TOPIC", "SCHEMA", "OWNER", "DESCRIPTION")
		for _, channel := range list.Channels {
			t.row(channel.Name, channel.Topic, len(channel.Schema) > 0, channel.Owner, excerpt(channel.Description))
		}
	})
}

type channelShowCmd struct {
	namedChannel `embed:""`
	remote       `embed:""`
}

func (cmd *channelShowCmd) Run(ctx context.Context) error {
	var channel hub.Channel
	if err := cmd.get(ctx, channelPath(cmd.Name), &channel); err != nil {
		return err
	}
	var schema bytes.Buffer
	_ = json.Indent(&schema, channel.Schema, "", "  ") // fails if there is none
	return cmd.show(channel, func(t *table) {
		t.row("Name", channel.Name)
		t.row("Topic", channel.Topic)
		t.row("Owner", channel.Owner)
		t.row("Description", channel.Description)
		t.row("Content type", channel.ContentType)
		t.row("Stores volatile", channel.StoreVolatile)
		label := "Schema"
		for line := range strings.SplitSeq(schema.String(), "\n") {
			t.row(label, line)
			label = " "
		}
	})
}

type channelDeleteCmd struct {
	namedChannel `embed:""`
	remote       `embed:""`
}

func (cmd *channelDeleteCmd) Run(ctx context.Context) error {
	return cmd.act(ctx, http.MethodDelete, channelPath(cmd.Name), "Deleted the channel "+cmd.Name+".")
}
