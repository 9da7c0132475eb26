package durability

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/durability/internal/blockfile"
)

const (
	account         = server.DEFAULT_GLOBAL_ACCOUNT
	maxPayloadBytes = 8 << 20
	// handshakeTimeout is generous: a slow box must start late rather than fail.
	handshakeTimeout = time.Minute
)

// An engine is one run of the embedded NATS server, with our connections to it.
// After a write error JetStream never writes again, so a [Store] replaces its engine.
type engine struct {
	ctx       context.Context // ends, with the cause, when the engine fails or stops
	fail      context.CancelCauseFunc
	clustered bool
	server    *server.Server
	workers   sync.WaitGroup
	files     map[stream]*blockfile.Reader

	appends  *nats.Conn // so that an append never queues behind a bulk read
	bulk     *nats.Conn
	volatile *nats.Conn // only in a cluster

	ackInbox string
	acks     chan *nats.Msg
}

// serverOptions describes a server that syncs each write and takes no clients but us.
// In a cluster it syncs Raft's log instead, and the streams' files only at Raft's snapshots.
func (c Config) serverOptions() (*server.Options, error) {
	options := &server.Options{
		ServerName: "hubbub",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   c.Dir,
		SyncAlways: true,
		MaxPayload: maxPayloadBytes,
		// Out of reach, since a stream that hits it stays leaderless. The hub has its own quota.
		JetStreamMaxStore:      1 << 60,
		JetStreamMaxMemory:     1 << 20,
		DisableJetStreamBanner: true,
		AuthTimeout:            handshakeTimeout.Seconds(),
		Users: []*server.User{{
			Username:               "hubbub",
			Password:               rand.Text(),
			AllowedConnectionTypes: map[string]struct{}{"IN_PROCESS": {}},
		}},
	}
	if c.Cluster == nil {
		return options, nil
	}
	return options, c.Cluster.configure(options)
}

func startEngine(ctx context.Context, options *server.Options, logger *slog.Logger) (*engine, error) {
	credentials := nats.UserInfo(options.Users[0].Username, options.Users[0].Password)
	srv, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure JetStream: %w", err)
	}
	e := &engine{server: srv, clustered: len(options.Routes) > 0, ackInbox: "ack." + rand.Text()[:8], acks: make(chan *nats.Msg, 1)}
	dir := directory(options.StoreDir)
	e.files = map[stream]*blockfile.Reader{logStream: {Stream: dir.files(logStream)}, checkpointStream: {Stream: dir.files(checkpointStream)}}
	e.ctx, e.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	srv.SetLogger(serverLog{logger, e.fail, rate.NewLimiter(rate.Every(time.Second), 20)}, false, false)
	srv.Start()
	for err == nil && !srv.ReadyForConnections(100*time.Millisecond) {
		err = errors.Join(ctx.Err(), context.Cause(e.ctx))
	}
	if err == nil {
		err = e.connect(credentials)
	}
	if err != nil {
		e.stop()
		return nil, fmt.Errorf("start JetStream: %w", err)
	}
	return e, nil
}

func (e *engine) connect(credentials nats.Option) (err error) {
	dial := func(options ...nats.Option) (*nats.Conn, error) {
		return nats.Connect("", append(options, credentials, nats.InProcessServer(e.server), nats.NoReconnect(),
			nats.Timeout(handshakeTimeout), nats.FlusherTimeout(0),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // every reader copes with a dropped message
			nats.ClosedHandler(func(*nats.Conn) { e.fail(nats.ErrConnectionClosed) }))...)
	}
	// Unbuffered, an append goes out on its caller's goroutine without waking another.
	if e.appends, err = dial(nats.WriteBufferSize(1)); err != nil {
		return err
	}
	if e.bulk, err = dial(); err != nil {
		return err
	}
	if e.clustered {
		e.volatile, err = dial(nats.NoEcho())
	} else {
		_, err = e.appends.ChanSubscribe(e.ackInbox, e.acks)
	}
	return err
}

func (e *engine) stop() {
	e.fail(errClosed)
	e.server.Shutdown()
	e.server.WaitForShutdown()
	for _, conn := range []*nats.Conn{e.appends, e.bulk, e.volatile} {
		conn.Close()
	}
	e.workers.Wait()
}

// usedBytes returns the size of this node's streams, unless JetStream is down.
func (e *engine) usedBytes() (int64, bool) {
	if !e.clustered {
		// Unlike Jsz, this does not wait for an fsync in progress. In a cluster it sums all nodes.
		used := e.server.GlobalAccount().JetStreamUsage().Store
		return int64(used), e.server.JetStreamEnabled()
	}
	info, err := e.server.Jsz(nil)
	if err != nil || info.Disabled {
		return 0, false
	}
	return int64(info.Bytes), true
}

// serverLog passes on what the server says, a level lower since much of it is
// routine here. The log is also the only place where it reports a failed write.
type serverLog struct {
	logger *slog.Logger
	fail   context.CancelCauseFunc
	warn   *rate.Limiter // a route that is turned away complains twenty times a second
}

func (l serverLog) log(level slog.Level, format string, args []any) string {
	text := fmt.Sprintf(format, args...)
	l.logger.Log(context.Background(), level, "JetStream", "says", text)
	return text
}

func (serverLog) Tracef(string, ...any)                {}
func (serverLog) Debugf(string, ...any)                {}
func (l serverLog) Noticef(format string, args ...any) { l.log(slog.LevelDebug, format, args) }
func (l serverLog) Warnf(format string, args ...any)   { l.log(slog.LevelDebug, format, args) }

func (l serverLog) Errorf(format string, args ...any) {
	level := slog.LevelDebug
	if l.warn.Allow() {
		level = slog.LevelWarn
	}
	if text := l.log(level, format, args); strings.Contains(strings.ToLower(text), "critical write error") {
		l.fail(errors.New(text))
	}
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.fail(errors.New(l.log(slog.LevelDebug, format, args)))
}
