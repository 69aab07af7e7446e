package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/journal"
)

const (
	// pointer is in the result that follows a reply which may have been lost with its brain.
	pointer = "If you missed a result"
	// unrecorded is in a result that was given while the journal could not be written.
	unrecorded = "may give its output again"
)

// checkOutput: the journal has a cell's lines in order, and its replies give each once. The
// only lines that they may leave out are those of a lost reply, and then the next says so.
// The only ones that they may repeat are those of a reply that said they might be.
func checkOutput(h *history) (f findings) {
	for _, c := range h.cells {
		recorded := numbers(c.lines())
		if !c.inOrder(c.lines()) {
			f.add("%v: the journal has lines %v of %d", c, recorded, len(c.flat))
		}
		if c.outranItsRecord() {
			if lines := c.final().lines(); !c.inOrder(lines) {
				f.add("%v: its one reply has lines %v", c, numbers(lines))
			}
		} else if given, ok := c.deliver(recorded); !ok {
			f.add("%v: the journal has lines %v, and the replies gave %v", c, recorded, given)
		}
	}
	return f
}

// outranItsRecord is true of a cell that changed nothing and ended in exec's reply, which does not wait
// for the journal, if its brain then died before writing the rest.
func (c *cell) outranItsRecord() bool {
	changed := slices.ContainsFunc(c.records(), func(r journal.Record) bool {
		return r.Kind == journal.Stored || r.Call != nil && r.Call.Effect.Changes()
	})
	last := c.final()
	return last != nil && len(c.replies) == 1 && !last.Stored && !changed && c.adoptedIn(span{last.at, time.Now()})
}

func numbers(lines []line) (ns []int) {
	for _, l := range lines {
		ns = append(ns, l.N)
	}
	return ns
}

// inOrder allows a gap only for the last steps of a child cell that failed.
func (c *cell) inOrder(lines []line) bool {
	next := 0
	for _, l := range lines {
		if parent := c.flat[min(next, l.N)].parent; l.N != next && (l.N < next || l.Error == "" || parent == nil || *parent != l.N) {
			return false
		}
		next = l.N + 1
	}
	return c.record == nil || c.record.Status != codemode.Completed || next == len(c.flat)
}

// deliver matches the replies with the recorded lines, and describes them.
func (c *cell) deliver(rest []int) (given []any, ok bool) {
	ok = true
	lost, excused := false, false
	var doubted []int // rest, as it was before the replies that may not be on record
	for _, r := range c.replies {
		if r.lost != nil {
			lost, given = true, append(given, "lost")
			continue
		}
		ns := numbers(r.lines())
		given, excused = append(given, ns), excused || lost && strings.Contains(r.Text(), pointer)
		if lost = false; len(ns) == 0 {
			continue
		}
		if at := slices.Index(rest, ns[0]); excused && at > 0 {
			rest = rest[at:]
		}
		if at := slices.Index(doubted, ns[0]); at >= 0 && len(doubted)-at > len(rest) {
			rest = doubted[at:]
		}
		n := min(len(ns), len(rest))
		if !strings.Contains(r.Text(), unrecorded) {
			doubted = nil
		} else if ns = ns[:n]; doubted == nil {
			doubted = rest
		}
		ok, rest, excused = ok && slices.Equal(ns, rest[:n]), rest[n:], false
	}
	return given, ok && (c.final() == nil || len(rest) == 0 || excused)
}
