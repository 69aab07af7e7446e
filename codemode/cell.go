package codemode

import (
	"sync"
	"time"

	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/locks"
)

// commandSlack is the time that a cell has to act on a command that timed out.
const commandSlack = 10 * time.Second

// cell is a cell as its brain sees it. It has a part on its own hand, one for
// each child cell, and one on each other hand that it sends calls to.
type cell struct {
	runtime *Runtime
	session *session
	caller  Caller
	id      string
	view    *view
	direct  bool // it is one direct call
	root    *part
	under   locks.Key     // the hold of the Go tool that started it
	done    chan struct{} // closed when it has ended, or left this brain

	since time.Time // when this brain began to run it
	taken int       // its session's count for it, from before then

	relayed    sync.Map   // by the id of another brain's request, the function that cancels it
	publishing sync.Mutex // taken before mu

	mu       sync.Mutex
	record   journal.Cell
	parts    map[string]*part
	values   values
	printed  int64
	deadline time.Time
	timer    *time.Timer
	stopping *journal.End // how it ends if it is stopped
	spoiled  bool         // it ends that way even if its code completes
	closed   bool         // its end is being recorded
	left     bool         // it goes on without this brain

	unrecorded error // why it was left, if its hand was lost and that could not be recorded

	observer   *observer
	yielded    bool
	hasYielded bool
	signalled  bool // it called notify or yield_control with nobody waiting
	replies    int  // to the yield under way
	replied    chan struct{}
	replying   int       // results that are on record, and have yet to leave
	repliedAt  time.Time // when the model was last given a result
	final      *Result

	pause      pause
	hookNotes  int
	absent     map[string]bool // the MCP servers that it has been told are down
	checkpoint *time.Timer
	children   int // child cells that run
}

func (r *Runtime) newCell(s *session, caller Caller, id string, v *view, stored journal.Values) *cell {
	c := &cell{runtime: r, session: s, caller: caller, id: id, view: v, done: make(chan struct{}), parts: map[string]*part{}, since: time.Now()}
	c.values.atStart = stored
	c.root = c.newPart(id)
	return c
}

// adoptedAway reports whether the journal has said that another brain runs the cell. It asks
// the session, since a cell that has left this brain may still have a reply on its way out.
func (c *cell) adoptedAway() bool { return c.session.timesTaken(c.id) != c.taken }

func (c *cell) setDeadline(t time.Time) {
	if c.deadline = t; c.timer != nil {
		c.timer.Reset(time.Until(t))
		return
	}
	c.timer = time.AfterFunc(time.Until(t), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !time.Now().Before(c.deadline) && c.pause.waiting == 0 {
			c.halt(failure("TimeoutError", "the cell was stopped at its time limit of %d ms; pass a larger timeout_ms, or run long commands with background: true",
				(c.deadline.Sub(c.record.Started) - c.pause.total).Milliseconds()))
		}
	})
}

// extend gives a command with its own time limit the time to reach it.
func (c *cell) extend(timeout time.Duration) {
	ceiling := c.runtime.opts.Limits.MaxTimeout
	until := c.record.Started.Add(min(time.Since(c.record.Started)+min(timeout, ceiling)+commandSlack, ceiling))
	if !c.record.Start.Fixed && until.After(c.deadline) {
		c.setDeadline(until)
	}
}
