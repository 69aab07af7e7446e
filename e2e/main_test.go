// Package e2e tests brain and hand as users run them: as processes, with real clients.
package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/mcpmock"
)

const absent = "(absent)"

func TestMain(m *testing.M) {
	mcpmock.Main()
	rig.Main(m)
}

func parallel(t *testing.T) *rig.Rig {
	t.Parallel()
	return rig.New(t)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return absent
	}
	must(t, err)
	return string(data)
}

func holds(t *testing.T, dir, name, want string) {
	t.Helper()
	if got := read(t, dir, name); got != want {
		t.Errorf("%s holds %q, want %q", filepath.Join(dir, name), got, want)
	}
}

func awaitFile(t *testing.T, r *rig.Rig, dir, name string) {
	t.Helper()
	r.Until(name, func() bool { return read(t, dir, name) != absent })
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func says(t *testing.T, result codemode.Result, status codemode.Status, parts ...string) {
	t.Helper()
	if result.Status != status {
		t.Fatalf("the cell is %s, want %s:\n%s", result.Status, status, result.Text())
	}
	contains(t, result.Text(), parts...)
}

// printed checks that a cell completed, and all that it printed.
func printed(t *testing.T, result codemode.Result, want string) {
	t.Helper()
	says(t, result, codemode.Completed)
	if _, got, _ := strings.Cut(result.Text(), "Output:\n"); strings.TrimSpace(got) != want {
		t.Fatalf("the cell printed\n%s\nwant\n%s", got, want)
	}
}

// start runs a cell until it first yields. Time alone does not make it yield.
func start(b *rig.Brain, hand, code string) codemode.Result {
	return b.Invoke("", "exec", rig.Args{"code": code, "hand": hand, "yield_time_ms": 600_000})
}

func wait(b *rig.Brain, cell codemode.Result) codemode.Result {
	return b.Invoke(cell.Session, "wait", rig.Args{"cell_id": cell.CellID, "yield_time_ms": 600_000})
}

// output runs a command that must succeed, and returns its stdout.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func brain(t *testing.T, r *rig.Rig, args ...string) string {
	t.Helper()
	return output(t, r.Command("brain", args...))
}

// inBackground runs a cell until it first yields, and gives a function that waits for that.
func inBackground(t *testing.T, b *rig.Brain, hand, code string) func() codemode.Result {
	var result codemode.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = rig.Invoke(t.Context(), b.Admin, "", "exec", rig.Args{"code": code, "hand": hand, "yield_time_ms": rig.Patience.Milliseconds()})
		done <- err
	}()
	return func() codemode.Result {
		must(t, <-done)
		return result
	}
}
