package access

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// Rounds of PBKDF2. A generated key has 128 random bits, and stretching adds
// nothing to that. A password gets what a fleet that reconnects at once can afford.
const (
	keyRounds      = 1
	passwordRounds = 1000
	maxRounds      = 100_000
)

// A hash is kept as Mosquitto writes it, so that its files can be imported:
// $7$ROUNDS$SALT$SUM for PBKDF2-SHA512, or the older $6$SALT$SUM for one SHA-512.
type hash struct {
	rounds    int // zero for the older form
	salt, sum []byte
}

func hashSecret(secret string, rounds int) (string, error) {
	h := hash{rounds: rounds, salt: make([]byte, 16)}
	_, _ = rand.Read(h.salt) // never fails
	sum, err := h.derive(secret)
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("$7$%d$%s$%s", rounds, encode(h.salt), encode(sum)), err
}

var errHashForm = code.BadRequest.Errorf("the password hash is not in Mosquitto's form $6$ or $7$ (of at most %d rounds); make one with `mosquitto_passwd -H sha512-pbkdf2`", maxRounds)

func parseHash(text string) (h hash, err error) {
	parts := strings.Split(text, "$")
	switch {
	case len(parts) == 4 && strings.HasPrefix(text, "$6$"):
	case len(parts) == 5 && strings.HasPrefix(text, "$7$"):
		if h.rounds, err = strconv.Atoi(parts[2]); err != nil || h.rounds < 1 || h.rounds > maxRounds {
			return h, errHashForm
		}
	default:
		return h, errHashForm
	}
	if h.salt, err = base64.StdEncoding.DecodeString(parts[len(parts)-2]); err != nil {
		return h, errHashForm
	}
	if h.sum, err = base64.StdEncoding.DecodeString(parts[len(parts)-1]); err != nil || len(h.sum) != sha512.Size {
		return h, errHashForm
	}
	return h, nil
}

func (h hash) derive(secret string) ([]byte, error) {
	if h.rounds == 0 {
		sum := sha512.Sum512(append([]byte(secret), h.salt...))
		return sum[:], nil
	}
	return pbkdf2.Key(sha512.New, secret, h.salt, h.rounds, sha512.Size)
}

func (h hash) matches(secret string) bool {
	sum, err := h.derive(secret)
	return err == nil && subtle.ConstantTimeCompare(sum, h.sum) == 1
}
