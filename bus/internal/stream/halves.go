package stream

import "time"

// sender is the outgoing stream, from the first packet that may not have arrived.
type sender struct {
	queue   []segment
	sent    int    // how many of queue were sent in this round
	written uint64 // the position after queue
	read    uint64 // the other side's
	round   uint32
	rewound time.Time
}

type segment struct {
	kind     Kind
	position uint64
	body     Part
}

func (s *sender) add(kind Kind, body Part) {
	s.queue = append(s.queue, segment{kind, s.written, body})
	s.written += cost(body.size())
}

// position is how far this round has come.
func (s *sender) position() uint64 {
	if s.sent == len(s.queue) {
		return s.written
	}
	return s.queue[s.sent].position
}

func (s *sender) ready(window uint64) bool {
	return s.sent < len(s.queue) && (s.queue[s.sent].kind == End || s.position() <= s.read+window)
}

func (s *sender) next() Packet {
	next := s.queue[s.sent]
	s.sent++
	return Packet{Kind: next.kind, Position: next.position, Body: next.body.Head, tail: next.body.Tail}
}

func (s *sender) acknowledge(p Packet) {
	s.read = max(s.read, p.Read)
	n := 0
	for n < len(s.queue) && s.queue[n].position < p.Received {
		n++
	}
	s.queue, s.sent = Drop(s.queue, n), max(s.sent-n, 0)
}

// rewind starts a new round if this one had a gap. The pause between rounds
// bounds what a peer can make us send; a peer that has a gap keeps saying so.
func (s *sender) rewind(now time.Time, missed uint32, pause time.Duration) {
	if missed == s.round && now.Sub(s.rewound) >= pause {
		s.round, s.sent, s.rewound = s.round+1, 0, now
	}
}

// receiver is the incoming stream, from the first event that was not read.
type receiver struct {
	events   []Event
	received uint64
	read     uint64
	told     uint64 // the value of read that the other side was last sent
	missed   uint32
}

func (r *receiver) take(p Packet) (inOrder, newGap bool) {
	if p.Position > r.received && p.Round > r.missed {
		r.missed = p.Round
		return false, true
	}
	if p.Position != r.received || p.Kind != Data && p.Kind != End {
		return false, false
	}
	r.received += cost(len(p.Body))
	if p.Kind == Data {
		r.events = append(r.events, Event{Bytes: p.Body})
	}
	return true, false
}

func (r *receiver) next() (Event, bool) {
	if len(r.events) == 0 {
		return Event{}, false
	}
	e := r.events[0]
	r.events = Drop(r.events, 1)
	if e.Bytes != nil {
		r.read += cost(len(e.Bytes))
	}
	return e, true
}

func (r *receiver) discard() { r.events, r.read = nil, r.received }

// Drop removes the first n of queue, and keeps its array if that empties it.
func Drop[T any](queue []T, n int) []T {
	clear(queue[:n])
	if n == len(queue) {
		return queue[:0]
	}
	return queue[n:]
}
