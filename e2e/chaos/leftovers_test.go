package chaos

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/api"
)

// checkLeftovers: once faults stop, every cell ends, as its caller was told, and nothing of it is left.
func checkLeftovers(h *history) findings {
	f := findings(slices.Clone(h.left))
	for _, c := range h.cells {
		switch last := c.final(); {
		case c.record != nil && c.record.Status == codemode.Running:
			f.add("%v has not ended", c)
		case last != nil && c.record != nil && c.record.Status != last.Status && !c.outranItsRecord():
			f.add("%v was said to have %s, and is on record as %s", c, last.Status, c.record.Status)
		}
	}
	return f
}

// settle waits for everything to end, and returns what does not.
func (f *fleet) settle(cells []*cell, patience time.Duration) (left []string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if left = slices.Concat(f.runningCells(cells), f.holds(), f.strays(), f.goroutines()); len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

// runningCells also stops the lingering cells whose callers never learnt their ids.
func (f *fleet) runningCells(cells []*cell) (left []string) {
	list, err := api.Cells.Call(f.t.Context(), f.clients[0], api.CellsRequest{Status: codemode.Running})
	if err != nil || list.Problem != "" {
		return []string{fmt.Sprintf("cells cannot be listed: %v %s", err, list.Problem)}
	}
	for _, info := range list.Items {
		left = append(left, fmt.Sprintf("cell %s (%s) still runs on %s", keyOf(info), info.ID, info.Hand))
		if slices.ContainsFunc(cells, func(c *cell) bool { return c.Key == keyOf(info) && c.ending == lingering && c.replies[0].lost != nil }) {
			_, _ = api.Stop.Call(f.t.Context(), f.clients[0], api.CellRequest{Cell: info.ID}) // or else it is still listed next time
		}
	}
	return left
}

func (f *fleet) holds() (left []string) {
	for _, name := range handNames {
		if holds, err := api.Holds.Call(f.t.Context(), f.clients[0], api.Name{Name: name}); err != nil || len(holds.Held)+len(holds.Waiting) > 0 {
			left = append(left, fmt.Sprintf("hand %s has holds: %+v %v", name, holds, err))
		}
	}
	for _, b := range f.brains {
		for _, name := range handNames {
			if info := b.Await(name, "ready"); info.Cells+info.Queued > 0 {
				left = append(left, fmt.Sprintf("%s counts %d cells on %s", b.Name, info.Cells+info.Queued, name))
			}
		}
	}
	return left
}

func (f *fleet) strays() (left []string) {
	roots := f.Dir("roots")
	for _, p := range rig.Live() {
		if slices.ContainsFunc(f.orphans, p.Same) || strings.HasPrefix(p.Command, roots) {
			left = append(left, fmt.Sprintf("process %d is left: %s", p.PID, p.Command))
		}
	}
	return left
}

// aboutACell matches the functions that run only on behalf of some cell.
var aboutACell = regexp.MustCompile(`(codemode|hand)\.\(\*(cell|part|call|Session|workspace)\)|codemode\.\(\*Runtime\)\.(wait|find)|machine/shell\.\(\*(command|job)\)`)

func (f *fleet) goroutines() (left []string) {
	for _, name := range slices.Sorted(maps.Keys(f.procs)) {
		if group(name) == "node" {
			continue
		}
		for stack := range strings.SplitSeq(probe(f.t, f.Rig, f.procs[name]).Stacks, "\n\n") {
			if aboutACell.MatchString(stack) {
				left = append(left, fmt.Sprintf("%s has goroutines left: %s", name, stack))
			}
		}
	}
	return left
}
