package access

import "context"

type vouchedKey struct{}

// Vouch returns a context under which [Authenticator.Authenticate] answers with
// id, whatever the credentials. It is for calling the API from inside the process.
func Vouch(ctx context.Context, id *Identity) context.Context {
	return context.WithValue(ctx, vouchedKey{}, id)
}
