package server

import "testing"

func TestThePollerComesBackAndLeavesNothingInItsPipe(t *testing.T) {
	p, err := newPoller()
	if err != nil {
		t.Fatal(err)
	}
	for range 70_000 { // more than a pipe holds
		p.wait()
	}
	_ = p.far.Close()
	if n, _ := p.near.Read(make([]byte, 1)); n != 0 {
		t.Error("a byte was left in the pipe")
	}
	p.close()
	p.wait()
}
