package codemode

import (
	"errors"
	"fmt"
	"time"

	"github.com/manyhands-dev/manyhands/journal"
)

// endWithin is how long a request that has given up waits for its cell to end.
// It is more than a hand waits for calls to confirm.
const endWithin = 5 * time.Second

var errCellEnded = errors.New("the cell ended first")

var terminated = journal.End{Status: journal.Terminated}

func failure(name, format string, args ...any) journal.End {
	return journal.End{Status: journal.Failed, Name: name, Message: fmt.Sprintf(format, args...)}
}

// stop ends the cell. The first reason stands.
func (c *cell) stop(why journal.End) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halt(why)
}

func (c *cell) halt(why journal.End) {
	if c.stopping == nil && !c.closed {
		c.stopping = &why
		c.root.stop()
	}
}

// spoil fails a cell that has passed a limit, even if it has completed meanwhile. It needs c.mu.
func (c *cell) spoil(why journal.End) {
	if !c.spoiled {
		c.halt(why)
		c.stopping, c.spoiled = &why, true
	}
}

// close records the end of a cell whose own part is over. It needs c.mu.
func (c *cell) close() {
	if c.closed {
		return
	}
	c.closed = true
	c.dropParts()
	unconfirmed := c.root.lost && c.record.Start.Outlive // until its end is on record, another brain may carry it on
	if !c.values.pending() && !c.hasYielded && len(c.record.Calls) == 0 && !unconfirmed {
		c.writeEnd()
		c.retire(true)
		return
	}
	go func() {
		c.publish()
		c.mu.Lock()
		c.writeEnd()
		save := c.session.journal.Flush
		if c.hasYielded && c.record.Start.Outlive || unconfirmed {
			save = c.session.journal.Sync // before its hand forgets it
		}
		c.mu.Unlock()
		err := save()
		if err != nil {
			c.runtime.log.Error("cannot record a cell's end", "session", c.session.name, "cell", c.id, "error", err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if unconfirmed {
			c.unrecorded = err
		}
		c.left = c.left || c.adoptedAway() || c.unrecorded != nil
		c.retire(!c.left)
	}()
}

func (c *cell) writeEnd() {
	end := c.ending()
	quiet := len(c.record.Items) == 0 && len(c.record.Calls) == 0 && !c.record.Stores && c.record.Start.Direct == ""
	if end.Status == journal.Completed && quiet {
		c.note("The cell printed nothing. Only what it passes to text(), image() or console.log(), or returns, comes back.")
	}
	c.write(&journal.Record{Kind: journal.Ended, End: &end, Calls: len(c.record.Calls) + c.record.Reads, Kept: c.record.Kept()})
}

func (c *cell) ending() journal.End {
	m := c.root.end
	var end journal.End
	switch {
	case c.spoiled:
		return *c.stopping
	case m.Stopped && c.stopping != nil:
		end = *c.stopping
	case m.Stopped:
		end = failure("HandError", "hand %s stopped the cell", c.record.Start.Hand)
	case m.Failure != nil:
		end = failure(m.Failure.Name, "%s", m.Failure.Message)
	default:
		return journal.End{Status: journal.Completed}
	}
	if m.Failure != nil {
		end.Line = m.Failure.Line
	}
	return end
}

func (c *cell) dropParts() {
	for _, t := range []*time.Timer{c.timer, c.checkpoint} {
		if t != nil {
			t.Stop()
		}
	}
	for _, p := range c.parts {
		p.cancel()
		p.vacate()
	}
}

func (c *cell) retire(forget bool) {
	for _, p := range c.parts {
		switch {
		case !forget || p.hand == nil:
		case p.idle:
			p.hand.Dismiss(p.id)
		case p.hand.Adoptable || p.end == nil:
			p.hand.Forget(p.id)
		}
	}
	c.values = values{}
	c.runtime.sessions.retire(c, c.hasYielded && !c.left)
	close(c.done)
}

// leave lets the cell go on without this brain, which says no more about it. It needs c.mu.
func (c *cell) leave() {
	if c.left = true; !c.closed {
		c.closed = true
		c.dropParts()
		c.retire(false)
	}
}

// shutDown ends the cell with its brain, unless another brain can adopt it.
func (c *cell) shutDown() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
	case c.record.Start.Outlive && c.root.waiting == nil && c.stopping == nil && (c.hasYielded || !c.direct):
		c.confirmGiven(0)
		c.leave()
	default:
		c.halt(terminated)
	}
}

// awaitEnd waits for a cell that has been stopped, but not for a hand that does not answer.
func (c *cell) awaitEnd() {
	select {
	case <-c.done:
	case <-time.After(endWithin):
	}
}
