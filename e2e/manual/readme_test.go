package manual

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/natstest"
)

// TestTheREADME runs its commands in order. The programs are built already, and the addresses are on loopback.
func TestTheREADME(t *testing.T) {
	r := rig.New(t)
	home, bus := r.Dir("home"), natstest.FreeAddress()
	r.Env = append(r.Env, "HOME="+home, "CLAUDE_CONFIG_DIR=", "PATH="+r.Bin+":/usr/bin:/bin")
	local := strings.NewReplacer("go run ./cmd/brain", "brain", "0.0.0.0:7422", bus, "brain.example:7422", bus+" --listen 127.0.0.1:0")
	printed := map[string]string{}
	for _, line := range commands(local.Replace(read(t, repo+"/README.md"))) {
		words := strings.Fields(line)
		if words[0] == "go" { // the test command itself, and the build that the rig has done
			continue
		}
		if words[1] == "serve" {
			p := r.Process("brain", "brain", words[1:]...)
			p.Start()
			r.Until("the brain", func() bool { return strings.Contains(p.Log(), "ready url=") })
			continue
		}
		cmd := r.Command("/bin/sh", "-c", line)
		if strings.Contains(line, "examples/") {
			cmd.Dir = repo
		}
		out, err := cmd.CombinedOutput()
		if printed[words[1]] += string(out); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		if words[1] == "invite" {
			pasted := strings.Fields(regexp.MustCompile(`hand join .*`).FindString(string(out)))
			r.Process("hand", "hand", append(pasted[1:], "--root", r.Dir("other machine"))...).Start()
			r.Until("the hand", func() bool {
				hands, _ := r.Command("brain", "hands").Output() // it is asked again
				return regexp.MustCompile(`build-1 +ready`).Match(hands)
			})
		}
	}
	matches(t, printed["run"], `(?s)docs +\d+ files.*local +\d+ files.*sandbox +\d+ files.*(Linux|Darwin)`)
	matches(t, read(t, filepath.Join(home, ".claude.json")), `"mcp"`)
	matches(t, printed["console"], `http://127\.0\.0\.1:\d+/`)
}
