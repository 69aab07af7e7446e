package chaos

import (
	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/journal"
)

// tally counts what a run did.
type tally struct {
	calls, adoptions, relayed, lostReplies int
	done                                   map[op]int
	ended                                  map[codemode.Status]int
	faults                                 map[action]int
}

func (h *history) tally() tally {
	t := tally{done: map[op]int{}, ended: map[codemode.Status]int{}, faults: map[action]int{}}
	for _, fault := range h.faults {
		t.faults[fault.action]++
	}
	for _, c := range h.cells {
		t.add(c)
	}
	return t
}

func (t *tally) add(c *cell) {
	if c.record != nil {
		t.calls += c.record.Calls
		t.ended[c.record.Status]++
	}
	for _, l := range c.lines() {
		if l.Error == "" {
			t.done[c.flat[l.N].Op]++
		}
	}
	for _, r := range c.records() {
		if r.Kind == journal.Adopted {
			t.adoptions++
		} else if r.Kind == journal.Yielded && r.From != "" && r.From != r.Brain {
			t.relayed++
		}
	}
	for _, r := range c.replies {
		if r.lost != nil {
			t.lostReplies++
		}
	}
}

var needed = []op{opPatch, opEdit, opRun, opGrep, opRead, opChild, opStore, opYield}

// checkTraffic fails a run that did too little to prove anything.
func checkTraffic(h *history, faults, calls int) (f findings) {
	t := h.tally()
	if len(h.faults) < max(faults, 1) {
		f.add("there were %d faults, and %d are needed", len(h.faults), max(faults, 1))
	}
	if t.calls < calls {
		f.add("there were %d calls, and %d are needed", t.calls, calls)
	}
	for _, o := range needed {
		if least := leastOfEach(calls); t.done[o] < least {
			f.add("%d steps of kind %s succeeded, and %d are needed", t.done[o], o, least)
		}
	}
	return f
}

func leastOfEach(calls int) int { return max(1, calls/200) }
