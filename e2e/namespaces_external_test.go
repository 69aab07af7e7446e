//go:build external && linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

func ip(t *testing.T, format string, args ...any) {
	t.Helper()
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format, args...) + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("ip, from iproute2: %v\n%s", err, out)
	}
}

// machine is a network namespace with a home, a temporary folder and a folder to work in.
type machine struct {
	r         *rig.Rig
	name, dir string
}

func newMachine(t *testing.T, r *rig.Rig, name string) machine {
	ip(t, "netns add %s\nnetns exec %[1]s ip link set lo up", name)
	return machine{r, name, r.Dir(name, "work")}
}

// typed returns the arguments of env that run a command as someone at the machine would.
func (m machine) typed(command string) []string {
	return []string{
		"-i", "-C", m.dir, "HOME=" + m.r.Dir(m.name, "home"), "TMPDIR=" + m.r.Dir(m.name, "tmp"), "PATH=" + m.r.Bin + ":" + os.Getenv("PATH"),
		"ip", "netns", "exec", m.name, "sh", "-c", "exec " + command,
	}
}

func (m machine) start(command string) {
	p := m.r.Process(m.name, "/usr/bin/env", m.typed(command)...)
	p.Start()
	m.r.Until(m.name+" to be ready", func() bool { return strings.Contains(p.Log(), "ready") || !p.Running() })
}

func (m machine) run(t *testing.T, command string) string {
	t.Helper()
	return output(t, m.r.Command("/usr/bin/env", m.typed(command)...))
}

func TestTheGuidesFirstFleetWorksAcrossNetworkNamespaces(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		commands := guide(t, "sh")
		serve, invites, join, check, run := commands[0], commands[1], commands[2], commands[3], commands[4]
		hub := newMachine(t, r, "brain")
		ip(t, "netns exec brain ip address add 10.0.0.1/32 dev lo")
		hub.start(serve)

		// Each hand has a wire to the brain, and no route to another hand.
		roots := map[string]string{}
		for invite := range strings.Lines(invites) {
			m := newMachine(t, r, strings.Fields(invite)[2])
			roots[m.name] = m.dir
			ip(t, `link add name %s netns brain type veth peer name eth0 netns %[1]s
				netns exec brain ip address add 10.0.%d.1/24 dev %[1]s
				netns exec brain ip link set dev %[1]s up
				netns exec %[1]s ip address add 10.0.%[2]d.2/24 dev eth0
				netns exec %[1]s ip link set dev eth0 up
				netns exec %[1]s ip route add 10.0.0.1 via 10.0.%[2]d.1`, m.name, len(roots))
			m.start(strings.Replace(join, "TOKEN", hub.run(t, invite), 1))
		}
		r.Until("the brain to list all as ready", func() bool { return strings.Count(hub.run(t, check), " ready ") == 1+len(roots) })

		checkout(t, r, roots["laptop"])
		write(t, hub.dir, "job.js", guide(t, "ts")[0])
		if got := hub.run(t, run); got != jobPrints {
			t.Errorf("the job printed\n%s", got)
		}
		checkJob(t, roots["laptop"], roots["build-1"], roots["build-2"])
	})
}
