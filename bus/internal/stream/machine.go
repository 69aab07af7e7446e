// Package stream turns packets that may be lost, repeated or reordered into two
// byte streams, one each way. It has no I/O, goroutine or clock of its own.
//
// Nothing is resent on a timer. Every packet says how far its sender has come,
// so the receiver sees a gap, at the latest in the next heartbeat, and asks for
// the rest. A path that is only slow or stalled never gets a second copy.
package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/internal/printable"
	"github.com/manyhands-dev/manyhands/protocol"
)

// ErrLost is wrapped by the errors with which a Machine gives up a link.
var ErrLost = errors.New("link lost")

const maxReason = 500

// Config is the same on both sides of a link.
type Config struct {
	Link   uint64
	Grace  time.Duration // silence after which the link is lost
	Window uint64        // most bytes sent and not yet read
	Chunk  int           // most bytes in a packet; at most half the window
}

// Beat is the longest that a side stays silent.
func (c Config) Beat() time.Duration { return min(time.Second, c.Grace/6) }

// Silence is how long the other side may be silent before it is offline.
func (c Config) Silence() time.Duration { return 4 * c.Beat() }

// Event is the next part of the incoming stream or, if Bytes is nil, a change
// in whether the other side is heard.
type Event struct {
	Bytes  []byte
	Online bool
}

// Machine is one side of a link. After any call, its owner publishes what Next
// returns; and it calls Advance at Deadline.
type Machine struct {
	Config
	out sender
	in  receiver

	heard, spoke time.Time
	awake        time.Time // when Advance last ran
	woke         time.Time // when it last found that this process had been held up
	offline      bool
	owed         Kind // Beat, Ping or Reset, to send at once; or 0

	closing bool  // this side has closed, and waits for the other to have everything
	done    bool  // nothing more will be sent but owed
	err     error // why nothing more can be read, whatever has arrived
}

// New returns a Machine that has just heard the other side, and greets it.
func New(c Config, now time.Time) *Machine {
	return &Machine{Config: c, out: sender{round: 1}, heard: now, spoke: now, awake: now, owed: Beat}
}

// Room reports whether more written bytes could be sent soon.
func (m *Machine) Room() bool { return !m.done && m.out.written < m.out.read+m.Window }

// Write adds p, which must not change afterwards, to the outgoing stream.
func (m *Machine) Write(p Part) {
	for p.size() > 0 && !m.done {
		var first Part
		first, p = p.cut(m.Chunk)
		m.out.add(Data, first)
	}
}

// StopReading discards the incoming stream from now on, and sets Err.
func (m *Machine) StopReading(why error) {
	if m.err == nil {
		m.err = why
		m.in.discard()
	}
}

// Close ends the outgoing stream after what was written, and stops reading.
func (m *Machine) Close() {
	m.StopReading(protocol.ErrClosed)
	if !m.closing && !m.done {
		m.closing = true
		m.out.add(End, Part{})
	}
}

// Lose gives up the link, unless it has ended, and tells the other side why.
func (m *Machine) Lose(why error) {
	if !m.done {
		m.StopReading(why)
		m.finish(Reset)
	}
}

func (m *Machine) finish(last Kind) { m.done, m.owed, m.out.queue, m.out.sent = true, last, nil, 0 }

// Ping makes both sides compare positions now, as is wise after a reconnect.
func (m *Machine) Ping() {
	if !m.done {
		m.owed = Ping
	}
}

// Advance applies the passing of time.
func (m *Machine) Advance(now time.Time) {
	if now.Sub(m.awake) > m.Beat()*3/2 {
		m.woke = now
	}
	m.awake = now
	switch {
	case m.done:
	case now.Sub(m.heard) >= m.Grace:
		m.Lose(fmt.Errorf("%w: nothing was heard for %v", ErrLost, m.Grace))
	case !now.Before(m.offlineAt()):
		m.setOffline(true)
	}
	if !m.done && now.Sub(m.spoke) >= m.Beat() {
		m.owed, m.spoke = max(m.owed, Beat), now
	}
}

// offlineAt allows a process that was held up a moment to read what came
// meanwhile, so that it does not take its own pause for the other side's silence.
func (m *Machine) offlineAt() time.Time {
	return slices.MaxFunc([]time.Time{m.heard.Add(m.Silence()), m.woke.Add(m.Beat())}, time.Time.Compare)
}

func (m *Machine) setOffline(offline bool) {
	if m.offline != offline && m.err == nil {
		m.in.events = append(m.in.events, Event{Online: !offline})
	}
	m.offline = offline
}

// Handle takes a packet of this link from the other side. It keeps p.Body.
func (m *Machine) Handle(now time.Time, p Packet) {
	// Time comes first: a process that was paused must not act on old packets.
	m.Advance(now)
	switch {
	case m.done:
	case p.Kind == Reset:
		m.Lose(fmt.Errorf("%w: the other side gave it up: %s", ErrLost, reason(string(p.Body))))
		m.owed = 0
	case !m.possible(p):
		m.Lose(fmt.Errorf("%w: a packet broke the protocol", ErrLost))
	default:
		m.heard = now
		m.setOffline(false)
		m.take(now, p)
	}
}

// possible reports whether a side that follows the protocol could have sent p.
func (m *Machine) possible(p Packet) bool {
	if p.Received > m.out.written || p.Read > p.Received || len(p.Body) > m.Chunk {
		return false
	}
	return p.Kind != Data || len(p.Body) > 0 && p.Position <= m.in.read+m.Window
}

func (m *Machine) take(now time.Time, p Packet) {
	m.out.acknowledge(p)
	m.out.rewind(now, p.Missed, m.Beat()/20)
	inOrder, newGap := m.in.take(p)
	if m.err != nil {
		m.in.discard()
	}
	switch {
	case inOrder && p.Kind == End:
		m.finish(Beat)
	case m.closing && len(m.out.queue) == 0:
		m.finish(0)
	case m.owed == 0 && (newGap || p.Kind == Ping):
		m.owed = Beat
	}
}

// Read returns the next event, if one is ready.
func (m *Machine) Read() (Event, bool) { return m.in.next() }

// Readable reports whether a reader has an event or the link's end to see.
func (m *Machine) Readable() bool { return len(m.in.events) > 0 || m.done || m.err != nil }

// Err says why nothing more may be delivered, not even what has been read.
func (m *Machine) Err() error { return m.err }

// Done reports whether the link has ended. If Err is nil, the other side closed
// it, and Read still has the rest of its stream.
func (m *Machine) Done() bool { return m.done }

// Online reports whether the link goes on and the other side was heard lately.
func (m *Machine) Online() bool { return !m.done && !m.offline }

// Pending reports whether Next has a packet, even if no time passes.
func (m *Machine) Pending() bool {
	return m.owed != 0 || !m.done && (m.out.ready(m.Window) || m.in.read-m.in.told >= m.Window/8)
}

// Next returns the next packet to publish, if there is one.
func (m *Machine) Next(now time.Time) (p Packet, ok bool) {
	m.Advance(now)
	switch {
	case m.owed == Reset:
		p = Packet{Kind: Reset, Body: []byte(reason(strings.TrimPrefix(m.err.Error(), ErrLost.Error()+": ")))}
	case m.owed != Ping && m.out.ready(m.Window):
		p = m.out.next()
	case m.Pending():
		p = Packet{Kind: max(m.owed, Beat), Position: m.out.position()}
	default:
		return p, false
	}
	p.Link, p.Round, p.Received, p.Read, p.Missed = m.Link, m.out.round, m.in.received, m.in.read, m.in.missed
	m.owed, m.spoke, m.in.told = 0, now, m.in.read
	return p, true
}

// Deadline is when Advance has work to do if nothing else happens. It is never
// more than one heartbeat away, and no event makes it earlier.
func (m *Machine) Deadline() time.Time {
	deadlines := []time.Time{m.spoke.Add(m.Beat()), m.heard.Add(m.Grace)}
	if !m.offline {
		deadlines = append(deadlines, m.offlineAt())
	}
	return slices.MinFunc(deadlines, time.Time.Compare)
}

// reason makes the other side's text short, and safe for a log or terminal.
func reason(text string) string { return printable.Blanked(text[:min(len(text), maxReason)]) }
