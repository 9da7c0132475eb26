package access_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// sign makes ada's token, with the given claims changed, or left out where nil.
func sign(t *testing.T, method jwt.SigningMethod, kid string, key any, changes jwt.MapClaims) access.Credentials {
	t.Helper()
	claims := jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix(), "iss": "idp", "aud": "hubbub", "publish": []string{"user/{sub}"}}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	unsigned := jwt.NewWithClaims(method, claims)
	if kid != "" {
		unsigned.Header["kid"] = kid
	}
	signed, err := unsigned.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return token(signed)
}

func TestJWTIsCheckedInFull(t *testing.T) {
	d := newDoor(t, access.Config{JWT: access.JWTConfig{Secret: jwtSecret, Issuer: "idp"}})
	with := func(changes jwt.MapClaims) access.Credentials {
		return sign(t, jwt.SigningMethodHS256, "", []byte(jwtSecret), changes)
	}
	if id := d.admits(with(jwt.MapClaims{"admin": true}), "ada"); id.Admin || id.Expires.IsZero() || id.CheckPublish("user/ada") != nil {
		t.Errorf("got %+v", id)
	}
	if id := d.admits(with(jwt.MapClaims{"Hubbub_Admin": true, "Subscribe": []string{"#"}}), "ada"); id.Admin || id.CheckSubscribe("a") == nil {
		t.Errorf("claims in another case gave %+v", id)
	}
	d.refuses(with(jwt.MapClaims{"exp": time.Now().Unix() - 1}), code.Unauthorized, "expired")
	d.refuses(with(jwt.MapClaims{"exp": 1}), code.Unauthorized, "expired at 1970")
	for want, changes := range map[string]jwt.MapClaims{
		"exp claim is required": {"exp": nil},
		"not valid yet":         {"nbf": time.Now().Add(time.Hour).Unix()},
		"not milliseconds":      {"exp": time.Now().UnixMilli()},
		"sub must be":           {"sub": nil},
		"issuer":                {"iss": "other"},
		"audience":              {"aud": "other"},
		"must come last":        {"publish": []string{"#/a"}},
		"publish":               {"publish": "not a list"},
	} {
		d.refuses(with(changes), code.Unauthorized, want)
	}
	d.refuses(sign(t, jwt.SigningMethodHS256, "", []byte(jwtSecret+"x"), nil), code.Unauthorized, "signature")
	d.refuses(sign(t, jwt.SigningMethodNone, "", jwt.UnsafeAllowNoneSignatureType, nil), code.Unauthorized, "method none")
}

func TestSignedTokenProvesItsIdentity(t *testing.T) {
	config := access.JWTConfig{Secret: jwtSecret, Issuer: "shop", Audience: "edge"}
	signed, err := config.Sign(access.Identity{Name: "ada", Admin: true, Expires: time.Now().Add(time.Hour), Grants: access.Grants{DenyPublish: []string{"a"}}})
	if err != nil {
		t.Fatal(err)
	}
	if id := newDoor(t, access.Config{JWT: config}).admits(token(signed), "ada"); !id.Admin || id.CheckPublish("a") == nil {
		t.Errorf("got %+v", id)
	}
}

func TestJWKSFollowsARotation(t *testing.T) {
	var published atomic.Value
	rotate := func(kid string) (ed25519.PublicKey, ed25519.PrivateKey) {
		public, private, _ := ed25519.GenerateKey(nil)
		published.Store(fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q}]}`, kid, base64.RawURLEncoding.EncodeToString(public)))
		return public, private
	}
	public, first := rotate("1")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, published.Load()) }))
	defer provider.Close()

	d := newDoor(t, access.Config{JWT: access.JWTConfig{JWKSURL: provider.URL, Issuer: "idp", Audience: "hubbub"}})
	d.admits(sign(t, jwt.SigningMethodEdDSA, "1", first, nil), "ada")
	d.refuses(sign(t, jwt.SigningMethodEdDSA, "1", first, jwt.MapClaims{"aud": nil}), code.Unauthorized, "aud")
	d.refuses(sign(t, jwt.SigningMethodHS256, "1", []byte(public), nil), code.Unauthorized, "method HS256")

	_, second := rotate("2")
	d.admits(sign(t, jwt.SigningMethodEdDSA, "2", second, nil), "ada")
	d.refuses(sign(t, jwt.SigningMethodEdDSA, "1", first, nil), code.Unauthorized, "no signing key")
}

func TestAProviderThatIsDownIsNoVerdictOnAToken(t *testing.T) {
	for name, kid := range map[string]string{"with a kid": "1", "without": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			public, private, _ := ed25519.GenerateKey(nil)
			forEncryption, notForSigning, _ := ed25519.GenerateKey(nil)
			var up atomic.Bool
			provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if !up.Load() {
					w.WriteHeader(http.StatusBadGateway)
				}
				const key = `{"kty": "OKP", "crv": "Ed25519", "kid": %q, "use": %q, "x": %q}`
				encode := base64.RawURLEncoding.EncodeToString
				fmt.Fprintf(w, `{"keys": [`+key+`,`+key+`]}`, "1", "sig", encode(public), "2", "enc", encode(forEncryption))
			}))
			defer provider.Close()

			d := newDoor(t, access.Config{JWT: access.JWTConfig{JWKSURL: provider.URL, Issuer: "idp", Audience: "hubbub"}})
			good := sign(t, jwt.SigningMethodEdDSA, kid, private, nil)
			d.refuses(good, code.Unavailable, "try again")
			up.Store(true)
			d.admits(good, "ada")
			d.refuses(sign(t, jwt.SigningMethodEdDSA, "2", notForSigning, nil), code.Unauthorized, "no signing key")
		})
	}
}
