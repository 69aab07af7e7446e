package chaos

import (
	"regexp"
	"strings"

	"github.com/manyhands-dev/manyhands/protocol"
)

var (
	markPattern = regexp.MustCompile(`c\d+s\d+x`)
	receiptLine = regexp.MustCompile(`(?m)^- \S+ .*?(c\d+s\d+x).* on [\w-]+: (done|failed|cancelled|not started|unknown)`)
)

// checkOnce: no changing call runs twice, and nothing that is said of one disagrees with the disk.
func checkOnce(h *history) (f findings) {
	ran := map[string]int{}
	for file, marks := range h.disk {
		for _, mark := range marks {
			if file.name != "b" && file.name != "c" { // checkLock compares those with a
				ran[mark]++
			}
		}
	}
	for _, c := range h.cells {
		accounts := c.accounts()
		for _, s := range c.flat {
			if s.Mark == "" {
				continue
			}
			if ran[s.Mark] > 1 {
				f.add("%v: %s %s ran %d times", c, s.Op, s.Mark, ran[s.Mark])
			}
			for who, states := range accounts {
				if state := states[s.Mark]; !agrees(state, ran[s.Mark] > 0) {
					f.add("%v: %s says %q of %s %s, which ran %d times", c, who, state, s.Op, s.Mark, ran[s.Mark])
				}
			}
		}
	}
	return f
}

// agrees takes a call that is not mentioned for one that was not started.
func agrees(state protocol.CallState, ran bool) bool {
	return state == protocol.Unknown || state == protocol.Cancelled || ran == (state == protocol.Done)
}

// accounts gives the state of each mark's call, as told by the journal, the receipt and the cell's own code.
func (c *cell) accounts() map[string]map[string]protocol.CallState {
	recorded, seen := map[string]protocol.CallState{}, map[string]protocol.CallState{}
	for _, r := range c.records() {
		if r.Call != nil && r.Call.Effect.Changes() {
			recorded[markPattern.FindString(r.Call.Args)] = orUnknown(r.Call.State)
		}
	}
	for _, s := range c.flat {
		seen[s.Mark] = protocol.Unknown
	}
	for _, l := range c.lines() {
		if mark := c.flat[l.N].Mark; l.Error == "" {
			seen[mark] = protocol.Done
		} else if strings.HasPrefix(l.Error, "not started") {
			seen[mark] = protocol.NotStarted
		}
	}
	accounts := map[string]map[string]protocol.CallState{"the journal": recorded, "the script": seen}
	if last := c.final(); last != nil && !last.Success {
		accounts["the receipt"] = map[string]protocol.CallState{}
		for _, m := range receiptLine.FindAllStringSubmatch(last.Receipt, -1) {
			accounts["the receipt"][m[1]] = protocol.CallState(m[2])
		}
	}
	return accounts
}

func orUnknown(state protocol.CallState) protocol.CallState {
	if state == "" {
		return protocol.Unknown
	}
	return state
}
