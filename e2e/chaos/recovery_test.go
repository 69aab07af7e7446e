package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/api"
)

const session = "work"

// gate is a command that logs its name, and then lasts until the test opens it.
const gate = `const gate = (name, hand) => tools.bash({hand, command: "echo " + name + " >>log; touch at-" + name + "; until [ -e open-" + name + " ]; do sleep 0.02; done"});
`

// scene is a rig, with short ways to say what must be so.
type scene struct {
	*rig.Rig
	t *testing.T
}

func newScene(t *testing.T) scene {
	t.Parallel()
	return scene{newRig(t), t}
}

func (s scene) await(h *rig.Hand, name string) {
	s.Until(name+" on "+h.Name, func() bool { _, err := os.Stat(filepath.Join(h.Root, name)); return err == nil })
}

func (s scene) open(h *rig.Hand, gate string) {
	must(s.t, os.WriteFile(filepath.Join(h.Root, "open-"+gate), nil, 0o600))
}

func (s scene) holds(h *rig.Hand, name, want string) {
	s.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(h.Root, name)); string(got) != want {
		s.t.Errorf("%s on %s is %q, want %q", name, h.Name, got, want)
	}
}

func (s scene) says(r codemode.Result, status codemode.Status, parts ...string) {
	s.t.Helper()
	if r.Status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.Text(), part) }) {
		s.t.Fatalf("want a cell that is %s and says %q, got:\n%s", status, parts, r.Text())
	}
}

// completes checks the cell's own items, in a result that may also point to an earlier one's.
func (s scene) completes(r codemode.Result, want ...string) {
	s.t.Helper()
	var got []string
	for _, item := range r.Output[1:] {
		if !strings.Contains(item.Text, pointer) {
			got = append(got, item.Text)
		}
	}
	if r.Status != codemode.Completed || !slices.Equal(got, want) {
		s.t.Fatalf("want a cell that completes with %q, got:\n%s", want, r.Text())
	}
}

// start runs a cell until it calls yield_control.
func (s scene) start(b *rig.Brain, hand, code string) codemode.Result {
	s.t.Helper()
	r := b.Invoke(session, "exec", rig.Args{"code": gate + code, "hand": hand, "yield_time_ms": never})
	s.says(r, codemode.Running)
	return r
}

// attend runs a cell that does not yield, and gives its reply later.
func (s scene) attend(b *rig.Brain, hand, code string) <-chan reply {
	replied := make(chan reply, 1)
	go func() {
		r, err := rig.Invoke(s.t.Context(), b.Admin, session, "exec", rig.Args{"code": gate + code, "hand": hand, "yield_time_ms": never})
		replied <- reply{Result: r, lost: err}
	}()
	return replied
}

func wait(b *rig.Brain, cell string) codemode.Result {
	return b.Invoke(session, "wait", rig.Args{"cell_id": cell, "yield_time_ms": never})
}

func (s scene) onlyCell(b *rig.Brain) codemode.CellInfo {
	list, err := api.Cells.Call(s.t.Context(), b.Admin, api.CellsRequest{})
	if err != nil || len(list.Items) != 1 {
		s.t.Fatalf("want one cell, got %+v, %v", list, err)
	}
	return list.Items[0]
}

var outages = map[string]func(*rig.Brain){"killed": (*rig.Brain).Kill, "stopped": func(b *rig.Brain) { b.Stop() }}

func TestARestartedBrainAdoptsACellWithItsCallsAndChildren(t *testing.T) {
	t.Parallel()
	for name, end := range outages {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			b := s.Brain(rig.BrainOptions{Config: `hand "near" { reach = ["far"] }`})
			near, far := b.Join("near", rig.HandOptions{}), b.Join("far", rig.HandOptions{})
			first := s.start(b, "near", `text("seen"); yield_control(); text("unseen"); store("early", 1);
				const sent = gate("sent", "far");
				const child = runOn("far", async () => { `+gate+` await gate("child"); store("child", 2); text("of the child"); return 42 });
				await gate("own"); text("with no brain"); store("late", 3);
				text(await child); text((await sent).exit_code); await tools.write({path: "last", content: "written"})`)
			s.await(near, "at-own")
			s.await(far, "at-sent")
			s.await(far, "at-child")
			end(b)
			s.open(near, "own")
			s.open(far, "sent")
			b.Up()
			s.open(far, "child")

			last := wait(b, first.CellID)
			if i := slices.IndexFunc(last.Output, func(item codemode.Item) bool { return item.Text == "of the child" }); i > 0 {
				last.Output[i], last.Output[3] = last.Output[3], last.Output[i] // two hands print in either order
			}
			s.completes(last, "unseen", "with no brain", "of the child", "42", "0")
			s.completes(b.Run(session, "", `return [load("early"), load("child"), load("late")]`), "[1,2,3]")
			s.holds(near, "log", "own\n")
			s.holds(near, "last", "written")
			if log, _ := os.ReadFile(filepath.Join(far.Root, "log")); len(strings.Fields(string(log))) != 2 {
				t.Errorf("two commands were sent to far, and it ran %q", log)
			}
		})
	}
}

func TestACellThatHasNotYieldedOutlivesItsBrainToo(t *testing.T) {
	t.Parallel()
	for name, end := range outages {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			b := s.Brain(rig.BrainOptions{})
			h := b.Join("h", rig.HandOptions{})
			replied := s.attend(b, "h", `text("before"); await gate("first"); await tools.write({path: "next", content: ""}); text("after")`)
			s.await(h, "at-first")
			end(b)
			told := <-replied
			s.open(h, "first")
			b.Up()
			s.await(h, "next") // the hand offers the cell, with nobody waiting
			id := s.onlyCell(b).ID
			if name == "stopped" && !strings.Contains(told.Text(), id+" goes on") {
				t.Errorf("the caller was not told of %s: %v\n%s", id, told.lost, told.Text())
			}
			s.completes(wait(b, id), "before", "after")
		})
	}
}

const threeWrites = `await tools.write({path: "one", content: "1"}); yield_control(); await gate("two"); await tools.write({path: "three", content: "3"})`

// failedInTheMiddle checks the receipt of threeWrites.
func (s scene) failedInTheMiddle(r codemode.Result, h *rig.Hand) {
	s.t.Helper()
	s.says(r, codemode.Failed, "HandError", `"1"}) on `+h.Name+": done", "on "+h.Name+": unknown")
	if s.holds(h, "three", ""); strings.Contains(r.Receipt, "three") {
		s.t.Errorf("the last call was never made:\n%s", r.Receipt)
	}
	s.holds(h, "one", "1")
	s.holds(h, "log", "two\n")
}

func TestAHandThatStaysAwayPastTheGraceGivesATrueReceipt(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{Config: `limits { reconnect_grace = "6s" }`})
	h := b.Join("h", rig.HandOptions{Faulty: true})
	first := s.start(b, "h", threeWrites)
	s.await(h, "at-two")
	h.Link.Stall()
	s.open(h, "two")
	last := wait(b, first.CellID)
	h.Link.Heal()
	b.Await("h", "ready")
	s.completes(b.Run(session, "h", `await tools.write({path: "later", content: ""}); text("free")`), "free")
	s.failedInTheMiddle(last, h)
}

func TestACellWhoseBrainAndHandWereBothKilledEndsUnasked(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{})
	h := b.Join("h", rig.HandOptions{})
	first := s.start(b, "h", threeWrites)
	s.await(h, "at-two")
	b.Kill()
	h.Kill()
	h.Start()
	b.Up()
	s.Until("the cell to be listed as failed", func() bool { return s.onlyCell(b).Status == codemode.Failed })
	s.failedInTheMiddle(wait(b, first.CellID), h)
}

func TestValuesForksAndReceiptsOutlastAKilledBrain(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{})
	local := &rig.Hand{Process: &rig.Process{Name: "local"}, Root: b.Root}
	fork := func(name, at string) {
		_, err := api.Fork.Call(t.Context(), b.Admin, api.ForkRequest{Session: session, New: name, At: at})
		must(t, err)
	}
	one := b.Run(session, "", `store("k", 1)`)
	fork("before", "")
	b.Run(session, "", `store("k", 2); throw 1`)
	running := s.start(b, "", `store("yielded", true); `+threeWrites)
	s.await(local, "at-two")
	b.Kill()
	b.Up()
	fork("after", one.CellID)
	b.Run("before", "", `store("own", true)`)
	for name, want := range map[string]string{session: "[2,true,null]", "before": "[1,null,true]", "after": "[1,null,null]"} {
		s.completes(b.Run(name, "", `return [load("k"), load("yielded"), load("own")]`), want)
	}
	s.failedInTheMiddle(wait(b, running.CellID), local)
}

func TestAnApprovalPendingAcrossARestartResumesOnce(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{Config: "policy { ask = [\"bash(echo *)\"] }\nhand \"near\" { reach = [\"far\"] }"})
	near, far := b.Join("near", rig.HandOptions{}), b.Join("far", rig.HandOptions{})
	result := s.start(b, "near", `for (const hand of ["near", "far"]) await tools.bash({hand, command: "echo once >>log"}); text("both")`)
	var id string
	for _, h := range []*rig.Hand{near, far} {
		if len(result.Approvals) != 1 || result.Approvals[0].Hand != h.Name || result.Approvals[0].ID == id {
			t.Fatalf("want a new question about %s:\n%s", h.Name, result.Text())
		}
		id = result.Approvals[0].ID
		b.Kill()
		b.Up()
		s.holds(h, "log", "")
		_, err := api.Decide.Call(t.Context(), b.Admin, api.DecideRequest{ID: id, Approve: true})
		must(t, err)
		result = wait(b, result.CellID)
		s.holds(h, "log", "once\n")
	}
	s.completes(result, "both")
	if again := s.start(b, "near", `await tools.bash({command: "echo again"})`); again.CellID == result.CellID || again.Approvals[0].ID == id {
		t.Errorf("an id was used again:\n%s", again.Text())
	}
}

func TestAnOwnerThatWasPausedPastItsLeaseCannotChangeAFile(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{Config: shared})
	old := b.Join("a", rig.HandOptions{})
	s.completes(b.Run(session, "a", `await tools.write({path: "f", content: "first"}); text("owned")`), "owned")
	b.Join("b", rig.HandOptions{Root: old.Root})
	holder := s.attend(b, "a", `await gate("hold")`)
	s.await(old, "at-hold")
	stale := s.attend(b, "a", `await tools.write({path: "f", content: "stale"})`)
	s.Until("the edit to wait for its hold", func() bool {
		holds, err := api.Holds.Call(t.Context(), b.Admin, api.Name{Name: "a"})
		return err == nil && len(holds.Waiting) == 1
	})

	old.Pause()
	s.Until("b to own the workspace", func() bool { return b.Await("b", "ready").Owner })
	s.completes(b.Run(session, "b", `await tools.write({path: "f", content: "fresh"}); text("taken over")`), "taken over")
	s.open(old, "hold")
	old.Resume()
	<-holder
	s.says((<-stale).Result, codemode.Failed, "no longer owns the workspace, and nothing was changed")
	s.holds(old, "f", "fresh")
	s.completes(b.Run(session, "a", `await tools.edit({path: "f", old_string: "fresh", new_string: "sent on"}); return tools.read({path: "f"})`), "sent on")
}

const shared = "hand \"a\" { workspace = \"w\" }\nhand \"b\" { workspace = \"w\" }"

func TestEditsGoOnAfterACommandDeletesTheOwnersRecord(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{Config: shared})
	b.Join("b", rig.HandOptions{Root: b.Join("a", rig.HandOptions{}).Root})
	for _, hand := range []string{"a", "b"} {
		s.completes(b.Run(session, hand, `await tools.bash({command: "rm -r .manyhands-edits"});
			await tools.write({path: "f", content: "`+hand+`"}); return tools.read({path: "f"})`), hand)
	}
}

func TestAnEditDoesNotGoToAnOwnerWithOtherFiles(t *testing.T) {
	s := newScene(t)
	b := s.Brain(rig.BrainOptions{Config: shared})
	owner := b.Join("a", rig.HandOptions{})
	s.completes(b.Run(session, "a", `await tools.write({path: "f", content: "of a"}); text("owned")`), "owned")
	b.Join("b", rig.HandOptions{})
	own, sent := s.attend(b, "b", `await tools.write({path: "f", content: "of b"})`), s.attend(b, "local", `await tools.write({hand: "b", path: "f", content: "of b"})`)
	for _, r := range []reply{<-own, <-sent} {
		s.says(r.Result, codemode.Failed, "hand b has not seen the files of hand a", "on b: not started")
	}
	s.holds(owner, "f", "of a")
}

func TestAnyBrainServesAnySessionAndTakesOverFromAnother(t *testing.T) {
	s := newScene(t)
	cluster := s.Cluster(3)
	a, b := s.Brain(rig.BrainOptions{Name: "a", Cluster: cluster}), s.Brain(rig.BrainOptions{Name: "b", Cluster: cluster})
	h := a.Join("h", rig.HandOptions{})
	b.Await("h", "ready")
	a.Run(session, "h", `store("k", "from a")`)
	s.completes(b.Run(session, "h", `return load("k")`), "from a")

	doomed := s.start(a, "h", `yield_control(); await gate("never")`)
	s.says(b.Invoke(session, "wait", rig.Args{"cell_id": doomed.CellID, "terminate": true}), codemode.Terminated)
	doomed = s.start(a, "h", `yield_control(); await gate("never")`)
	_, err := api.CloseSession.Call(t.Context(), b.Admin, api.SessionRequest{Session: session})
	must(t, err)
	s.says(wait(a, doomed.CellID), codemode.Terminated)
	must(t, os.RemoveAll(filepath.Join(h.Root, "log")))

	cell := s.start(a, "h", `yield_control(); await gate("1"); text("relayed"); yield_control(); await gate("2"); text("adopted"); await gate("3"); text("last")`).CellID
	s.open(h, "1")
	s.says(wait(b, cell), codemode.Running, "relayed")
	s.await(h, "at-2")
	a.Pause()
	s.open(h, "2")
	s.await(h, "at-3") // it needs a brain, and nobody has asked b
	a.Resume()
	s.open(h, "3")
	s.completes(wait(a, cell), "adopted", "last")
	a.Kill()
	s.completes(wait(b, cell), "adopted", "last")
	s.holds(h, "log", "1\n2\n3\n")
}
