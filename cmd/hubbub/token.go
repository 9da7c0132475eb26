package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Print a JWT signed with the hub's secret. This needs no running hub."`
}

func (*tokenCmd) Help() string {
	return `A token is a short-lived credential that the hub does not store. Example:

	hubbub token create ada --subscribe 'user/{sub}/#' --ttl 15m --jwt-secret "$SECRET"`
}

type tokenCreateCmd struct {
	Name        string            `arg:"" help:"Its sub, which is the sender of its messages."`
	TTL         envelope.Duration `default:"1h" help:"How long it lasts."`
	JWTSecret   string            `name:"jwt-secret" env:"HUBBUB_JWT_SECRET" required:"" placeholder:"SECRET" help:"The secret that the hub was started with."`
	JWTIssuer   string            `name:"jwt-issuer" env:"HUBBUB_JWT_ISSUER" placeholder:"ISS" help:"Its iss, if the hub asks for one."`
	JWTAudience string            `name:"jwt-audience" env:"HUBBUB_JWT_AUDIENCE" placeholder:"AUD" help:"Its aud, if the hub asks for one."`
	rights      `embed:""`
}

func (cmd *tokenCreateCmd) Run() error {
	if time.Duration(cmd.TTL) < time.Second {
		return errors.New("--ttl must be at least 1s; for a credential that never expires, use `hubbub key create`")
	}
	signer := access.JWTConfig{Secret: cmd.JWTSecret, Issuer: cmd.JWTIssuer, Audience: cmd.JWTAudience}
	token, err := signer.Sign(access.Identity{
		Name: cmd.Name, Admin: cmd.Admin, Grants: cmd.grants(), Expires: time.Now().Add(time.Duration(cmd.TTL)),
	})
	if err != nil {
		return err
	}
	cmd.noteIfNone()
	_, err = fmt.Println(token)
	return err
}
