package bus

import (
	"context"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
)

// maxWaiting is how many links may wait for Accept. More are put off, not lost.
const maxWaiting = 1024

// endpoint is what a listener and an announcer have in common: subscriptions,
// the links that they feed, and an orderly end.
type endpoint struct {
	conn    *Conn
	ctx     context.Context // ends, with the reason, when no more links will open
	end     context.CancelCauseFunc
	waiting chan *link
	stopped chan struct{}

	mu    sync.Mutex // also guards the listener or announcer; taken before a link's
	links map[*link]struct{}
}

func newEndpoint(conn *Conn) *endpoint {
	e := &endpoint{conn: conn, waiting: make(chan *link, maxWaiting), stopped: make(chan struct{}), links: map[*link]struct{}{}}
	e.ctx, e.end = context.WithCancelCause(conn.ctx)
	return e
}

// start passes handle each message on the subjects, and calls greet now and
// after each reconnect. Neither may block.
func (e *endpoint) start(subjects []string, handle func(subject string, data []byte), greet func()) error {
	var subs []*nats.Subscription
	defer func() { context.AfterFunc(e.ctx, func() { e.stop(subs) }) }()
	for _, subject := range subjects {
		// The reply subject is the sender's choice, so nothing ever sees it.
		sub, err := e.conn.nats.Subscribe(subject, func(m *nats.Msg) { handle(m.Subject, m.Data) })
		if err != nil {
			e.end(err)
			return fmt.Errorf("subscribe to %s: %w", subject, err)
		}
		subs = append(subs, sub)
	}
	e.conn.mu.Lock()
	e.conn.reconnected[e] = func() {
		for _, l := range e.openLinks() {
			l.ping()
		}
		greet()
	}
	e.conn.mu.Unlock()
	greet()
	return nil
}

// open starts a link and queues it for accept, or returns nil if it cannot now.
// When the link has ended, gone is called. The caller and gone hold e.mu.
func (e *endpoint) open(name, subject string, id uint64, own bool, o Options, gone func(*link)) *link {
	if e.ctx.Err() != nil || len(e.waiting) == cap(e.waiting) {
		return nil
	}
	l := newLink(name, id, o, func(packet []byte) {
		_ = e.conn.nats.Publish(subject, packet) // a link makes up for lost packets
	})
	l.own = own
	e.links[l] = struct{}{}
	e.waiting <- l
	go func() {
		defer close(l.ended)
		l.pump()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.links, l)
		gone(l)
	}()
	return l
}

func (e *endpoint) accept() (*link, error) {
	select {
	case l := <-e.waiting:
		if e.ctx.Err() == nil {
			return l, nil
		}
	case <-e.ctx.Done():
	}
	return nil, context.Cause(e.ctx)
}

func (e *endpoint) openLinks() (links []*link) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for l := range e.links {
		links = append(links, l)
	}
	return links
}

// close closes each link and gives it a moment to deliver what was sent.
func (e *endpoint) close() error {
	e.end(errShutdown)
	<-e.stopped
	return nil
}

var errShutdown = fmt.Errorf("%w by this process", ErrClosed)

func (e *endpoint) stop(subs []*nats.Subscription) {
	why, links := context.Cause(e.ctx), e.openLinks()
	if why == errShutdown { //nolint:errorlint // this very value, not a closed Conn
		e.drain(links)
	}
	for _, l := range links {
		l.lose(fmt.Errorf("%w: %w", ErrLost, why))
	}
	e.conn.mu.Lock()
	delete(e.conn.reconnected, e)
	e.conn.mu.Unlock()
	close(e.stopped) // first, because nats.go may be busy dialling
	for _, sub := range subs {
		_ = sub.Unsubscribe() // fails only if the connection has closed
	}
}

// drain waits no longer than the connection stands, since a brain disconnects an ephemeral hand as soon as it has left.
func (e *endpoint) drain(links []*link) {
	for _, l := range links {
		l.Close()
	}
	ctx, cancel := context.WithTimeout(e.conn.whileUp(), linger)
	defer cancel()
	for _, l := range links {
		if l.online() || l.done() {
			select {
			case <-l.ended:
			case <-ctx.Done():
			}
		}
	}
}
