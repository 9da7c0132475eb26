package hublink

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// A cloud is a hub that takes links from peers, which a test plays frame by frame.
type cloud struct {
	*testing.T
	*Acceptor
	admin *hub.Conn
	url   string
}

func newCloud(t *testing.T) *cloud {
	t.Parallel()
	h := hubtest.Start(t, func(c *hub.Config) { c.Logger = slog.New(slog.DiscardHandler) })
	c := &cloud{T: t, Acceptor: NewAcceptor(h, slog.New(slog.DiscardHandler))}
	admin, err := link.Connect(h, nil)
	c.ok(err)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _ = c.Accept(w, r, access.Local()) }))
	c.admin, c.url = admin, "ws"+strings.TrimPrefix(web.URL, "http")
	t.Cleanup(web.Close)
	t.Cleanup(c.Close)
	return c
}

func (c *cloud) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

type peer struct {
	*cloud
	ws   *websocket.Conn
	last uint64
}

func (c *cloud) dial(name string) *peer {
	ws, _, err := new(websocket.Dialer).Dial(c.url, nil)
	c.ok(err)
	c.Cleanup(func() { _ = ws.Close() })
	c.ok(ws.SetReadDeadline(time.Now().Add(time.Minute)))
	p, w := &peer{cloud: c, ws: ws}, codec.Writer([]byte{frameAccount})
	p.write([]byte(`G{"version":1, "bridge":"b", "body_bytes":1000, "in":["down"], "hub":"` + name + `", "client_id":"` + name + `"}`))
	(&account{marks: []mark{{}}}).code(&w)
	p.write(w.Buffer())
	p.await(frameBatch)
	return p
}

func (p *peer) write(frame []byte) { p.ok(p.ws.WriteMessage(websocket.BinaryMessage, frame)) }

func (p *peer) send(messages ...message.Message) {
	var parcels []link.Parcel
	for _, m := range messages {
		p.last++
		parcels = append(parcels, link.Parcel{Message: m, Claim: link.Claim{Seq: p.last}})
	}
	p.write(encodeBatch(mark{}, nil, parcels))
}

func (p *peer) await(kind byte) {
	p.Helper()
	for {
		_, frame, err := p.ws.ReadMessage()
		if p.ok(err); frame[0] == kind {
			return
		}
	}
}

func (p *peer) wantEnded(why string) {
	p.Helper()
	var err error
	for err == nil {
		_, _, err = p.ws.ReadMessage()
	}
	if !strings.Contains(err.Error(), why) {
		p.Errorf("the link ended with %v, want %q", err, why)
	}
}

func TestStalledLinksShareOnePoolAndGoOnDraining(t *testing.T) {
	const links, batches, bodyBytes, pooled = 4, 10, 100_000, 3
	c := newCloud(t)
	const poolBytes = pooled * (bodyBytes + 1000)
	c.pool = semaphore.NewWeighted(poolBytes)
	publish := func(topic string) {
		_, err := hub.Await(t.Context(), func(done func(hub.Published, error)) { c.admin.Publish(&message.Message{Topic: topic}, done) })
		c.ok(err)
	}
	limit := func(messages int) {
		_, err := c.admin.PutQueue(t.Context(), "up", hub.QueueSettings{Topics: []string{"up"}, MaxMessages: messages}, nil)
		c.ok(err)
	}
	limit(1)
	publish("up")
	var peers []*peer
	for i := range links {
		peers = append(peers, c.dial(string(rune('a'+i))))
	}
	publish("down")
	for i, p := range peers {
		p.await(frameBatch)
		for range batches {
			p.send(message.Message{Topic: "up", Body: make([]byte, bodyBytes)})
		}
		p.write(encodeAnswer(0, []error{nil})) // behind more than there is room for
		for deadline := time.Now().Add(time.Minute); c.Status(string(rune('a'+i))+"@").Sent == 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the answer was never read")
			}
		}
	}

	limit(0)
	for _, p := range peers {
		p.wantEnded("the next link brings it again")
	}
	c.Close()
	if q, _ := c.admin.Queue(t.Context(), "up"); q.Ready-1 != links+pooled {
		t.Errorf("the links held %d batches, want one each and %d more", q.Ready-1, pooled)
	}
	if !c.pool.TryAcquire(poolBytes) {
		t.Error("the links have not given back all that they borrowed")
	}
}

func TestCommitsThatStoreNothingArePaced(t *testing.T) {
	p := newCloud(t).dial("a")
	const beyondBurst = 3
	start := time.Now()
	for i := range idleCommitsPerSecond + beyondBurst + 1 {
		p.send([]message.Message{{Topic: "not/#/a/topic"}}[:i%2]...)
		p.await(frameAnswer)
	}
	if took := time.Since(start); took < beyondBurst*time.Second/idleCommitsPerSecond {
		t.Errorf("they took %s", took)
	}
}

func TestNonsenseEndsTheLink(t *testing.T) {
	c := newCloud(t)
	bloated := encodeBatch(mark{}, nil, []link.Parcel{{Message: message.Message{Topic: "a", Headers: make([]message.Header, 100_000)}}})
	r, understated := codec.Reader(bloated[1:]), codec.Writer([]byte{frameBatch})
	var sizes packed
	sizes.codeSizes(&r)
	sizes.overheadBytes = structBytes
	sizes.codeSizes(&understated)
	for i, frame := range []string{
		"", "X", "C", "B", "B\x05\xff\x07not zstd", "B\xff\xff\xff\xff\x0f\xff\x07", "A\x00\x01", "A\x00\x00\x07\x00",
		string(bloated), string(understated.Buffer()) + string(r.Buffer()),
	} {
		p := c.dial(string(rune('a' + i)))
		p.write([]byte(frame))
		p.wantEnded("not the bridge protocol")
	}
}
