package hublink

import (
	"strings"
	"testing"
)

func TestAccountsTellWhichHubHasChanged(t *testing.T) {
	for _, c := range []struct {
		name    string
		change  func(edge *account)
		notice  string
		follows bool // the cloud may go on trusting the edge's numbers
	}{
		{"as it was", func(*account) {}, "", true},
		{"a mark was lost on the way", func(a *account) { a.marks = append(a.marks, mark{7, 70}) }, "", true},
		{"an answer was lost on the way", func(a *account) { a.held = mark{3, 30} }, "", true},
		{"put back", func(a *account) { a.marks = a.marks[:1] }, "dialling hub was restored", false},
		{"put back with its memory, and sent on", func(a *account) { a.marks[1].nonce++ }, "dialling hub was restored", false},
		{"put back to before it stored", func(a *account) { a.held = mark{1, 10} }, "dialling hub was restored", true},
		{"restored by the command", func(a *account) { a.self.Epoch++ }, "dialling hub was restored", false},
		{"wiped", func(a *account) { *a = account{self: storeID{"new", 1}, marks: []mark{{}}} }, "dialling hub was wiped", false},
		{"its bridge made anew", func(a *account) { *a = account{self: a.self, marks: []mark{{}}} }, "dialling hub does not remember", false},
		{"ahead of the cloud", func(a *account) { a.marks = []mark{{9, 90}} }, "answering hub was restored", false},
	} {
		edge := &account{self: storeID{"edge", 1}, from: storeID{"cloud", 1}, held: mark{2, 20}, marks: []mark{{5, 50}, {6, 60}}}
		cloud := &account{self: edge.from, from: edge.self, held: mark{6, 60}, marks: []mark{{2, 20}, {3, 30}}}
		c.change(edge)
		if got := compare(edge, cloud); !strings.Contains(got, c.notice) || (got == "") != (c.notice == "") || cloud.follows(edge) != c.follows {
			t.Errorf("%s: the notice is %q, and that the numbers hold is %t", c.name, got, cloud.follows(edge))
		}
	}
}
