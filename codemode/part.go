package codemode

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/manyhands-dev/manyhands/internal/fleet"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/protocol"
)

// confirmWithin is how long a part that has ended waits for its guests and calls to confirm.
const confirmWithin = 3500 * time.Millisecond

// part is a cell's presence on one hand: the cell itself (id), a child cell
// (id.call) or a guest that runs calls for either (id@hand@n). It is the hand's
// [fleet.Tenant]. Its cell's mutex guards it, and its lower-case methods need that.
type part struct {
	cell   *cell
	id     string
	depth  int
	above  []string      // the hands of a child cell's parents
	offset time.Duration // how long the cell had run when this part started
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{} // closed when it has ended, and so have its guests

	hand     *fleet.Hand     // nil while an adopted part waits for its hand
	attached chan struct{}   // closed when an adopted part's hand has it; nil if it was not adopted
	waiting  *protocol.Start // set while it waits for a place
	found    bool            // attached is closed
	entered  bool
	seq      uint64 // of the last report
	flight   *protocol.Flight
	owes     bool // a reply to a yield
	stopped  bool
	lost     bool // it ended without a word from its hand
	end      *protocol.End

	calls    map[uint32]*call // those that the brain runs or passes on for it
	reviews  map[uint32]context.CancelFunc
	cleared  map[uint32]clearance // calls that are on their way to the brain
	guests   map[string]*part     // by the hand's ID
	children chan struct{}        // one entry for each child cell that runs

	guestOf *part
	changed bool // a guest has been sent a changing call
	idle    bool // a guest had nothing to stop when its cell ended
	unheard []*protocol.Review
	results map[uint32]chan protocol.Outcome
	streams map[uint32]*protocol.Stream
}

func (c *cell) newPart(id string) *part {
	p := &part{cell: c, id: id, done: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	c.parts[id] = p
	return p
}

func (p *part) to() protocol.To { return protocol.To{Cell: p.id} }

// name is the part's in the journal, where the cell's own has none.
func (p *part) name() string {
	if p == p.cell.root {
		return ""
	}
	return p.id
}

func (p *part) callID(n uint32) string { return p.id + "." + strconv.FormatUint(uint64(n), 10) }

func (p *part) send(m protocol.Message) {
	if p.hand != nil && !p.cell.left && !p.cell.adoptedAway() {
		p.hand.Send(m)
	}
}

// Tell is send without the cell's mutex.
func (p *part) Tell(m protocol.Message) {
	p.cell.mu.Lock()
	defer p.cell.mu.Unlock()
	p.send(m)
}

// enter starts the part on a hand, now or when the hand has room.
func (p *part) enter(h *fleet.Hand, seat fleet.Seat, start *protocol.Start) {
	c := p.cell
	start.To, start.Session, start.User, start.Catalog = p.to(), c.session.key, c.session.user, c.tools().id
	start.UnderCell, start.UnderCall = c.under.Cell, c.under.Call
	now, err := h.Enter(p.id, c.session.key, seat, p)
	if err != nil {
		p.refuse(err)
		return
	}
	if p.hand, p.entered, p.waiting = h, true, start; p != c.root {
		c.write(&journal.Record{Kind: journal.Placed, Part: p.id, Hand: h.Name})
	}
	if now {
		p.admit()
	}
}

// Admitted implements [fleet.Tenant].
func (p *part) Admitted() {
	p.cell.mu.Lock()
	defer p.cell.mu.Unlock()
	if p.end == nil && p.entered {
		p.admit()
	}
}

func (p *part) admit() {
	p.waiting.Yielded, p.offset = p.cell.yielded, time.Since(p.cell.record.Started)
	p.send(p.waiting)
	p.waiting = nil
}

// Lost implements [fleet.Tenant].
func (p *part) Lost(why error) {
	p.cell.mu.Lock()
	defer p.cell.mu.Unlock()
	p.lose(why)
}

func (p *part) lose(why error) {
	if p.waiting != nil {
		p.refuse(why)
	} else if p.end == nil {
		p.lost = true
		p.finish(&protocol.End{Failure: &protocol.Failure{Name: "HandError", Message: why.Error()}}, len(p.calls) > 0)
	}
}

// refuse ends a part that its hand was never sent.
func (p *part) refuse(why error) {
	p.finish(&protocol.End{State: protocol.NotStarted, Failure: &protocol.Failure{Name: "Error", Message: "not started: " + why.Error()}}, false)
}

func (p *part) stop() {
	switch why := p.cell.stopping; {
	case p.end != nil || p.stopped:
	case p.waiting != nil && why != nil && why.Status == journal.Failed:
		p.refuse(errors.New("hand " + p.hand.Name + " was full until the cell's time limit"))
	case p.waiting != nil:
		p.finish(&protocol.End{Stopped: true, State: protocol.NotStarted}, false)
	default:
		p.stopped = true
		p.send(&protocol.Stop{To: p.to()})
	}
}

// finish ends the part, and then what it has started. A hand waits for its cell's
// calls before it reports the end; if it was lost, awaitCalls makes the brain wait.
func (p *part) finish(end *protocol.End, awaitCalls bool) {
	if p.end != nil || p.cell.closed {
		return
	}
	p.end, p.flight = end, nil
	p.cancel()
	p.vacate()
	p.reply()
	var pending []<-chan struct{}
	idle := p == p.cell.root && !p.lost && len(p.calls) == 0
	for _, g := range p.guests {
		if idle && !g.changed {
			g.idle = true // it is dismissed with the cell, which spares its hand a message
			continue
		}
		if g.stop(); g.changed && g.end == nil && g.hand != nil && g.hand.Online() {
			pending = append(pending, g.done) // its commands' last processes must be gone
		}
	}
	if awaitCalls {
		for _, k := range p.calls {
			pending = append(pending, k.done())
		}
	}
	if len(pending) == 0 {
		p.settle()
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), confirmWithin)
		defer cancel()
		for _, done := range pending {
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
		p.cell.mu.Lock()
		defer p.cell.mu.Unlock()
		p.settle()
	}()
}

func (p *part) settle() {
	if close(p.done); p == p.cell.root {
		p.cell.close()
	}
}

func (p *part) vacate() {
	if p.entered {
		p.entered = false
		p.hand.Leave(p.id, !p.cell.left)
	}
}

func (p *part) over() bool { return p.ctx.Err() != nil }
