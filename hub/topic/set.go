package topic

import "slices"

// smallSet is the size up to which a scan beats a map.
const smallSet = 16

// A set holds distinct values in a slice, so that matching is one copy.
type set[T comparable] struct {
	items    []T
	position map[T]int // nil until the set outgrows smallSet
}

func (s *set[T]) empty() bool { return len(s.items) == 0 }

func (s *set[T]) find(v T) (int, bool) {
	if s.position != nil {
		i, found := s.position[v]
		return i, found
	}
	i := slices.Index(s.items, v)
	return i, i >= 0
}

func (s *set[T]) add(v T) bool {
	if _, found := s.find(v); found {
		return false
	}
	s.items = append(s.items, v)
	switch {
	case s.position != nil:
		s.position[v] = len(s.items) - 1
	case len(s.items) > smallSet:
		s.position = make(map[T]int, len(s.items))
		for i, item := range s.items {
			s.position[item] = i
		}
	}
	return true
}

// remove moves the last value into the place of v.
func (s *set[T]) remove(v T) bool {
	i, found := s.find(v)
	if !found {
		return false
	}
	last := len(s.items) - 1
	if last == 0 {
		*s = set[T]{}
		return true
	}
	s.items[i] = s.items[last]
	if s.position != nil {
		s.position[s.items[i]] = i
		delete(s.position, v)
	}
	s.items = slices.Delete(s.items, last, last+1)
	return true
}
