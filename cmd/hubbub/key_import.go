package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/client"
)

type keyImportCmd struct {
	Passwords string `arg:"" help:"Mosquitto's password_file."`
	ACL       string `name:"acl" placeholder:"FILE" help:"Its acl_file. Without one, every user may use every topic, as in Mosquitto."`
	Replace   bool   `help:"Replace keys that have a user's name, instead of keeping them."`
	remote    `embed:""`
}

func (cmd *keyImportCmd) Run(ctx context.Context) error {
	users, err := parseFile(cmd.Passwords, access.ParseMosquittoPasswords)
	if err != nil {
		return err
	}
	grantsOf := func(string) access.Grants { return access.Grants{Publish: []string{"#"}, Subscribe: []string{"#"}} }
	if cmd.ACL != "" {
		acl, err := parseFile(cmd.ACL, access.ParseMosquittoACL)
		if err != nil {
			return err
		}
		grantsOf = acl.For
		if anonymous := acl.For(""); len(anonymous.Publish)+len(anonymous.Subscribe) > 0 {
			note("Anonymous clients are not imported. To admit them, start the hub with --anonymous-publish and --anonymous-subscribe.")
		}
	}

	var existing keyList
	if err := cmd.get(ctx, "/v1/keys", &existing); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, key := range existing.Keys {
		taken[key.Name] = !cmd.Replace
	}
	fresh := slices.DeleteFunc(slices.Clone(users), func(user access.MosquittoUser) bool { return taken[user.Name] })
	err = cmd.with(func(c *client.Client) error {
		for i, user := range fresh {
			settings := access.KeySettings{PasswordHash: user.PasswordHash, Grants: grantsOf(user.Name)}
			if err := c.Do(ctx, http.MethodPut, keyPath(user.Name), settings, nil); err != nil {
				return fmt.Errorf("stopped at %s, after %s: %w", user.Name, counted(i, "user"), err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	kept := len(users) - len(fresh)
	if kept > 0 {
		note("Kept %s of the same name; --replace overwrites such keys.", counted(kept, "key"))
	}
	return cmd.report(map[string]int{"imported": len(fresh), "kept": kept}, "Imported %s.", counted(len(fresh), "user"))
}
