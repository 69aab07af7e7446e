//go:build external && linux

package manual

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// guides are the pages whose commands need some setting up, and have a test to themselves.
var guides = []string{"README.md", "bus.md", "fleet.md", "install.md", "library.md"}

// forContributors matches the commands that are typed in a clone.
var forContributors = regexp.MustCompile(`^(go|node) `)

func otherCommands(t *testing.T, contributors bool) (lines []string) {
	for _, page := range pages(t) {
		if !slices.Contains(guides, filepath.Base(page)) {
			lines = append(lines, commands(read(t, page))...)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return forContributors.MatchString(line) != contributors })
}

func TestTheCommandsForARunningBrain(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		m := newTerminal(t, r, "project")
		write(t, m.dir, "NOTES.md", "")
		m.start("brain", "brain serve")
		m.await("curl -f http://127.0.0.1:7400/healthz", "ok")
		m.env = append(m.env, "BRAIN_TOKEN="+m.run("brain token create reader"))

		printed := m.run(otherCommands(t, false)...)
		for _, want := range []string{`\["NOTES.md"\]`, `{"result":.*"text":"2".*"status":"completed"`, `http://127\.0\.0\.1:7400/\S+`, `(?m)^draft `} {
			matches(t, printed, want)
		}
		if left := m.run("brain sessions"); strings.Contains(left, "draft") || !strings.Contains(left, "notes") {
			t.Errorf("the sessions left are\n%s", left)
		}
	})
}

func TestAnotherModuleUsesTheLibrary(t *testing.T) {
	t.Parallel()
	m := newTerminal(t, rig.New(t), "module")
	write(t, m.dir, "main.go", read(t, repo+"/examples/walkthrough/main.go"))
	m.run("go mod init example.com/walkthrough", strings.Replace(steps(t, read(t, repo+"/docs/library.md"), 1)[0], "PATH/TO/CLONE", clone(t), 1))
	matches(t, m.run("go run ."), `(?s)Script completed.*Script completed`)
}
