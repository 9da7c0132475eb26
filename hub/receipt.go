package hub

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Receipt names one lease of one message. It is signed, so that only who was
// given the message can settle it, and it is good on every node.
type Receipt struct {
	lease state.Receipt
	mac   [8]byte
}

const receiptBytes = aes.BlockSize + 8

// ParseReceipt reads what [Receipt.String] wrote.
func ParseReceipt(text string) (Receipt, error) {
	var raw [receiptBytes]byte
	if len(text) != base64.RawURLEncoding.EncodedLen(receiptBytes) {
		return Receipt{}, errBadReceipt
	}
	if n, err := base64.RawURLEncoding.Decode(raw[:], []byte(text)); err != nil || n != receiptBytes {
		return Receipt{}, errBadReceipt
	}
	order := binary.LittleEndian
	return Receipt{
		state.Receipt{Seq: order.Uint64(raw[0:]), Queue: order.Uint32(raw[8:]), Lease: order.Uint32(raw[12:])},
		[8]byte(raw[16:]),
	}, nil
}

var errBadReceipt = code.BadReceipt.Errorf(`that is not a receipt of this hub; pass the "receipt" of a received message exactly as it came`)

// IsZero reports whether r is no receipt, as on a message that was not leased.
func (r Receipt) IsZero() bool { return r.lease.Seq == 0 }

func putLease(dst []byte, r state.Receipt) {
	binary.LittleEndian.PutUint64(dst[0:], r.Seq)
	binary.LittleEndian.PutUint32(dst[8:], r.Queue)
	binary.LittleEndian.PutUint32(dst[12:], r.Lease)
}

// AppendText implements [encoding.TextAppender], and never fails.
func (r Receipt) AppendText(dst []byte) ([]byte, error) {
	var raw [receiptBytes]byte
	putLease(raw[:], r.lease)
	copy(raw[aes.BlockSize:], r.mac[:])
	return base64.RawURLEncoding.AppendEncode(dst, raw[:]), nil
}

func (r Receipt) String() string {
	text, _ := r.AppendText(nil)
	return string(text)
}

// newSigner needs a key that changes with the epoch: after a restore, the same numbers name other leases.
func newSigner(key string) cipher.Block {
	block, _ := aes.NewCipher([]byte(key)) // derive gives a valid size
	return block
}

// A notary signs and checks receipts for one goroutine. A block cipher is a
// sound MAC for input of exactly one block, and many times cheaper than an HMAC.
type notary struct {
	cipher.Block
	scratch [aes.BlockSize]byte
}

func (n *notary) sign(lease state.Receipt) Receipt {
	putLease(n.scratch[:], lease)
	n.Encrypt(n.scratch[:], n.scratch[:])
	return Receipt{lease, [8]byte(n.scratch[:])}
}

func (n *notary) genuine(r Receipt) bool {
	signed := n.sign(r.lease)
	return subtle.ConstantTimeCompare(signed.mac[:], r.mac[:]) == 1 && r.lease.Queue != 0
}

// derive returns a name that only this hub can work out from the parts.
func (h *Hub) derive(parts ...string) string {
	mac := hmac.New(sha256.New, view(h, (*state.State).Secret))
	for _, part := range parts {
		mac.Write(append([]byte(part), 0))
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
