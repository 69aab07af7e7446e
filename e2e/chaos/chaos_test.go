package chaos

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/api"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "of the schedule and the cells; 0 picks one")
	faultsFlag = flag.Int("faults", 30, "how many faults a run has at least")
	callsFlag  = flag.Int("calls", 300, "how many calls it makes at least, while the faults go on")
	verbose    = flag.Bool("trace", false, "log each fault as it happens")
)

// spareFaults keep a schedule going on a slow machine, until the calls have been made.
const spareFaults = 120

var (
	oneBrain = shape{brains: 1, callers: 20, grace: 4 * time.Second, every: 500 * time.Millisecond}
	// The grace of a cluster outlasts the 8 s for which a killed brain counts as alive. Many callers wait that out.
	twoBrains = shape{brains: 2, nodes: 3, callers: 40, grace: 14 * time.Second, every: 500 * time.Millisecond}
)

func TestChaosOnOneBrain(t *testing.T) { testChaos(t, oneBrain) }

func TestChaosOnACluster(t *testing.T) { testChaos(t, twoBrains) }

func testChaos(t *testing.T, s shape) {
	t.Parallel()
	run := run{shape: s, seed: cmp.Or(*seedFlag, rand.Uint64N(1e9)), faults: *faultsFlag, calls: *callsFlag, patience: rig.Patience}
	r := newRig(t)
	defer func() {
		if t.Failed() {
			t.Logf("to repeat this schedule:\n\tgo test ./e2e/chaos -timeout 0 -run '^%s$' -v -trace -seed %d -faults %d -calls %d", t.Name(), run.seed, run.faults, run.calls)
		}
	}()
	h := run.play(t, r)
	t.Logf("seed %d: %d cells, %d new owners, %+v", run.seed, len(h.cells), len(h.handovers), h.tally())
	complain(t, "traffic", checkTraffic(h, run.faults, run.calls))
	for name, check := range checkers {
		f := check(h)
		complain(t, name, f)
		h.explain(t, f)
	}
}

// explain logs the timelines of the first cells that the findings name.
func (h *history) explain(t *testing.T, f findings) {
	for _, finding := range f[:min(len(f), 3)] {
		key := regexp.MustCompile(`\bc\d+`).FindString(finding)
		if i := slices.IndexFunc(h.cells, func(c *cell) bool { return c.Key == key }); i >= 0 {
			t.Log(h.cells[i].timeline())
		}
	}
}

func complain(t *testing.T, checker string, f findings) {
	if len(f) > 0 {
		t.Errorf("the checker %q has %d findings:\n%s", checker, len(f), strings.Join(f[:min(len(f), 10)], "\n"))
	}
}

// run is one schedule's worth of faults, under traffic.
type run struct {
	shape
	seed          uint64
	faults, calls int
	patience      time.Duration // for each thing that must come about once faults have stopped
}

func (r run) play(t *testing.T, on *rig.Rig) *history {
	f := startFleet(t, on, r.shape, "")
	h := new(history)
	tr, handovers := &traffic{fleet: f, seed: r.seed}, f.watchOwner()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()

	began := time.Now()
	var calm atomic.Bool
	var all sync.WaitGroup
	cells := make([][]*cell, r.callers)
	for i := range cells {
		all.Go(func() {
			cells[i] = tr.converse(ctx, i, func() bool { return !calm.Load() })
		})
	}
	h.faults = f.suffer(thinOut(newSchedule(r.seed, r.shape, 3*r.faults+spareFaults), 2*r.faults), func(faults int) bool {
		return faults >= r.faults && tr.suffices(r.calls)
	})
	calm.Store(true)
	t.Logf("%d faults took %v", len(h.faults), time.Since(began).Round(time.Second))
	defer time.AfterFunc(r.patience, giveUp).Stop()
	all.Wait()

	h.cells, h.handovers = slices.Concat(cells...), handovers()
	f.awaitHands()
	h.left = f.settle(h.cells, r.patience)
	if len(h.left) == 0 { // or else the cells below may never end
		f.crashBrains()
		h.values = f.loadValues(h.cells)
	}
	f.readRecords(h.cells)
	h.disk = f.readDisk()
	return h
}

func keyOf(info codemode.CellInfo) string {
	first, _, _ := strings.Cut(info.Source, "\n")
	return strings.TrimPrefix(first, "// ")
}

// crashBrains makes sure that what is read next comes from the journal.
func (f *fleet) crashBrains() {
	for _, b := range f.brains {
		b.Kill()
		b.Up()
	}
	f.awaitHands()
}

func (f *fleet) loadValues(cells []*cell) map[string]map[string]int {
	values := map[string]map[string]int{}
	for _, c := range cells {
		values[c.session] = nil
	}
	code := (&plan{Steps: []step{{Op: opLoad}}}).source()
	for session := range values {
		f.Until("the values of "+session, func() bool { // a busy machine may lose a hand even now
			result, _ := rig.Invoke(f.t.Context(), f.clients[0], session, "exec", rig.Args{"code": code, "yield_time_ms": never})
			for _, l := range (reply{Result: result}).lines() {
				values[session] = l.Values
			}
			return result.Status == codemode.Completed
		})
	}
	return values
}

func (f *fleet) readRecords(cells []*cell) {
	list, err := api.Cells.Call(f.t.Context(), f.clients[0], api.CellsRequest{})
	if err != nil || list.Problem != "" {
		f.t.Fatalf("list the cells: %v %s", err, list.Problem)
	}
	ids := map[string][]string{}
	for _, info := range list.Items {
		ids[keyOf(info)] = append(ids[keyOf(info)], info.ID)
	}
	var all errgroup.Group
	all.SetLimit(16)
	for _, c := range cells {
		if len(ids[c.Key]) > 1 {
			f.t.Errorf("%s was started as %v", c.Key, ids[c.Key])
		} else if len(ids[c.Key]) == 1 {
			all.Go(func() error {
				record, err := api.Show.Call(f.t.Context(), f.clients[0], api.CellRequest{Cell: ids[c.Key][0]})
				c.record = &record
				return err
			})
		}
	}
	must(f.t, all.Wait())
}
