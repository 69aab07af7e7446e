package codemode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/manyhands-dev/manyhands/internal/nowait"
	"github.com/manyhands-dev/manyhands/journal"
)

// A cell's brain may be another process on the same journal. A request for it
// is written to the session's journal, which that brain follows, and so is the reply.

const (
	followEvery = 50 * time.Millisecond
	// checkBrainEvery is how often a relayed request checks that its cell's brain is still alive.
	checkBrainEvery = time.Second
)

type relayRequest struct {
	WaitRequest
	Stop     bool      `json:"stop,omitempty"` // terminate it, and leave its output for a wait
	Decide   *decision `json:"decide,omitempty"`
	Withdraw bool      `json:"withdraw,omitempty"` // the request with this id was cancelled

	To     string   `json:"to,omitempty"`     // the brain that is to answer
	Rewind *reading `json:"rewind,omitempty"` // an earlier try may have been given output, which it did not get
}

type relayReply struct {
	Result     Result `json:"result"`
	NoApproval bool   `json:"no_approval,omitempty"`
}

var errBrainGone = errors.New("the cell's brain has gone")

// wait finds a cell wherever it is, and waits for it there. It follows a cell that changes brains.
func (r *Runtime) wait(ctx context.Context, s *session, req relayRequest) (Result, error) {
	for {
		if req.Rewind != nil {
			r.sessions.forgetRecent(s) // they no longer have their output
		}
		c, record, err := r.find(s, req.CellID)
		if err != nil {
			return Result{}, err
		}
		var result Result
		var before *reading
		if c != nil {
			before = c.reading()
			result, err = c.wait(ctx, r.waiter(req, ""), req)
		} else {
			before = &reading{record.Seen, record.Via}
			result, err = r.waitElsewhere(ctx, s, record, req)
		}
		if errors.Is(err, ErrNoApproval) && req.Rewind != nil && s.decided(req.CellID, *req.Decide) {
			return Result{}, nil
		}
		if !errors.Is(err, errBrainGone) && !errors.Is(err, errLeft) {
			return result, err
		}
		req.Rewind = cmp.Or(req.Rewind, before)
	}
}

// decided reports whether an earlier try was carried out by a brain that did not live to say so.
func (s *session) decided(cell string, d decision) bool {
	record, err := s.journal.Cell(cell, nil)
	return err == nil && slices.ContainsFunc(record.Approvals, func(a Approval) bool { return d == decision{a.ID, a.Approved, a.By} })
}

// stopElsewhere terminates a session's cells that another brain runs, or none does yet.
func (r *Runtime) stopElsewhere(ctx context.Context, s *session) error {
	cells, _ := s.journal.Cells() // a damaged session can still be closed and deleted
	var stopping sync.WaitGroup
	for _, c := range cells {
		if c.End.Status == Running && c.Brain != r.opts.Journal.Brain() {
			stopping.Go(func() {
				if _, err := r.wait(ctx, s, relayRequest{CellID: c.ID, Stop: true}); err != nil && ctx.Err() == nil {
					r.log.Warn("cannot stop a cell of another brain", "session", s.name, "cell", c.ID, "error", err)
				}
			})
		}
	}
	stopping.Wait()
	return ctx.Err()
}

// waiter is the observer of a request that came through another brain, or through this one if via is empty.
func (r *Runtime) waiter(req relayRequest, via string) *observer {
	o := r.observer(cmp.Or(req.YieldAfter, defaultWait), req.MaxTokens, "max_tokens")
	o.waits, o.via = true, cmp.Or(via, o.via)
	return o
}

func (r *Runtime) waitElsewhere(ctx context.Context, s *session, record *journal.Cell, req relayRequest) (Result, error) {
	switch {
	case record.End.Status != Running && req.Decide != nil:
		return Result{}, ErrNoApproval
	case record.End.Status != Running:
		return r.result(s, req.Rewind.of(record), r.waiter(req, ""), ""), nil
	case !r.joinable() && !r.opts.Journal.Alive(record.Brain):
		return Result{}, fmt.Errorf("cell %s runs on hand %s, whose brain has stopped; start `brain serve` again", record.ID, record.Start.Hand)
	}
	req.To = record.Brain
	return r.relay(ctx, s, req)
}

func (c *cell) wait(ctx context.Context, o *observer, req relayRequest) (Result, error) {
	if req.Decide != nil {
		return Result{}, c.decideDurably(*req.Decide)
	}
	if req.Terminate || req.Stop {
		c.stop(terminated)
	}
	if req.Stop {
		c.awaitEnd()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.left {
			return Result{}, c.leftError()
		}
		return Result{Status: c.record.End.Status, CellID: c.id, Session: c.session.name}, nil
	}
	if req.Rewind != nil && !c.rewind(req.Rewind) {
		<-c.done
		return Result{}, errBrainGone
	}
	c.attach(o)
	return c.observe(ctx, o)
}

// decideDurably returns nil once a person's answer would outlast this brain.
func (c *cell) decideDurably(d decision) error {
	c.mu.Lock()
	err, left := c.decide(d), c.left
	c.mu.Unlock()
	if err == nil {
		err = c.session.journal.Sync()
	}
	if left || c.adoptedAway() {
		return c.leftError()
	}
	return err
}

func (s *session) post(kind journal.Kind, cell, id string, body any) error {
	encoded, err := json.Marshal(body)
	if err == nil {
		err = s.journal.Add(&journal.Record{Kind: kind, Cell: cell, Relay: &journal.Relay{ID: id, Body: encoded}})
	}
	return cmp.Or(err, s.journal.Flush())
}

func (r *Runtime) relay(ctx context.Context, s *session, req relayRequest) (Result, error) {
	id, replied := journal.NewID(10), make(chan relayReply, 1)
	s.relays.Store(id, replied)
	defer s.relays.Delete(id)
	var reply relayReply
	err := s.post(journal.Asked, req.CellID, id, req)
	if err == nil {
		reply, err = r.awaitReply(ctx, s, req, replied)
	}
	if err != nil {
		_ = s.post(journal.Asked, req.CellID, id, relayRequest{To: req.To, Withdraw: true}) // or else it is written later
	} else if reply.NoApproval {
		err = ErrNoApproval
	}
	if err != nil && r.ctx.Err() != nil {
		_ = r.Close() // it is under way; the next wait must find this brain gone, to be told of a reply that was lost here
	}
	return reply.Result, err
}

func (r *Runtime) awaitReply(ctx context.Context, s *session, req relayRequest, replied <-chan relayReply) (reply relayReply, err error) {
	follow, check := time.NewTicker(followEvery/2), time.NewTicker(checkBrainEvery)
	defer follow.Stop()
	defer check.Stop()
	for err == nil {
		select {
		case reply = <-replied:
			return reply, nil
		case <-follow.C:
			_, err = s.journal.State()
		case <-check.C:
			err = r.stillRuns(s, req)
		case <-ctx.Done():
			err = ctx.Err()
		case <-r.ctx.Done():
			err = ErrClosed
		}
	}
	return reply, err
}

// stillRuns says whether a reply may yet come. A brain stops following a session
// when the cell ends, and may not have seen the request.
func (r *Runtime) stillRuns(s *session, req relayRequest) error {
	record, err := s.journal.Cell(req.CellID, nil)
	if err == nil && (record.Brain != req.To || record.End.Status != Running || !r.opts.Journal.Alive(req.To)) {
		return errBrainGone
	}
	return err
}

// hearOtherBrain runs inside the journal's reader. It may take the mutex of [sessions],
// under which nothing uses a journal; what needs a cell's mutex or the journal goes to a goroutine.
func (r *Runtime) hearOtherBrain(s *session, record *journal.Record) {
	if record.Kind == journal.Replied {
		var reply relayReply
		if replied, asked := s.relays.Load(record.Relay.ID); asked && json.Unmarshal(record.Relay.Body, &reply) == nil {
			nowait.Send(replied.(chan relayReply), reply)
		}
		return
	}
	taken := record.Kind == journal.Adopted && record.From == r.opts.Journal.Brain()
	if taken {
		s.taken.Store(record.Cell, s.timesTaken(record.Cell)+1) // first, for a cell that cannot be found yet, or any more
	}
	c := r.sessions.cell(s, record.Cell)
	var req relayRequest
	switch {
	case c == nil:
	case taken:
		go func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.leave()
		}()
	case record.Kind == journal.Asked && json.Unmarshal(record.Relay.Body, &req) == nil && req.To == r.opts.Journal.Brain():
		c.serveRelay(record.Relay.ID, record.Brain, req)
	}
}

func (c *cell) serveRelay(id, asker string, req relayRequest) {
	r := c.runtime
	ctx, cancel := context.WithCancel(r.ctx)
	if earlier, known := c.relayed.LoadOrStore(id, cancel); known || req.Withdraw {
		if req.Withdraw {
			earlier.(context.CancelFunc)()
		}
		cancel()
		return
	}
	go func() {
		defer cancel()
		s, err := r.sessions.acquireKey(c.session.key)
		if err != nil {
			return // the brain is closing, which the asker will see
		}
		defer r.sessions.release(s)
		if req.Decide == nil && !req.Stop && !r.stillAsks(ctx, asker) {
			return
		}
		result, err := c.wait(ctx, r.waiter(req, asker), req)
		if err != nil && !errors.Is(err, ErrNoApproval) {
			return // the asker has withdrawn, or will see that the cell has ended or moved
		}
		if err := s.post(journal.Replied, c.id, id, relayReply{Result: result, NoApproval: err != nil}); err != nil && r.ctx.Err() == nil {
			r.log.Error("cannot answer another brain", "session", s.name, "cell", c.id, "error", err)
		}
	}()
}

// stillAsks is false for a wait that was withdrawn, or whose brain has gone. Served late,
// it would take the output from the wait that its caller has made since.
func (r *Runtime) stillAsks(ctx context.Context, asker string) bool {
	for !r.opts.Journal.Answers(asker) {
		if ctx.Err() != nil || !r.opts.Journal.Alive(asker) {
			return false
		}
		time.Sleep(followEvery)
	}
	return ctx.Err() == nil
}
