package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/manyhands-dev/manyhands/bus/internal/dial"
)

const (
	dialTimeout = 5 * time.Second
	deadAfter   = 2*pingInterval + time.Second
	closeWait   = 250 * time.Millisecond // for the last write of a closing connection
)

// clusterAccess is how a brain or a hand reaches an operator's own cluster; see [ClusterOptions].
type clusterAccess struct {
	URL   string `json:"url"`
	Creds string `json:"creds,omitempty"`
	CA    string `json:"ca,omitempty"`
}

func (o clusterAccess) dial(ctx context.Context, log hclog.Logger) (*Conn, error) {
	if strings.TrimSpace(o.URL) == "" {
		return nil, errors.New("the bus has no url: give one such as tls://nats.example:4222")
	}
	r := remote{url: o.URL, name: "the NATS cluster", open: dial.Direct}
	if strings.HasPrefix(strings.TrimSpace(o.URL), "ws") {
		r.open = dial.Proxied
	}
	if o.Creds != "" {
		creds := credsFile(o.Creds)
		if _, err := creds.user(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCredentials, err)
		}
		r.options = append(r.options, nats.UserJWT(creds.user, creds.sign))
	}
	if o.CA != "" {
		r.options = append(r.options, nats.RootCAs(o.CA))
	}
	r.refused = func(err error, first bool) error {
		switch {
		case errors.Is(err, nats.ErrAuthRevoked):
			return fmt.Errorf("%w: the NATS cluster has revoked these credentials; ask its operator for new ones", ErrRevoked)
		case first && (errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired)):
			return fmt.Errorf("%w by the NATS cluster; check the creds file, which a hand takes with --creds", ErrCredentials)
		case first && !transient(err):
			return fmt.Errorf("connect to the NATS cluster: %w", withoutURL(err))
		}
		return nil
	}
	conn, err := r.dial(ctx, log)
	if err == nil && conn.nats.MaxPayload() < minMaxPayload {
		err = fmt.Errorf("the NATS cluster's max_payload is %d bytes: raise it to at least %d", conn.nats.MaxPayload(), minMaxPayload)
		return nil, errors.Join(err, conn.Close())
	}
	return conn, err
}

// minMaxPayload fits a link's chunk or a journal's part, with its headers.
const minMaxPayload = chunk + 4<<10

// remote is a NATS server in another process.
type remote struct {
	url     string
	name    string // for messages; the url may hold a password
	options []nats.Option
	open    func(ctx context.Context, address string) (net.Conn, error)
	secure  *tls.Config // if set, TLS comes before anything else
	// refused returns the final error if it is no use trying again after err.
	refused func(err error, first bool) error
}

func (r remote) dial(ctx context.Context, log hclog.Logger) (*Conn, error) {
	c := newConn(log)
	d := &dialer{remote: r, ctx: c.ctx}
	options := append([]nats.Option{
		nats.SetCustomDialer(d), nats.SkipHostLookup(), nats.Timeout(dialTimeout),
		nats.ReconnectErrHandler(func(nc *nats.Conn, err error) { c.retrying(nc, r, err) }),
	}, r.options...)
	stop := context.AfterFunc(ctx, func() { c.fail(ErrClosed) })
	defer stop()
	var why error
	for {
		d.failure = nil
		err := c.connect(r.url, options...)
		if err == nil && stop() {
			return c, nil
		} else if err == nil {
			c.nats.Close()
			return nil, ctx.Err()
		}
		if errors.Is(err, nats.ErrNoServers) && d.failure != nil {
			err = d.failure // which nats.go hides
		}
		if final := r.refused(err, true); final != nil && ctx.Err() == nil {
			c.fail(final)
			return nil, final
		}
		if why == nil || ctx.Err() == nil {
			why = unreachable(r.name, withoutURL(err))
			c.complain(why)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (gave up: %w)", why, ctx.Err())
		case <-time.After(reconnectWait):
		}
	}
}

func (c *Conn) retrying(nc *nats.Conn, r remote, err error) {
	if final := r.refused(err, false); final != nil {
		c.fail(final)
		nc.Close()
	} else {
		c.complain(unreachable(r.name, err))
	}
}

// complain logs why the bus is out of reach, but not at every try.
func (c *Conn) complain(err error) {
	c.complaints.Do(func() { c.log.Warn("still trying", "error", err) })
}

func unreachable(name string, err error) error {
	return fmt.Errorf("%w: no connection to %s: %w; check that it is running and that this machine can reach its port", ErrUnreachable, name, err)
}

// dialer is how nats.go opens a connection to a remote.
type dialer struct {
	remote
	ctx     context.Context
	failure error
}

func (d *dialer) SkipTLSHandshake() bool { return d.secure != nil }

func (d *dialer) Dial(_, address string) (conn net.Conn, err error) {
	conn, d.failure = d.connect(d.ctx, address)
	if secured, ok := conn.(*tls.Conn); ok {
		return dial.Gather(secured), nil
	}
	return conn, d.failure
}

// connect returns a connection that is closed soon after ctx ends. That matters
// because nats.go holds its lock while it waits for one.
func (r remote) connect(ctx context.Context, address string) (net.Conn, error) {
	opening, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	raw, err := r.open(opening, address)
	if err != nil {
		return nil, dialError{err}
	}
	conn := &closer{dial.Watch(raw, deadAfter), context.AfterFunc(ctx, func() {
		time.AfterFunc(closeWait, func() { raw.Close() })
	})}
	if r.secure == nil {
		return conn, nil
	}
	secured := tls.Client(dial.UnderTLS(conn), r.secure)
	if err := secured.HandshakeContext(opening); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

type closer struct {
	net.Conn
	release func() bool
}

func (c *closer) Close() error {
	c.release()
	return c.Conn.Close()
}

type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// transient tells a cluster that may yet come up from a mistake in how to reach it.
func transient(err error) bool {
	return errors.As(err, new(dialError)) || errors.As(err, new(*net.OpError)) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, nats.ErrNoServers)
}

// withoutURL keeps a password in a mistyped url out of a message.
func withoutURL(err error) error {
	if errors.As(err, new(*url.Error)) {
		return errors.New("the url is malformed; use the form tls://host:port")
	}
	return err
}
