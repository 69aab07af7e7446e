package chaos

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// unedited is the second line of a new file.
const unedited = "none"

// lockState is a reader/writer lock, and the files that it guards.
type lockState struct {
	top     string // the mark of the last edit
	holders string // the marks of the calls that hold it, sorted
}

// lockOp is one moment of a call: it takes or gives back a shared hold, or else does all its work.
type lockOp struct {
	saw              []string // the top of each file that it looked at
	takes, gives, to string   // marks
}

var lockModel = porcupine.Model{
	Init: func() any { return lockState{top: unedited} },
	Step: func(state, input, _ any) (bool, any) {
		s, o := state.(lockState), input.(lockOp)
		ok := len(o.saw) > 0 && !slices.ContainsFunc(o.saw, func(top string) bool { return top != s.top })
		switch holders := strings.Fields(s.holders); {
		case o.to != "":
			ok, s.top = ok && len(holders) == 0, o.to
		case o.takes != "":
			s.holders = strings.Join(slices.Sorted(slices.Values(append(holders, o.takes))), " ")
		case o.gives != "":
			ok = ok && slices.Contains(holders, o.gives)
			s.holders = strings.Join(slices.DeleteFunc(holders, func(mark string) bool { return mark == o.gives }), " ")
		}
		return ok, s
	},
}

// checkLock: an edit never overlaps another edit or a held call, and no half-applied patch is seen.
func checkLock(h *history) (f findings) {
	below := map[string][]string{} // by mark, the edit that its own followed
	for at, marks := range h.disk {
		if a := h.disk[file{at.workspace, at.lane, "a"}]; (at.name == "b" || at.name == "c") && !slices.Equal(marks, a) {
			f.add("%v has the patches %v, and a has %v", at, marks, a)
		}
		if at.name == "a" || at.name == "single" {
			last := unedited
			for _, mark := range marks {
				below[mark], last = []string{last}, mark
			}
		}
	}
	ops := map[file][]porcupine.Operation{}
	for _, c := range h.cells {
		printed := map[int]line{}
		for _, l := range c.lines() {
			printed[l.N] = l
		}
		for _, s := range c.flat {
			at := file{s.workspace, c.Lane, "a"}
			if s.Op == opEdit || s.Op == opRead {
				at.name = "single"
			}
			ops[at] = append(ops[at], h.operations(c, s, printed[s.N], below[s.Mark])...)
		}
	}
	for at, ops := range ops {
		postponeEdits(ops)
		if result := porcupine.CheckOperationsTimeout(lockModel, ops, time.Minute); result != porcupine.Ok {
			f.add("%v: its %d operations are %s for a reader/writer lock", at, len(ops), result)
		}
	}
	return f
}

// postponeEdits starts each edit just after the last start of what must precede it. That rules out no valid
// order, and spares Porcupine from trying an edit too early and then every order of the reads around it.
func postponeEdits(ops []porcupine.Operation) {
	lastSeen, replacing := map[string]int64{}, map[string]*porcupine.Operation{} // by the top of the file
	for i, op := range ops {
		if o := op.Input.(lockOp); len(o.saw) > 0 {
			if lastSeen[o.saw[0]] = max(lastSeen[o.saw[0]], op.Call); o.to != "" {
				replacing[o.saw[0]] = &ops[i]
			}
		}
	}
	for top, last := unedited, int64(0); replacing[top] != nil; {
		edit := replacing[top]
		delete(replacing, top)
		edit.Call = min(edit.Return, max(last, lastSeen[top])+1)
		top, last = edit.Input.(lockOp).to, edit.Call
	}
}

// operations describes a step. An edit that is on disk, but did not say so, may have come at any later time.
func (h *history) operations(c *cell, s step, l line, below []string) (ops []porcupine.Operation) {
	done, when := l.To != 0 && l.Error == "", l.span()
	add := func(o lockOp) {
		ops = append(ops, porcupine.Operation{Input: o, Call: when.from.UnixNano(), Return: when.to.Add(time.Microsecond - 1).UnixNano()})
	}
	switch edits := s.Op == opPatch || s.Op == opEdit; {
	case edits && done:
		add(lockOp{saw: below, to: s.Mark})
	case edits && below != nil:
		ops = append(ops, porcupine.Operation{Input: lockOp{saw: below, to: s.Mark}, Call: c.began.UnixNano(), Return: math.MaxInt64})
	case done && (s.Op == opGrep || s.Op == opRead):
		add(lockOp{saw: l.Saw})
	case done && s.Op == opRun && h.held(c, s, when):
		add(lockOp{saw: l.Saw[:len(l.Saw)/2], takes: s.Mark})
		add(lockOp{saw: l.Saw[len(l.Saw)/2:], gives: s.Mark})
	}
	return ops
}

// held is false if a command may have run without its hold: its cell had yielded, as
// an adopted one has, or its workspace changed owner.
func (h *history) held(c *cell, s step, when span) bool {
	return c.ending == attended && !c.adoptedIn(span{c.began, when.to}) && (s.workspace != "pair" || !slices.ContainsFunc(h.handovers, when.meets))
}
