package bus

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/manyhands-dev/manyhands/internal/nowait"
)

const (
	reconnectWait = 250 * time.Millisecond
	pingInterval  = 2 * time.Second
	writeTimeout  = 30 * time.Second
	maxPosted     = 1024
)

// Conn is a connection to NATS that reconnects by itself. One can serve a
// brain and any number of hands.
type Conn struct {
	nats   *nats.Conn
	log    hclog.Logger
	posted chan *nats.Msg
	ctx    context.Context // ends, with the reason, when the connection does for good
	fail   context.CancelCauseFunc

	complaints rate.Sometimes

	mu          sync.Mutex
	reconnected map[*endpoint]func()
	up          context.Context // see whileUp
	down        context.CancelFunc
}

// InProcess connects to a server in this process. It is for package server.
func InProcess(server interface{ InProcessConn() (net.Conn, error) }, password string, log hclog.Logger) (*Conn, error) {
	c := newConn(log)
	if err := c.connect("", nats.InProcessServer(server), nats.Token(password)); err != nil {
		return nil, fmt.Errorf("connect to the embedded bus: %w", err)
	}
	return c, nil
}

func newConn(log hclog.Logger) *Conn {
	c := &Conn{log: orSilent(log), posted: make(chan *nats.Msg, maxPosted), reconnected: map[*endpoint]func(){}}
	c.complaints.Interval = time.Minute
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.up, c.down = context.WithCancel(c.ctx)
	return c
}

// whileUp returns a context that ends when the connection is cut, or has. Asking nats.go would wait for its next dial.
func (c *Conn) whileUp() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.up
}

func (c *Conn) connect(url string, options ...nats.Option) (err error) {
	c.nats, err = nats.Connect(url, append([]nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.ReconnectBufSize(-1), // links resend; a buffer would deliver what they have given up
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(math.MaxInt), // pings only draw an answer; dial.Watch sees silence
		nats.FlusherTimeout(writeTimeout),
		nats.ReconnectOnFlusherError(),
		nats.IgnoreAuthErrorAbort(),
		nats.SkipSubjectValidation(),
		nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.log.Warn("bus error", "error", err) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { c.interrupted(err) }),
		nats.ReconnectHandler(func(*nats.Conn) { c.resume() }),
	}, options...)...)
	if err != nil {
		return err
	}
	closed := func(nc *nats.Conn) { c.fail(fmt.Errorf("%w by its server: %w", ErrClosed, nc.LastError())) }
	if c.nats.SetClosedHandler(closed); c.nats.IsClosed() {
		closed(c.nats)
	}
	go c.publishPosted()
	return nil
}

// Close disconnects. Links that are still open are lost, so close them first.
func (c *Conn) Close() error {
	c.fail(ErrClosed)
	c.nats.Close()
	return nil
}

func (c *Conn) interrupted(err error) {
	c.mu.Lock()
	c.down()
	c.mu.Unlock()
	if err != nil {
		c.log.Warn("cut off from the bus; retrying", "error", err)
	}
}

func (c *Conn) resume() {
	c.log.Info("reconnected to the bus")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.up, c.down = context.WithCancel(c.ctx)
	for _, resume := range c.reconnected {
		resume()
	}
}

// post publishes without blocking, as a handler must. Like NATS it may drop the
// message, so whoever needs an answer asks again.
func (c *Conn) post(subject, reply string, data []byte) {
	nowait.Send(c.posted, &nats.Msg{Subject: subject, Reply: reply, Data: data})
}

func (c *Conn) publishPosted() {
	for {
		select {
		case m := <-c.posted:
			_ = c.nats.PublishMsg(m) // see post
		case <-c.ctx.Done():
			return
		}
	}
}
