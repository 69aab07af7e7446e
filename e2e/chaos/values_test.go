package chaos

import (
	"strings"
	"time"
)

// promise says that from some time on a key's value is at least n. A cell's values only rise.
type promise struct {
	key   string
	n     int
	since time.Time
}

// checkValues: a stored value that was acknowledged, or that a later cell has seen, is never lost.
func checkValues(h *history) (f findings) {
	promises := map[string][]promise{}
	for _, c := range h.cells {
		promises[c.session] = append(promises[c.session], c.promises()...)
	}
	check := func(who, session string, at time.Time, values map[string]int) {
		for _, p := range promises[session] {
			if n, stored := values[p.key]; p.since.Before(at) && (!stored || n < p.n) {
				f.add("session %s: %s was acknowledged as %d, and %s loaded %v", session, p.key, p.n, who, values)
			}
		}
	}
	for _, c := range h.cells {
		for _, l := range c.lines() {
			if c.flat[l.N].Op == opLoad {
				check(c.String(), c.session, c.began, l.Values)
			}
		}
	}
	for session := range promises {
		check("the last cell", session, time.Now(), h.values[session])
	}
	return f
}

// promises are made when a cell ends on its hand, and by a reply that shows what followed
// a yield, unless the brain that heard the yield did not live to give it.
func (c *cell) promises() (made []promise) {
	stored := map[string]int{}
	child := -1
	for _, r := range c.replies {
		for _, l := range r.lines() {
			switch s := c.flat[l.N]; {
			case s.Op == opStore && s.parent != nil:
				child = l.N
			case s.Op == opStore:
				stored[c.Key] = l.N
			case s.Op == opChild && l.Error == "" && child >= 0:
				stored[c.Key+"/child"] = child
			case s.Op == opYield && !c.adoptedIn(span{l.span().from, r.at}):
				for key, n := range stored {
					made = append(made, promise{key, n, r.at})
				}
			case s.Op == opLoad:
				for key, n := range l.Values {
					made = append(made, promise{key, n, r.at})
				}
			}
		}
	}
	if last := c.final(); last != nil && !strings.Contains(last.Error, "HandError") {
		for key, n := range stored {
			made = append(made, promise{key, n, last.at})
		}
	}
	return made
}
