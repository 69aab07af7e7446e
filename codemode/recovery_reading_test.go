package codemode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/manyhands-dev/manyhands/bus/server"
	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/internal/require"
	"github.com/manyhands-dev/manyhands/journal"
)

// asAnotherBrain acts on the journal of the rig's session, as a brain that then goes.
func asAnotherBrain(t *testing.T, dir string, act func(*journal.Session)) {
	store, err := journal.OpenFiles(dir)
	must(t, err)
	s, err := journal.Open(store, journal.Key("", "test"), journal.Header{Session: "test"})
	must(t, err)
	act(s)
	must(t, errors.Join(s.Close(), store.Close()))
}

// diedAfterAReply records a cell that printed twice, and whose brain gave the first item and has since gone.
func diedAfterAReply(t *testing.T, outlivedIt bool) (r *rig, cell string) {
	dir, cell := t.TempDir(), journal.NewCellID(journal.Key("", "test"))
	asAnotherBrain(t, dir, func(s *journal.Session) {
		started := &journal.Record{Kind: journal.Started, Cell: cell, Start: &journal.Start{Hand: "h"}}
		must(t, s.Add(started))
		for _, record := range []*journal.Record{
			{Kind: journal.Output, Item: &journal.Item{Data: "first"}},
			{Kind: journal.Yielded, Seen: 1, From: started.Brain},
			{Kind: journal.Given},
			{Kind: journal.Output, Item: &journal.Item{Data: "second"}},
			{Kind: journal.Ended, End: &journal.End{Status: journal.Completed}},
		} {
			if record.Cell = cell; outlivedIt || record.Kind != journal.Given {
				must(t, s.Add(record))
			}
		}
	})
	return start(t, codemode.Options{StateDir: dir}), cell
}

func TestAReplyThatMayHaveDiedWithItsBrainIsPointedTo(t *testing.T) {
	t.Parallel()
	r, cell := diedAfterAReply(t, false)
	given, path, _ := strings.Cut(output(r.wait(codemode.WaitRequest{CellID: cell})), " the whole output is in ")
	if whole, err := os.ReadFile(path); !strings.HasPrefix(given, "second\nA brain stopped") || string(whole) != "first\nsecond" {
		t.Errorf("the result is %q, and the whole output %q (%v)", given, whole, err)
	}
}

func TestAReplyThatItsBrainOutlivedIsNotMentioned(t *testing.T) {
	t.Parallel()
	r, cell := diedAfterAReply(t, true)
	r.printed(r.wait(codemode.WaitRequest{CellID: cell}), "second")
}

func TestAWaitThatOutlivedItsBrainIsNotServed(t *testing.T) {
	t.Parallel()
	o := codemode.Options{StateDir: t.TempDir()}
	owner, other := start(t, o), start(t, o)
	cell := owner.exec(codemode.ExecRequest{Code: `yield_control(); await new Promise(resolve => setTimeout(resolve, 200000))`}).CellID

	gone, err := journal.OpenFiles(o.StateDir)
	must(t, err)
	s, err := journal.Open(gone, journal.Key("", "test"), journal.Header{Session: "test"})
	must(t, err)
	record, err := s.Cell(cell, nil)
	must(t, err)
	must(t, gone.Close())
	request, err := json.Marshal(struct {
		codemode.WaitRequest
		To string `json:"to"`
	}{codemode.WaitRequest{CellID: cell, Terminate: true}, record.Brain})
	must(t, err)
	must(t, s.Add(&journal.Record{Kind: journal.Asked, Cell: cell, Relay: &journal.Relay{ID: "stale", Body: request}}))
	must(t, s.Close())

	if result := other.wait(codemode.WaitRequest{CellID: cell, YieldAfter: 200 * time.Millisecond}); result.Status != codemode.Running || strings.Contains(result.Standing, "taken over") {
		t.Errorf("the next wait got %q", result.Text())
	}
}

// hookedStore calls its functions before a log is written or synced.
type hookedStore struct {
	journal.Store
	append func(lines []byte) error
	sync   func()
}

type hookedLog struct {
	journal.Log
	hooks hookedStore
}

func (s hookedStore) Open(key string) (journal.Log, error) {
	log, err := s.Store.Open(key)
	return hookedLog{log, s}, err
}

func (l hookedLog) Append(at journal.Position, lines []byte) (journal.Position, error) {
	if l.hooks.append != nil {
		if err := l.hooks.append(lines); err != nil {
			return at, err
		}
	}
	return l.Log.Append(at, lines)
}

func (l hookedLog) Sync() error {
	if l.hooks.sync != nil {
		l.hooks.sync()
	}
	return l.Log.Sync()
}

// yieldWithBalking calls balk before each try at writing the yield.
func yieldWithBalking(t *testing.T, balk func() error) (*rig, codemode.Result) {
	store, err := journal.OpenFiles(t.TempDir())
	must(t, err)
	r := start(t, codemode.Options{Journal: hookedStore{Store: store, append: func(lines []byte) error {
		if !bytes.Contains(lines, []byte(journal.Yielded)) {
			return nil
		}
		return balk()
	}}})
	return r, r.run(`text("first"); yield_control(); await new Promise(resolve => setTimeout(resolve, 200000))`)
}

func TestAReplyIsNotGivenWhileItWaitsForTheJournal(t *testing.T) {
	t.Parallel()
	var written time.Time
	r, result := yieldWithBalking(t, sync.OnceValue(func() error {
		time.Sleep(1500 * time.Millisecond) // longer than a brain must outlive a reply
		written = time.Now()
		return nil
	}))
	require.Eventually(t, "the reply counts as given", func() bool {
		shown, err := r.Show(nil, result.CellID)
		must(t, err)
		i := slices.IndexFunc(shown.Records, func(r journal.Record) bool { return r.Kind == journal.Given })
		if i >= 0 && shown.Records[i].Time.Sub(written) < time.Second {
			t.Error("it counted as given before the brain had outlived it")
		}
		return i >= 0
	})
}

func TestAReplyThatCannotBeRecordedSaysSo(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	defer mended.Store(true)
	r, result := yieldWithBalking(t, func() error {
		if mended.Load() {
			return nil
		}
		return syscall.ENOSPC
	})
	r.says(result, codemode.Running, "first", "could not be recorded", "may give its output again")
}

func TestACellThatIsAdoptedAwayWhileItIsRevivedIsLeft(t *testing.T) {
	t.Parallel()
	dir, cell := t.TempDir(), journal.NewCellID(journal.Key("", "test"))
	asAnotherBrain(t, dir, func(s *journal.Session) {
		must(t, s.Add(&journal.Record{Kind: journal.Started, Cell: cell, Start: &journal.Start{Hand: "h"}}))
	})
	store, err := journal.OpenFiles(dir)
	must(t, err)
	var r *rig
	afterTheClaim := sync.OnceFunc(func() {
		asAnotherBrain(t, dir, func(s *journal.Session) {
			_, err := s.Adopt(cell, func(*journal.Cell) bool { return true })
			must(t, err)
			must(t, s.Add(&journal.Record{Kind: journal.Output, Cell: cell, Item: &journal.Item{Data: "elsewhere"}}))
			must(t, s.Add(&journal.Record{Kind: journal.Ended, Cell: cell, End: &journal.End{Status: journal.Completed}}))
		})
		_, err := r.Sessions(nil) // so that the brain reads of the adoption now
		must(t, err)
	})
	r = start(t, codemode.Options{Journal: hookedStore{Store: store, sync: afterTheClaim}})
	r.printed(r.wait(codemode.WaitRequest{CellID: cell}), "elsewhere")
}

func TestAStoppingBrainGivesNoOutputOfACellThatWasAdoptedMeanwhile(t *testing.T) {
	t.Parallel()
	dir, cell := t.TempDir(), journal.NewCellID(journal.Key("", "test"))
	asAnotherBrain(t, dir, func(s *journal.Session) {
		must(t, s.Add(&journal.Record{Kind: journal.Started, Cell: cell, Start: &journal.Start{Hand: "h", Outlive: true, Timeout: time.Hour}}))
		must(t, s.Add(&journal.Record{Kind: journal.Output, Cell: cell, Item: &journal.Item{Data: "once"}}))
	})
	store, err := journal.OpenFiles(dir)
	must(t, err)
	fleet, err := server.Open(server.Options{Listen: "127.0.0.1:0", StateDir: t.TempDir()})
	must(t, err)
	var r *rig
	whileTheYieldWaits := sync.OnceFunc(func() {
		go r.Close()
		if err := r.AwaitHand(t.Context(), "h"); !errors.Is(err, codemode.ErrClosed) { // by then the brain has let go of its cells
			t.Errorf("waiting for a hand gave %v", err)
		}
		asAnotherBrain(t, dir, func(s *journal.Session) {
			_, err := s.Adopt(cell, func(*journal.Cell) bool { return true })
			must(t, err)
		})
	})
	r = start(t, codemode.Options{Fleet: fleet, Journal: hookedStore{Store: store, append: func(lines []byte) error {
		if bytes.Contains(lines, []byte(journal.Yielded)) {
			whileTheYieldWaits()
		}
		return nil
	}}})
	if result, err := r.session.Wait(t.Context(), codemode.WaitRequest{CellID: cell, YieldAfter: time.Millisecond}); !errors.Is(err, codemode.ErrClosed) {
		t.Errorf("the next brain will give this again: %q, %v", result.Text(), err)
	}
}
