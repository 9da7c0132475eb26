package state

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// An image is a checkpoint being written or read. Writing has two phases, so
// that it barely pauses Apply: small things are coded at once, and large ones
// are copied on write and coded later.
type image struct {
	codec.Coder
	parts []part
}

// A part is the bytes that were coded at once, and what follows them.
type part struct {
	before []byte
	rest   func(*codec.Coder)
}

// small is the number of items below which coding is cheaper than copying.
const small = 64

// later codes something that will not change.
func (img *image) later(code func(*codec.Coder)) {
	if img.Reading() {
		code(&img.Coder)
		return
	}
	done := img.Buffer()
	img.parts = append(img.parts, part{done, code})
	img.Coder = codec.Writer(done[len(done):])
}

func (img *image) set(s *seqset.Set) {
	if img.Reading() || s.Len() < small {
		s.Code(&img.Coder)
	} else {
		img.later(s.Clone().Code)
	}
}

// codeTree codes a tree whose values are replaced and never changed in place.
func codeTree[K cmp.Ordered, V any](img *image, tree *btree.Map[K, V], item func(*codec.Coder, *K, *V)) {
	if img.Reading() || tree.Len() < small {
		codeItems(&img.Coder, tree, item)
		return
	}
	frozen := tree.Copy()
	img.later(func(c *codec.Coder) { codeItems(c, frozen, item) })
}

func codeItems[K cmp.Ordered, V any](c *codec.Coder, tree *btree.Map[K, V], item func(*codec.Coder, *K, *V)) {
	n := c.Len(tree.Len())
	if n == 0 {
		return
	}
	var key K
	var value V
	if !c.Reading() {
		tree.Scan(func(k K, v V) bool {
			key, value = k, v
			item(c, &key, &value)
			c.Spill()
			return true
		})
		return
	}
	for ; n > 0 && c.Err() == nil; n-- {
		item(c, &key, &value)
		tree.Load(key, value)
	}
}

// codeEach codes the objects in a tree. When reading, item gets a new one, and must put it in its place.
func codeEach[K cmp.Ordered, T any](img *image, tree *btree.Map[K, *T], item func(*T)) {
	n := img.Len(tree.Len())
	if !img.Reading() {
		tree.Scan(func(_ K, v *T) bool {
			item(v)
			return true
		})
		return
	}
	for ; n > 0 && img.Err() == nil; n-- {
		item(new(T))
	}
}

// finish returns all that has been written, and all that is to be.
func (img *image) finish() []part {
	img.later(func(*codec.Coder) {})
	return img.parts
}

func writeParts(c *codec.Coder, parts []part) {
	for _, p := range parts {
		c.Append(p.before)
		p.rest(c)
	}
}
