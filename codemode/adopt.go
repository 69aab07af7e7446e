package codemode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/internal/fleet"
	"github.com/manyhands-dev/manyhands/internal/lazymap"
	"github.com/manyhands-dev/manyhands/internal/nowait"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/protocol"
)

// findHandWithin is how long a brain that has been up for a while waits for the hand of a cell that it adopts.
const findHandWithin = 5 * time.Second

// find returns a cell that this brain runs or remembers, adopting it if its brain
// has gone. Otherwise it returns the record: of a cell that has ended, or that
// another brain runs.
func (r *Runtime) find(s *session, id string) (*cell, *journal.Cell, error) {
	if c := r.sessions.cell(s, id); c != nil {
		return c, nil, nil
	}
	s.adopting.Lock()
	defer s.adopting.Unlock()
	if c := r.sessions.cell(s, id); c != nil {
		return c, nil, nil
	}
	store, taken := r.opts.Journal, s.timesTaken(id)
	record, err := s.journal.Adopt(id, func(c *journal.Cell) bool {
		// A brain that no hand can join leaves a cell to one that they can, while there is hope.
		hope := c.Start.Outlive && !r.joinable() && time.Since(c.Started) < r.opts.Limits.MaxTimeout
		return !hope && !store.Alive(c.Brain)
	})
	if err != nil || record.End.Status != Running || record.Brain != store.Brain() {
		return nil, record, err
	}
	c, err := r.revive(s, record, taken)
	return c, nil, err
}

// revive makes a live cell of its record, and goes looking for its parts. taken is the
// session's count from before the record was read. If that has risen, the cell is left, to be found afresh.
func (r *Runtime) revive(s *session, record *journal.Cell, taken int) (*cell, error) {
	state, err := s.journal.StateAt(record.ID, journal.Started)
	if err != nil {
		return nil, err
	}
	caller := Caller{User: s.user, Profile: record.Start.Profile, Local: record.Start.Local}
	view, unusable := r.catalog.view(caller.Profile)
	c := r.newCell(s, caller, record.ID, view, state.Values)
	c.direct, c.taken = record.Start.Direct != "", taken
	_, err = s.journal.Cell(record.ID, func(r *journal.Record) {
		if r.Kind == journal.Stored {
			c.values.atStart = c.values.atStart.With(r.Change)
		}
	})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := r.sessions.add(c); err != nil {
		return nil, err
	}
	c.record, c.yielded, c.hasYielded = *record, true, true
	if c.adoptedAway() {
		c.leave()
		return c, nil
	}
	for _, item := range record.Items {
		c.printed += protocol.Item{Data: item.Data}.Size()
	}
	if unusable != nil || !record.Start.Outlive {
		c.root.lose(errors.Join(unusable, errors.New("the brain that ran the cell has stopped, and its hand with it")))
		return c, nil
	}
	r.log.Info("adopting a cell", "session", s.name, "cell", c.id, "hand", record.Start.Hand)
	c.reviveParts()
	return c, nil
}

func (c *cell) reviveParts() {
	r, start := c.runtime, c.record.Start
	patience := max(time.Until(r.started.Add(r.opts.Limits.ReconnectGrace)), min(findHandWithin, r.opts.Limits.ReconnectGrace))
	deadline := c.record.Started.Add(start.Timeout)
	if least := time.Now().Add(patience); !start.Fixed && deadline.Before(least) {
		deadline = least // the hands will say again which commands have extended it
	}
	if len(c.record.Approvals) > 0 { // the time that it spent paused is not on record
		deadline = time.Now().Add(start.Timeout)
	}
	c.setDeadline(deadline)
	c.root.seek(start.Hand, patience)
	for _, id := range slices.Sorted(maps.Keys(c.record.Parts)) { // a parent sorts first
		p := c.newPart(id)
		p.depth = strings.Count(id, ".")
		for above := id; strings.Contains(above, "."); {
			above = above[:strings.LastIndexByte(above, '.')]
			p.above = append(p.above, cmp.Or(c.record.Parts[above], start.Hand))
		}
		if parent, guest, isGuest := strings.Cut(id, "@"); isGuest && c.parts[parent] != nil {
			hand, _, _ := strings.Cut(guest, "@")
			p.guestOf, p.changed = c.parts[parent], true
			if last := p.guestOf.guests[hand]; last == nil || last.generation() < p.generation() {
				lazymap.Put(&p.guestOf.guests, hand, p)
			}
		}
		p.seek(c.record.Parts[id], patience)
	}
}

// seek waits for a part's hand, and asks it for the part.
func (p *part) seek(name string, patience time.Duration) {
	c := p.cell
	p.attached = make(chan struct{})
	go func() {
		ctx, cancel := context.WithTimeout(p.ctx, patience)
		defer cancel()
		h, err := c.runtime.fleet.Await(ctx, name)
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.over() {
			return
		}
		if err != nil {
			p.lose(fmt.Errorf("hand %s was not back within %v of its brain's restart", name, c.runtime.opts.Limits.ReconnectGrace))
			return
		}
		seat := fleet.Immediate
		if p.guestOf != nil {
			seat = fleet.Free
		}
		p.hand = h
		if _, err := h.Enter(p.id, c.session.key, seat, p); err != nil {
			p.lose(err)
			return
		}
		p.entered = true
		p.send(&protocol.Adopt{To: p.to(), Yielded: c.yielded, Catalog: c.tools().id})
	}()
}

// adopted takes a hand's answer to Adopt. It needs the cell's mutex.
func (p *part) adopted(found bool) {
	switch {
	case p.attached == nil || p.found:
	case !found:
		p.lose(fmt.Errorf("hand %s ended the cell while it had no brain, or was itself restarted", p.hand.Name))
	default:
		p.found = true
		if close(p.attached); p.stopped {
			p.send(&protocol.Stop{To: p.to()})
		}
	}
}

// adoptOrphans takes the cells that a hand offers, if their brain has gone, and has it end those that are over.
func (r *Runtime) adoptOrphans(h *fleet.Hand, orphans []protocol.Orphan) {
	for _, orphan := range orphans {
		wanted, err := r.adoptOrphan(orphan)
		if err != nil && !errors.Is(err, ErrClosed) {
			r.log.Error("cannot adopt a cell", "cell", orphan.Cell, "hand", h.ID, "error", err)
		} else if err == nil && !wanted {
			h.Forget(orphan.Cell)
		}
	}
}

func (r *Runtime) adoptOrphan(orphan protocol.Orphan) (wanted bool, err error) {
	s, err := r.sessions.acquireKey(orphan.Session)
	if errors.Is(err, journal.ErrNoLog) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer r.sessions.release(s)
	c, record, err := r.find(s, journal.CellOf(orphan.Cell))
	switch {
	case errors.Is(err, journal.ErrNoCell):
		return false, nil
	case err != nil:
		return false, err
	case c == nil:
		return record.End.Status == Running, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A part that is not on record may be about to be started again, under the same id.
	p := c.parts[orphan.Cell]
	return c.left || !nowait.Closed(c.done) && (p == nil || p.end == nil || p.found || c.closed), nil
}

// reclaim adopts a cell that no hand may be left to offer, so that it does not stay running for ever.
func (r *Runtime) reclaim(s *session, c *journal.Summary) {
	if c.End.Status == Running && c.Start.Outlive && r.joinable() {
		_, _, _ = r.find(s, c.ID) // whoever reads the session is told of its faults
	}
}

// await waits for an adopted part to be found on its hand, and reports whether the part is still there.
func (p *part) await() bool {
	if p.attached != nil {
		select {
		case <-p.attached:
		case <-p.ctx.Done():
		}
	}
	return !p.over()
}
