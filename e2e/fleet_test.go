package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/api"
)

func roster(t *testing.T, b *rig.Brain) map[string]codemode.HandInfo {
	list, err := api.Hands.Call(t.Context(), b.Admin, api.None{})
	if err != nil {
		t.Error(err)
	}
	hands := map[string]codemode.HandInfo{}
	for _, h := range list.Items {
		hands[h.Name] = h
	}
	return hands
}

func TestAnEditWaitsForACommandOnAnotherHandUntilItsCellYields(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `
		hand "a" { workspace = "shared" }
		hand "b" { workspace = "shared" }`})
	// One folder stands for a network file system. The hand that joins first owns it.
	root := r.Dir("shared")
	b.Join("a", rig.HandOptions{Root: root})
	r.Until("an owner", func() bool { return roster(t, b)["a"].Owner })
	b.Join("b", rig.HandOptions{Root: root})

	for runner, editor := range map[string]string{"a": "b", "b": "a"} {
		dir := r.Dir("shared", runner)
		command := inBackground(t, b, runner, fmt.Sprintf(`
			const until = file => tools.bash({cwd: %q, parallel: true, command: "touch awaits-" + file + "; until [ -e " + file + " ]; do sleep 0.02; done"});
			const long = until("end");
			await until("yield");
			yield_control();
			text((await long).exit_code)`, runner))
		awaitFile(t, r, dir, "awaits-end")
		awaitFile(t, r, dir, "awaits-yield")

		edit := inBackground(t, b, editor, fmt.Sprintf(`text(await tools.write({path: "%s/edited", content: "new"}))`, runner))
		r.Until("the edit to queue", func() bool {
			lock, err := api.Holds.Call(t.Context(), b.Admin, api.Name{Name: "a"})
			return err == nil && len(lock.Held) == 2 && len(lock.Waiting) == 1
		})
		holds(t, dir, "edited", absent)

		write(t, dir, "yield", "")
		yielded := command()
		says(t, yielded, codemode.Running, "bash")
		printed(t, edit(), `{"bytes":3}`)
		holds(t, dir, "edited", "new")
		write(t, dir, "end", "")
		printed(t, wait(b, yielded), "0")
	}
}

func TestACellOnAJoinedHandReachesOnlyItsList(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `
		hand "edge" { reach = ["peer"] }
		hand "peer" { reach = ["vault"] }`})
	edge, peer := b.Join("edge", rig.HandOptions{}), b.Join("peer", rig.HandOptions{})
	vault := b.Join("vault", rig.HandOptions{Labels: map[string]string{"env": "prod"}})
	write(t, edge.Root, "mine", "edge's")
	for _, root := range []string{vault.Root, b.Root} {
		write(t, root, "secret", "hunter2")
	}

	// The session has already chosen a hand for the label, from a cell that may.
	printed(t, b.Run("s", "", `text(await tools.read({hand: "env=prod", path: "secret"}))`), "hunter2")
	printed(t, b.Run("s", "edge", `
		text((await tools.hands()).map(h => h.name));
		text(await tools.hands({match: "env=prod"}));
		text(await tools.copy({from: {path: "mine"}, to: {hand: "peer", path: "got"}}))`), `["edge","peer"]`+"\n[]\n"+`{"files":1,"bytes":6}`)

	for _, hand := range []string{"vault", "env=prod", "local"} {
		for _, call := range []string{
			`tools.read({hand, path: "secret"})`,
			`tools.grep({hand, pattern: "hunter"})`,
			`tools.write({hand, path: "made", content: ""})`,
			`tools.bash({hand, command: "touch made"})`,
			`tools.bash({hand, command: "touch made", background: true})`,
			`runOn(hand, async () => tools.read({path: "secret"}))`,
			`tools.copy({from: {hand, path: "secret"}, to: {path: "made"}})`,
			`tools.copy({from: {hand, path: "secret"}, to: {hand: "peer", path: "made"}})`,
			`tools.copy({from: {hand, path: "secret"}, to: {hand, path: "made"}})`,
			`tools.copy({from: {path: "mine"}, to: {hand, path: "made"}})`,
			`runOn("peer", async hand => tools.read({hand, path: "secret"}), hand)`,
			`runOn("peer", async hand => runOn(hand, async () => tools.read({path: "secret"})), hand)`,
		} {
			result := b.Run("s", "edge", fmt.Sprintf("const hand = %q; text(await %s)", hand, call))
			if result.Success || !strings.Contains(result.Error, "reach") {
				t.Errorf("%s with the hand %s gave:\n%s", call, hand, result.Text())
			}
		}
	}
	for _, root := range []string{edge.Root, peer.Root, vault.Root, b.Root} {
		holds(t, root, "made", absent)
	}
	printed(t, b.Run("s", "vault", `text((await tools.hands()).map(h => h.name))`), `["vault"]`)
}

func TestA60MiBResultCrossesTheBusAndNoHandGoesOffline(t *testing.T) {
	r := rig.New(t) // alone, since other tests' load could silence a hand
	b := r.Brain(rig.BrainOptions{})
	far := b.Join("far", rig.HandOptions{})
	b.Join("idle", rig.HandOptions{})
	noise := make([]byte, 30<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	content := hex.AppendEncode(nil, noise)
	write(t, far.Root, "big", string(content))

	ended, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		for {
			for name, h := range roster(t, b) {
				if h.State != "ready" {
					t.Errorf("%s is %s", name, h.State)
					return
				}
			}
			select {
			case <-ended:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	result := b.Run("", "", `text(await tools.write({path: "big", content: await tools.read({hand: "far", path: "big"})}))`)
	close(ended)
	<-watched
	printed(t, result, `{"bytes":62914560}`)
	if got := []byte(read(t, b.Root, "big")); !bytes.Equal(got, content) {
		t.Errorf("the result has the digest %x, want %x", sha256.Sum256(got), sha256.Sum256(content))
	}
}

func TestASilentHandIsOfflineWithinFiveSecondsAndStartsNothing(t *testing.T) {
	r := rig.New(t) // alone, since load could make the brain late
	b := r.Brain(rig.BrainOptions{})
	h := b.Join("h", rig.HandOptions{})
	h.Pause()
	// Only an answer to a question that was asked too late counts, so a slow test cannot fail.
	deadline := time.Now().Add(5 * time.Second)
	r.Until("the hand to be offline", func() bool {
		late, state := time.Now().After(deadline), roster(t, b)["h"].State
		if late && state != "offline" {
			t.Fatalf("after 5 s of silence the hand is %s", state)
		}
		return state == "offline"
	})
	says(t, b.Run("", "", `await tools.write({hand: "h", path: "made", content: ""})`), codemode.Failed, "h is offline", "not started")
	h.Resume()
	b.Await("h", "ready")
	printed(t, b.Run("", "h", `text(await tools.find({glob: "*"}))`), "[]")
}

func TestDefaultHandIsARemoteExecutor(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `
		brain { default_hand = "executor" }
		hand "executor" {}`})
	const cell = `await tools.write({path: "made", content: ""}); text((await tools.bash({command: "true"})).hand)`
	says(t, b.Run("", "", cell), codemode.Failed, "executor is offline")
	executor := b.Join("executor", rig.HandOptions{})
	printed(t, b.Run("", "", cell), "executor")
	holds(t, executor.Root, "made", "")

	says(t, b.Run("", "local", cell), codemode.Failed, "local")
	says(t, b.Run("", "", `await tools.write({hand: "local", path: "made", content: ""})`), codemode.Failed, "not started")
	holds(t, b.Root, "made", absent)
	if hands := roster(t, b); len(hands) != 1 {
		t.Errorf("the hands are %v", hands)
	}
}

func TestACallersCheckoutIsAPrivateHandThatReachesTheFleet(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `hand "build" { reach = ["*"] }`})
	build := b.Join("build", rig.HandOptions{})
	ann, bob := r.Dir("ann"), b.As(b.Token("bob", false))
	write(t, ann, "whose", "ann's")
	write(t, b.Root, "whose", "the brain's")
	r.Env = append(r.Env, "BRAIN_TOKEN="+b.Token("ann", false))
	run := r.Process("ann", "brain", "run", "--brain", b.URL, "--root", ann, "-e", `
		await tools.copy({from: {path: "whose"}, to: {hand: "build", path: "sent"}});
		await tools.copy({from: {hand: "build", path: "sent"}, to: {hand: "local", path: "back"}});
		await tools.bash({command: "until [ -e end ]; do sleep 0.02; done"})`)
	run.Start()
	awaitFile(t, r, ann, "back")

	for _, hand := range []string{"local", "build"} {
		result, err := rig.Invoke(t.Context(), bob, "", "exec", rig.Args{"hand": hand, "yield_time_ms": 600_000, "code": `
			text((await tools.hands()).map(h => h.name)); text(await tools.read({hand: "local", path: "whose"}))`})
		must(t, err)
		printed(t, result, `["build","local"]`+"\nthe brain's")
	}
	write(t, ann, "end", "")
	if code := run.Wait(); code != 0 {
		t.Errorf("brain run ended with %d", code)
	}
	holds(t, build.Root, "sent", "ann's")
	holds(t, ann, "back", "ann's")
}

func TestAReusableInviteGivesEphemeralHandsTheirOwnNames(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{})
	token := brain(t, r, "invite", "ci", "--reusable", "--ephemeral", "--labels", "role=ci", "--state", b.State)
	join := func(name string) *rig.Process {
		p := r.Process(name, "hand", "join", token, "--root", r.Dir(name))
		p.Start()
		return p
	}
	first := join("first")
	join("second")
	r.Until("both to be ready", func() bool {
		return strings.HasSuffix(b.Run("", "", `text((await tools.hands({match: "role=ci"})).map(h => h.name.slice(0, 3) + h.state))`).Text(), `["ci-ready","ci-ready"]`)
	})
	first.Stop()
	r.Until("the first to be forgotten", func() bool { return len(roster(t, b)) == 2 })

	brain(t, r, "revoke", "ci", "--state", b.State)
	if late := join("late"); late.Wait() != 2 {
		t.Error("a cancelled invite was not refused for good")
	}
	printed(t, b.Run("", "role=ci", `text((await tools.bash({command: "basename $PWD"})).stdout)`), "second")
}
