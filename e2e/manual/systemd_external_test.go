//go:build external && linux

package manual

import (
	"fmt"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// boot starts systemd in a container that has this machine's /usr, the programs in /usr/local/bin, and no network.
// It returns root's terminal there, in a copy of deploy.
func boot(t *testing.T, r *rig.Rig) terminal {
	m := newTerminal(t, r, "deploy")
	m.makeCertificate("brain", "brain.example")
	write(t, m.dir, "hosts", "127.0.0.1 localhost brain.example\n")
	m.run("cp "+clone(t)+"/deploy/* .", "install -D -t bin "+r.Bin+"/brain "+r.Bin+"/hand", "systemd-id128 new >machine-id", "chmod a+rX bin hosts machine-id")
	container := m.start("container", "SYSTEMD_NSPAWN_LOCK=0 systemd-nspawn --boot --directory / --volatile=yes --machine manual "+
		"--private-network --register=no --keep-unit --console=pipe --bind $PWD:/deploy --bind-ro $PWD/bin:/usr/local/bin "+
		"--bind-ro $PWD/hosts:/etc/hosts --bind-ro $PWD/machine-id:/etc/machine-id --bind-ro /etc/pam.d --bind-ro /etc/security "+
		"--system-call-filter 'landlock_create_ruleset landlock_add_rule landlock_restrict_self' systemd.unit=basic.target")
	child := fmt.Sprintf("$(cat /proc/%[1]d/task/%[1]d/children)", container.PID())
	m.await("nsenter --all --target "+child+" systemctl is-active basic.target", "^active")
	m.through = []string{"-i", "PATH=/usr/bin", "nsenter", "--all", "--target", m.run("echo " + child)}
	m.dir, m.env = "/deploy", []string{"HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"}
	m.run("mkdir -p /etc/systemd/system") // its /etc starts empty
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.run("journalctl -n 40"))
		}
	})
	return m
}

func TestDeployingWithSystemd(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		_, page := fleetGuide(t)
		m, step := boot(t, r), steps(t, page, 5)
		copyCheckout, installBrain, startBrain, installHand, startHand := step[0], step[1], step[2], step[3], step[4]

		m.run(installBrain, `sed -i -E '/^(mcp|hand "(build-2|web-1)")/,/^}/d' /etc/manyhands/topology.hcl`)
		m.env = append(m.env, "BRAIN_CA=/deploy/brain.pem", "BRAIN_TOKEN="+m.run(startBrain))
		invite := m.run(inline(t, page, "brain invite build-1"))
		m.run(installHand, "sed -i 's/^HAND_TOKEN=/&"+invite+"/' /etc/manyhands/hand.env", startHand)
		m.await("brain hands --brain https://brain.example:7400", `build-1 +ready`)
		matches(t, m.run(inline(t, page, "brain check --brain")), `ok +shell on build-1`)

		m.run("mkdir /checkout", "cd /checkout", "echo source >main", copyCheckout)
		matches(t, m.run("cat /var/lib/manyhands-hand/work/app/main"), "^source$")
		m.run(inline(t, page, "systemctl restart"))
		m.await("brain hands --brain https://brain.example:7400", `build-1 +ready`)
		matches(t, m.run(inline(t, page, "journalctl")), `(?s)ready url=.*ready url=`)

		// The brain's user cannot enter this folder, and needs nothing in it.
		m.run("systemctl stop manyhands-brain")
		matches(t, m.run("runuser -u manyhands-brain -- brain token list --state /var/lib/manyhands-brain/state"), `\nops +true`)
		matches(t, m.run("echo mistake >>/etc/manyhands/topology.hcl", "systemctl start manyhands-brain 2>&1 || echo refused"), "refused$")
	})
}
