package topic

import "strings"

// An Index finds the values whose filters match a name.
//
// The zero value is empty and ready. It has no lock, but any number of
// goroutines may call AppendMatches while none calls Add or Remove. The order of
// results depends only on the calls made, so a state machine may rely on it.
type Index[T comparable] struct {
	// Most filters are plain names, and cost one hash look-up however deep they are.
	plain map[string]*set[T]
	wild  node[T]
	size  int
}

// A node is a level in the tree of filters that have wildcards.
type node[T comparable] struct {
	literal map[string]*node[T]
	plus    *node[T]
	here    set[T] // of the filter that ends at this level
	below   set[T] // of the filter that goes on with "#"
}

// Len returns the number of pairs of filter and value.
func (x *Index[T]) Len() int { return x.size }

// Add files v under filter, unless it is there already. It keeps no part of
// the filter's memory.
func (x *Index[T]) Add(filter string, v T) {
	var values *set[T]
	if hasWildcard(filter) {
		values = x.wild.grow(filter)
	} else {
		values = entry(&x.plain, filter)
	}
	if values.add(v) {
		x.size++
	}
}

// Remove takes v from filter, if it is there.
func (x *Index[T]) Remove(filter string, v T) {
	var removed bool
	if hasWildcard(filter) {
		removed = x.wild.remove(filter, v)
	} else if values := x.plain[filter]; values != nil {
		if removed = values.remove(v); values.empty() {
			delete(x.plain, filter)
		}
	}
	if removed {
		x.size--
	}
}

// AppendMatches appends each value to dst once for each of its filters that
// matches name. It allocates only to grow dst.
func (x *Index[T]) AppendMatches(dst []T, name string) []T {
	if values := x.plain[name]; values != nil {
		dst = append(dst, values.items...)
	}
	if !reserved(name) {
		return x.wild.appendMatches(dst, name, true)
	}
	level, rest, more := cutLevel(name)
	return x.wild.literal[level].appendMatches(dst, rest, more)
}

// appendMatches follows the levels in rest, if there are more, down from n.
func (n *node[T]) appendMatches(dst []T, rest string, more bool) []T {
	for n != nil {
		if !n.below.empty() {
			dst = append(dst, n.below.items...)
		}
		if !more {
			return append(dst, n.here.items...)
		}
		var level string
		level, rest, more = cutLevel(rest)
		if n.plus != nil {
			dst = n.plus.appendMatches(dst, rest, more)
		}
		n = n.literal[level]
	}
	return dst
}

// grow returns the values of filter, making the nodes on the way to them.
func (n *node[T]) grow(filter string) *set[T] {
	for level := range strings.SplitSeq(filter, "/") {
		switch level {
		case "#":
			return &n.below
		case "+":
			if n.plus == nil {
				n.plus = new(node[T])
			}
			n = n.plus
		default:
			n = entry(&n.literal, level)
		}
	}
	return &n.here
}

// remove takes v from filter, and prunes the nodes that this leaves empty.
func (n *node[T]) remove(filter string, v T) (removed bool) {
	level, rest, more := cutLevel(filter)
	child := n.literal[level]
	switch level {
	case "#":
		return n.below.remove(v)
	case "+":
		child = n.plus
	}
	switch {
	case child == nil:
		return false
	case more:
		removed = child.remove(rest, v)
	default:
		removed = child.here.remove(v)
	}
	switch {
	case !child.empty():
	case level == "+":
		n.plus = nil
	default:
		delete(n.literal, level)
	}
	return removed
}

func (n *node[T]) empty() bool {
	return n.plus == nil && len(n.literal) == 0 && n.here.empty() && n.below.empty()
}

// entry returns the value at key, which it adds under a copy of key if need be.
func entry[V any](m *map[string]*V, key string) *V {
	v := (*m)[key]
	if v == nil {
		if *m == nil {
			*m = make(map[string]*V)
		}
		v = new(V)
		(*m)[strings.Clone(key)] = v
	}
	return v
}
