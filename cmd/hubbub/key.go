package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type keyCmd struct {
	Create keyCreateCmd `cmd:"" help:"Create a key, or replace its rights and keep its secret."`
	List   keyListCmd   `cmd:"" help:"List the keys."`
	Rotate keyRotateCmd `cmd:"" help:"Give a key a new secret, and end the old one's connections."`
	Revoke keyRevokeCmd `cmd:"" aliases:"delete" help:"Delete a key, and end its connections."`
	Import keyImportCmd `cmd:"" help:"Create keys from Mosquitto's password and ACL files."`
}

func (*keyCmd) Help() string {
	return `A key is a credential that the hub stores. The first one ends local mode, so it must be an admin's. Example:

	export HUBBUB_TOKEN=$(hubbub key create root --admin)
	hubbub key create pump-7 --publish 'site/7/#' --subscribe 'command/{sub}'`
}

// rights are the flags that say what a key or a token may do.
type rights struct {
	Publish       []string `group:"Rights" sep:"none" placeholder:"FILTER" help:"Where it may publish; repeat for more. {sub} is its name, {client} its MQTT client id."`
	Subscribe     []string `group:"Rights" sep:"none" placeholder:"FILTER" help:"What it may subscribe to; repeat for more. A queue is '$$queue/NAME'."`
	DenyPublish   []string `group:"Rights" sep:"none" placeholder:"FILTER" help:"An exception to --publish."`
	DenySubscribe []string `group:"Rights" sep:"none" placeholder:"FILTER" help:"An exception to --subscribe."`
	Admin         bool     `group:"Rights" help:"It may do everything, configuration included."`
}

func (r rights) grants() access.Grants {
	return access.Grants{Publish: r.Publish, Subscribe: r.Subscribe, DenyPublish: r.DenyPublish, DenySubscribe: r.DenySubscribe}
}

func (r rights) noteIfNone() {
	if !r.Admin && len(r.Publish)+len(r.Subscribe) == 0 {
		note("It may do nothing but connect; give it --publish, --subscribe or --admin.")
	}
}

type namedKey struct {
	Name string `arg:"" help:"The key's name, which is the sender of its messages."`
}

type keyList struct {
	Keys []access.KeyInfo `json:"keys"`
}

func keyPath(name string) string { return "/v1/keys/" + url.PathEscape(name) }

type keyCreateCmd struct {
	namedKey      `embed:""`
	PasswordStdin bool              `xor:"proof" help:"Read a password from standard input, to be sent with the name as user name."`
	Certificate   bool              `xor:"proof" help:"Make no secret: these are the rights of the client certificate with this common name."`
	TTL           envelope.Duration `placeholder:"DURATION" help:"Let it expire after this long, such as 90d."`
	rights        `embed:""`
	remote        `embed:""`
}

func (cmd *keyCreateCmd) Run(ctx context.Context) error {
	settings := access.KeySettings{Admin: cmd.Admin, Grants: cmd.grants(), Certificate: cmd.Certificate}
	if cmd.TTL > 0 {
		settings.Expires = time.Now().Add(time.Duration(cmd.TTL)).UTC()
	}
	if cmd.PasswordStdin {
		typed, err := io.ReadAll(stdin(ctx))
		if err != nil {
			return err
		}
		if settings.Password = strings.TrimRight(string(typed), "\r\n"); settings.Password == "" {
			return errors.New("--password-stdin: standard input was empty")
		}
	}
	if err := cmd.putKey(ctx, cmd.Name, settings); err != nil {
		return err
	}
	cmd.noteIfNone()
	return nil
}

// putKey prints a new secret, and nothing else, on standard output, so that a script can keep it.
func (r *remote) putKey(ctx context.Context, name string, settings access.KeySettings) error {
	var key access.KeyInfo
	if err := r.call(ctx, http.MethodPut, keyPath(name), settings, &key); err != nil {
		return err
	}
	if key.Secret == "" {
		return r.report(key, "Saved the key %s.", name)
	}
	note("This is the secret of %s. Keep it now: the hub stores only a hash.", name)
	if r.Token == "" && r.Cert == "" {
		note("Every client now needs a credential. Give this one to hubbub as --token or HUBBUB_TOKEN.")
	}
	return r.report(key, "%s", key.Secret)
}

type keyListCmd struct {
	remote `embed:""`
}

func (cmd *keyListCmd) Run(ctx context.Context) error {
	var list keyList
	if err := cmd.get(ctx, "/v1/keys", &list); err != nil {
		return err
	}
	if len(list.Keys) == 0 && !cmd.JSON {
		note("There are no keys. To make the first: hubbub key create NAME --admin")
		return nil
	}
	return cmd.show(list, func(t *table) {
		t.row("NAME", "KIND", "ADMIN", "PUBLISH", "SUBSCRIBE", "DENY PUBLISH", "DENY SUBSCRIBE", "EXPIRES")
		for _, key := range list.Keys {
			t.row(key.Name, key.Kind, key.Admin, key.Publish, key.Subscribe, key.DenyPublish, key.DenySubscribe, key.Expires)
		}
	})
}

type keyRotateCmd struct {
	namedKey `embed:""`
	remote   `embed:""`
}

func (cmd *keyRotateCmd) Run(ctx context.Context) error {
	var list keyList
	if err := cmd.get(ctx, "/v1/keys", &list); err != nil {
		return err
	}
	i := slices.IndexFunc(list.Keys, func(key access.KeyInfo) bool { return key.Name == cmd.Name })
	if i < 0 {
		return fmt.Errorf("there is no key %q; `hubbub key list` shows those that exist", cmd.Name)
	}
	key := list.Keys[i]
	if key.Kind != "key" {
		return fmt.Errorf("%s is proved by a %s, which the hub does not generate; replace it with `hubbub key create`", key.Name, key.Kind)
	}
	return cmd.putKey(ctx, key.Name, access.KeySettings{Admin: key.Admin, Grants: key.Grants, Expires: key.Expires, Rotate: true})
}

type keyRevokeCmd struct {
	namedKey `embed:""`
	remote   `embed:""`
}

func (cmd *keyRevokeCmd) Run(ctx context.Context) error {
	return cmd.act(ctx, http.MethodDelete, keyPath(cmd.Name), "Revoked the key "+cmd.Name+".")
}
