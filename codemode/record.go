package codemode

import (
	"cmp"
	"time"

	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/protocol"
	"github.com/manyhands-dev/manyhands/tool"
)

// What a hand reports becomes records, and the hand is told when they are safe.

// checkpointEvery is how often a hand is told which reports it need not keep.
const checkpointEvery = time.Second

// write adds a record to the cell and its journal. It needs c.mu.
func (c *cell) write(r *journal.Record) {
	if c.left {
		return
	}
	r.Cell = c.id
	if err := c.session.journal.Add(r); err != nil && r.Call != nil {
		r.Call.Result = nil // it was not JSON, but the call did end
		_ = c.session.journal.Add(r)
	}
	c.apply(r)
}

func (c *cell) apply(r *journal.Record) {
	if !c.record.Apply(r) {
		return
	}
	if tap := c.runtime.tap.Load(); tap != nil {
		(*tap)(Event{Record: *r, Session: c.session.name, User: c.session.user}, &c.record)
	}
	if c.runtime.watchers.any() {
		c.emit(Event{Record: *r})
	}
}

// note tells the model something about its cell. It needs c.mu.
func (c *cell) note(text string) {
	c.write(&journal.Record{Kind: journal.Output, Item: &journal.Item{Kind: protocol.Note, Data: text}})
}

// isNew is false for a report that a hand repeats after an adoption.
func (p *part) isNew(seq uint64) bool { return seq > p.cell.record.Reported[p.name()] }

func (p *part) output(m *protocol.Output) {
	c, limit := p.cell, p.cell.runtime.opts.Limits.Payload
	if !p.isNew(m.Seq) || c.printed > limit || m.Item.Kind > protocol.Note {
		return
	}
	if c.printed += m.Item.Size(); c.printed > limit {
		c.spoil(failure("LimitError", "the cell printed more than the limit of %d bytes; print a summary, or write the data to a file", limit))
		return
	}
	c.write(&journal.Record{Kind: journal.Output, Part: p.name(), Seq: m.Seq, Item: &journal.Item{Kind: m.Item.Kind, Data: m.Item.Data}})
	if m.Item.Kind == protocol.Notice {
		c.signal(false)
	}
}

func (p *part) describe(info protocol.CallInfo) *journal.Call {
	return &journal.Call{
		ID: p.callID(info.ID), Tool: info.Tool, Effect: cmp.Or(info.Effect, tool.None), Hand: cmp.Or(info.Hand, p.hand.Name),
		Args: info.Summary, Made: p.offset + info.Made, Waited: info.Waited, Blocked: info.Blocked, Behind: info.Behind,
	}
}

// intend calls done once it is safe for a changing call to start: whatever
// happens next, its intent is on record.
func (p *part) intend(call *journal.Call, done func(error)) {
	c := p.cell
	if earlier := c.record.Call(call.ID); earlier == nil || earlier.State == "" && earlier.Via == "" && call.Via != "" {
		c.write(&journal.Record{Kind: journal.Intent, Call: new(*call)})
	}
	c.session.journal.AfterSync(func(err error) {
		c.mu.Lock()
		if (c.left || c.adoptedAway()) && err == nil {
			err = errLeft
		}
		c.mu.Unlock()
		done(err)
	})
}

// recordEnd keeps call.
func (p *part) recordEnd(call *journal.Call, o protocol.Outcome, bytes int, seq uint64) {
	call.State, call.ExitCode, call.Error, call.Bytes = o.State, o.ExitCode, o.Error[:min(len(o.Error), journal.MaxResult)], bytes
	call.Waited, call.Took = call.Waited+o.Waited, o.Took
	call.Blocked, call.Behind = call.Blocked+o.Blocked, cmp.Or(o.Behind, call.Behind)
	if call.Effect.Changes() && o.State == protocol.Done && len(o.Value.Data) <= journal.MaxResult {
		call.Result = new(o.Value)
	}
	record := &journal.Record{Kind: journal.Called, Call: call}
	if seq > 0 {
		record.Part, record.Seq = p.name(), seq
	}
	p.cell.write(record)
}

// track arranges for the hand to be told once a report is safe.
func (p *part) track(seq uint64) {
	c := p.cell
	if p.seq = max(p.seq, seq); p.hand.Adoptable && c.checkpoint == nil {
		c.checkpoint = time.AfterFunc(checkpointEvery, c.acknowledge)
	}
}

func (c *cell) acknowledge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkpoint = nil
	for _, p := range c.parts {
		if p.end != nil || p.seq == 0 || !p.hand.Adoptable || c.closed || !c.values.published(p.name()) {
			continue
		}
		ack := &protocol.Ack{To: p.to(), Seq: p.seq}
		c.session.journal.AfterSync(func(err error) {
			if err == nil {
				p.Tell(ack)
			}
		})
	}
}
