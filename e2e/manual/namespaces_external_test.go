//go:build external && linux

package manual

import (
	"fmt"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// newMachine returns a terminal in a new network namespace, with a home and a temporary folder of its own.
func newMachine(t *testing.T, r *rig.Rig, name string) terminal {
	m := newTerminal(t, r, name+"/work")
	m.run("ip netns add "+name, "ip -n "+name+" link set lo up")
	m.through = []string{"ip", "netns", "exec", name}
	m.env = append([]string{"-i", "HOME=" + r.Dir(name, "home"), "TMPDIR=" + r.Dir(name, "tmp")}, m.env...)
	return m
}

func TestTheGuidesFirstFleetWorksAcrossNetworkNamespaces(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		page, _ := fleetGuide(t)
		step := steps(t, page, 5)
		serve, invites, join, check, run := step[0], step[1], step[2], step[3], step[4]
		hub := newMachine(t, r, "brain")
		hub.run("ip address add 10.0.0.1/32 dev lo")
		brain := hub.start("brain", serve)
		r.Until("the brain", func() bool { return strings.Contains(brain.Log(), "ready url=") })

		// Each hand has a wire to the brain, and no route to another hand.
		roots := map[string]string{}
		for invite := range strings.Lines(invites) {
			name := strings.Fields(invite)[2]
			m, subnet := newMachine(t, r, name), fmt.Sprint("10.0.", len(roots)+1)
			roots[name] = m.dir
			hub.run("ip link add name "+name+" type veth peer name eth0 netns "+name, "ip address add "+subnet+".1/24 dev "+name, "ip link set dev "+name+" up")
			m.run("ip address add "+subnet+".2/24 dev eth0", "ip link set dev eth0 up", "ip route add 10.0.0.1 via "+subnet+".1")
			m.start(name, strings.Replace(join, "TOKEN", hub.run(invite), 1))
		}
		r.Until("the brain to list all as ready", func() bool { return strings.Count(hub.run(check), " ready ") == 1+len(roots) })

		checkout(t, r, roots["laptop"])
		write(t, hub.dir, "job.js", blocks(page, "ts")[0])
		checkJob(t, hub.run(run), roots["laptop"], roots["build-1"], roots["build-2"])
	})
}
