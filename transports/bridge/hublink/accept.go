package hublink

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// maxPerIdentity bounds the queues and positions that one who is no admin can leave behind.
const maxPerIdentity = 1000

// IsIncoming reports whether a bridge's name is that of another hub's, which is CLIENT@IDENTITY.
func IsIncoming(name string) bool { return strings.Contains(name, "@") }

// identitySuffix ends the names of an identity's incoming bridges, so that it can reach no other's.
func identitySuffix(id *access.Identity) string {
	return "@" + strings.ReplaceAll(url.QueryEscape(id.Name), "+", "%20")
}

// Accept is the handler of [Path]. It returns when the link has ended.
func (a *Acceptor) Accept(w http.ResponseWriter, r *http.Request, id *access.Identity) (refusal error) {
	if !a.enter() {
		return errStopping
	}
	defer a.running.Done()
	_ = link.Live(a.life, func(l *link.Life) error {
		var client *hub.Conn
		client, refusal = a.hub.Connect(hub.ConnOptions{Identity: id, Protocol: link.Protocol, RemoteAddr: r.RemoteAddr, OnClose: l.End})
		if refusal != nil {
			return refusal
		}
		defer client.Close()
		upgrader := websocket.Upgrader{ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes, Error: func(http.ResponseWriter, *http.Request, int, error) {
			refusal = code.BadRequest.Errorf("%s is for other hubs, and needs any proxy to pass WebSockets; to make a bridge, PUT /v1/bridges/{name}", Path)
		}}
		ws, err := upgrader.Upgrade(w, r, nil)
		if err != nil {
			return err
		}
		e := &exchange{hub: a.hub, socket: newSocket(l, a.hub, ws), publisher: client}
		// The client's own connection checks what comes in. What goes out may have been queued under wider rights.
		e.admit = func(*message.Message) error { return nil }
		e.export = func(m *message.Message) error { return id.CheckSubscribe(m.Topic) }
		if err = a.serve(l, e); l.Err() == nil {
			_ = e.socket.greet(l, a.hub, greeting{Error: err.Error()})
		}
		return err
	})
	return refusal
}

// serve returns while l is alive only if it refuses the link.
func (a *Acceptor) serve(l *link.Life, e *exchange) (err error) {
	if e.peer, err = e.socket.readGreeting(); err != nil {
		return err
	}
	id := e.publisher.Identity()
	if err := checkGreeting(e.peer, id); err != nil {
		return err
	}
	if e.peer.Hub == a.hub.ID() {
		return code.BadRequest.Errorf("the bridge leads back to the same hub, or to a copy of its store; give it another hub's url")
	}
	e.name = e.peer.ClientID + identitySuffix(id)
	leave, err := a.occupy(l, e.name, e.peer)
	if err != nil {
		return err
	}
	defer leave()
	if e.own, err = link.Connect(a.hub, l.End); err != nil {
		return err
	}
	defer e.own.Close()

	news, err := a.introduce(l, e)
	if err != nil {
		return err
	}
	e.journal = a.journal(e.name)
	if err := e.bind(l); err != nil {
		return err
	}
	if err := e.open(l, a.pool); err != nil {
		return err
	}
	if err = e.socket.greet(l, a.hub, greeting{Notice: news}); err == nil {
		err = e.resume(l, news)
	}
	if err == nil {
		err = e.run(l, e.peer.MaxBytesPerSecond)
	}
	l.End(err)
	e.journal.Failed(err)
	return err
}

func checkGreeting(g greeting, id *access.Identity) error {
	if g.MaxBytesPerSecond != 0 && g.MaxBytesPerSecond < link.MinBytesPerSecond {
		return errMalformed
	}
	err := cmp.Or(hub.CheckName("bridge", g.Bridge), hub.CheckName("client", g.ClientID), link.CheckFilters(g.In))
	for _, filter := range g.In {
		if err == nil {
			err = id.CheckSubscribe(filter)
		}
	}
	return err
}

// introduce gives a new bridge its position, before it has a queue that nothing would list.
//
// A wiped hub comes back as a stranger, and all that gives it away is an absent one
// with its credential and bridge name. If there is one, introduce returns a notice.
func (a *Acceptor) introduce(ctx context.Context, e *exchange) (news string, err error) {
	p, err := loadPosition(a.hub, e.name)
	if err != nil || p.Value != nil {
		return "", err
	}
	id := e.publisher.Identity()
	suffix := identitySuffix(id)
	siblings := slices.DeleteFunc(a.hub.RecordNames(PositionKind), func(name string) bool { return !strings.HasSuffix(name, suffix) })
	if len(siblings) >= maxPerIdentity && !id.Admin {
		return "", code.LimitReached.Errorf("one identity may have %d bridges; give each site a credential of its own", maxPerIdentity)
	}
	for _, name := range siblings {
		if old, _ := loadPosition(a.hub, name); old.bridge != e.peer.Bridge || old.from.Hub == e.peer.Hub {
			continue
		}
		if q, err := e.own.Queue(ctx, link.QueueOf(name)); err == nil && q.Consumers == 0 {
			news = notice("the dialling hub is new, and the absent %[1]s had the same credential and bridge name. "+
				"If that hub was wiped, what it had not yet sent is lost, and messages wait for it until the bridge %[1]s is deleted", name)
		}
	}
	p.notice = news
	return news, p.save(ctx, e.own, p.code)
}

// bind makes the queue take what the dialling hub asks for.
func (e *exchange) bind(ctx context.Context) error {
	queue := link.QueueOf(e.name)
	settings := QueueSettings(e.hub, queue, e.peer.In)
	if q, err := e.own.Queue(ctx, queue); err == nil && slices.Equal(q.Settings.Topics, settings.Topics) {
		return nil
	}
	_, err := e.own.PutQueue(ctx, queue, settings, nil)
	return err
}
