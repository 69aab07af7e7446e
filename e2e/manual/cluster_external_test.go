//go:build external && linux

package manual

import (
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

func TestAnOperatorsOwnCluster(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		page, m := read(t, repo+"/docs/bus.md"), newTerminal(t, r, "operator")
		step := steps(t, page, 3)
		accounts, node, hand := step[0], step[1], strings.Split(strings.TrimSpace(step[2]), "\n")
		m.env = append(m.env, "HOME="+r.Dir("home"), "XDG_DATA_HOME=")
		write(t, m.dir, "hosts", "127.0.0.1 localhost\n127.0.1.1 n1.example\n127.0.1.2 n2.example\n127.0.1.3 n3.example\n")
		nodes := []string{"n1.example", "n2.example", "n3.example"}
		m.makeCertificate("node", nodes...)
		m.run("mount --bind hosts /etc/hosts", "cp node.pem ca.pem", accounts)

		for _, name := range nodes {
			n := newTerminal(t, r, name)
			write(t, n.dir, "nats.conf", blocks(page, "text")[0])
			m.run("cp accounts.conf *.pem node.key " + n.dir)
			n.start(name, strings.Replace(node, nodes[0], name, 1))
		}
		write(t, m.dir, "topology.hcl", blocks(page, "hcl")[0])
		m.start("brain", "brain serve --config topology.hcl")
		m.await("curl -f http://127.0.0.1:7400/healthz", "ok")

		invite := m.run(inline(t, page, "brain invite build-1"))
		m.run(hand[:len(hand)-1]...)
		builder := newTerminal(t, r, "build-1")
		m.run("cp build-1.creds ca.pem " + builder.dir)
		builder.start("hand", strings.Replace(hand[len(hand)-1], "TOKEN", invite, 1))
		m.await("brain hands", `build-1 +ready`)
		matches(t, m.run(`brain run --hand build-1 -e 'text((await tools.bash({command: "pwd"})).stdout)'`), "^"+builder.dir+"$")
	})
}
