//go:build external && linux

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// A terminal runs command lines as a reader would type them.
type terminal struct {
	*rig.Rig
	t       *testing.T
	dir     string
	through []string // a command that leads to the terminal's machine
	env     []string
}

func newTerminal(t *testing.T, r *rig.Rig, folder string) terminal {
	return terminal{Rig: r, t: t, dir: r.Dir(folder), env: []string{"PATH=" + r.Bin + ":" + os.Getenv("PATH")}}
}

func (m terminal) args(line string) []string {
	return slices.Concat(m.through, []string{"env", "-C", m.dir}, m.env, []string{"sh", "-ec", line})
}

func (m terminal) command(line string) *exec.Cmd { return m.Command("/usr/bin/env", m.args(line)...) }

// run returns what the lines wrote to stdout.
func (m terminal) run(lines ...string) string {
	m.t.Helper()
	var complaints strings.Builder
	cmd := m.command(strings.Join(lines, "\n"))
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s%s", strings.Join(lines, "\n"), err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// start leaves a line running until the test ends.
func (m terminal) start(name, line string) *rig.Process {
	p := m.Process(name, "/usr/bin/env", m.args("exec env "+line)...)
	p.Start()
	return p
}

// await types a line until what it prints matches.
func (m terminal) await(line, pattern string) {
	m.t.Helper()
	m.Until("`"+line+"` to print "+pattern, func() bool {
		out, _ := m.command(line).Output() // it is typed again
		return regexp.MustCompile(pattern).Match(out)
	})
}

// makeCertificate writes NAME.pem, which is its own authority, and NAME.key.
func (m terminal) makeCertificate(name string, hosts ...string) {
	m.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test" +
		" -out " + name + ".pem -keyout " + name + ".key -addext subjectAltName=DNS:" + strings.Join(hosts, ",DNS:"))
}

// inline returns the one piece of code in a page's prose that starts with some text.
func inline(t *testing.T, page, start string) string {
	t.Helper()
	found := regexp.MustCompile("`("+regexp.QuoteMeta(start)+"[^`]*)`").FindAllStringSubmatch(page, -1)
	if len(found) != 1 {
		t.Fatalf("the code that starts with %q is %q", start, found)
	}
	return found[0][1]
}

// steps returns a page's sh blocks, which a test then has a use for each of.
func steps(t *testing.T, page string, count int) []string {
	t.Helper()
	found := blocks(page, "sh")
	if len(found) != count {
		t.Fatalf("the page has %d blocks of commands, and the test knows %d", len(found), count)
	}
	return found
}

func clone(t *testing.T) string {
	dir, err := filepath.Abs(repo)
	must(t, err)
	return dir
}
