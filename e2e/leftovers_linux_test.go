package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/mcpmock"
)

// busyCell leaves running an upstream server, a job, a command with children that try to get away, and a worker in a loop.
const busyCell = `
	await tools.mcp__wrapped__count();
	await tools.bash({command: "exec sleep 601", background: true});
	tools.bash({parallel: true, command: "(setsid sleep 602 &); trap '' TERM HUP; sleep 603 & touch started; wait"});
	await tools.bash({parallel: true, command: "until [ -e started ]; do sleep 0.02; done"});
	for (;;);`

// wrappedServer declares a mock under a shell that would outlive it.
func wrappedServer(t *testing.T, more string) string {
	command, err := json.Marshal(append([]string{"sh", "-c", `"$@"; sleep 604`, "wrapper"}, mcpmock.Command(0)...))
	must(t, err)
	return fmt.Sprintf("mcp \"wrapped\" {\n command = %s\n %s\n}\n", command, more)
}

func descendants(live []rig.Listed, pid int) (all []rig.Listed) {
	for _, l := range live {
		if l.Parent == pid {
			all = append(append(all, l), descendants(live, l.PID)...)
		}
	}
	return all
}

// leavesNothing waits for busyCell to be busy under a process, calls end, and waits for all that it started to go.
func leavesNothing(t *testing.T, r *rig.Rig, pid int, end func()) {
	var left []rig.Listed
	defer func() {
		if t.Failed() {
			t.Logf("the processes are %+v", left)
		}
	}()
	runs := func(command string) bool {
		return slices.ContainsFunc(left, func(l rig.Listed) bool { return strings.HasPrefix(l.Command, command) })
	}
	r.Until("the cell's processes to start", func() bool {
		left = descendants(rig.Live(), pid)
		return runs("sleep 601") && runs("sleep 602") && runs("sleep 603") && strings.Contains(fmt.Sprint(left), "wrapper")
	})
	end()
	r.Until("every process to end", func() bool {
		live := rig.Live()
		left = slices.DeleteFunc(left, func(l rig.Listed) bool { return !slices.ContainsFunc(live, l.Same) })
		return len(left) == 0
	})
}

func standalone(t *testing.T, r *rig.Rig, command string) []string {
	write(t, r.Dir("config"), "topology.hcl", wrappedServer(t, ""))
	return []string{command, "--root", r.Dir("root"), "--config", r.Dir("config") + "/topology.hcl"}
}

// busyMCP starts `brain mcp`, and sends it busyCell.
func busyMCP(t *testing.T, r *rig.Rig) (*exec.Cmd, io.Closer) {
	cmd := r.Command("brain", standalone(t, r, "mcp")...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, err = fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"exec","arguments":{"code":%q}}}
`, busyCell)
	must(t, err)
	return cmd, stdin
}

func TestKillingBrainRunLeavesNoProcess(t *testing.T) {
	r := parallel(t)
	run := r.Process("run", "brain", append(standalone(t, r, "run"), "-e", busyCell)...)
	run.Start()
	leavesNothing(t, r, run.PID(), run.Kill)
}

func TestKillingBrainMCPLeavesNoProcess(t *testing.T) {
	r := parallel(t)
	cmd, _ := busyMCP(t, r)
	leavesNothing(t, r, cmd.Process.Pid, func() { must(t, cmd.Process.Kill()) })
}

func TestClosingBrainMCPsStdinLeavesNoProcess(t *testing.T) {
	r := parallel(t)
	cmd, stdin := busyMCP(t, r)
	leavesNothing(t, r, cmd.Process.Pid, func() { must(t, stdin.Close()) })
	must(t, cmd.Wait())
}

func TestKillingAHandLeavesNoProcess(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `hand "h" {}` + "\n" + wrappedServer(t, `hand = "h"`)})
	h := b.Join("h", rig.HandOptions{})
	b.Invoke("", "exec", rig.Args{"code": busyCell, "hand": "h", "yield_time_ms": 1})
	leavesNothing(t, r, h.PID(), h.Kill)
}
