//go:build external && long && linux

package manual

import (
	"os"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

const aJob = ` run -e 'await tools.write({path: "f", content: "installed"}); text((await tools.bash({command: "cat f"})).stdout)'`

func TestEachWayToInstall(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		page, m := read(t, repo+"/docs/install.md"), newTerminal(t, r, "dist")
		step := steps(t, page, 2)
		m.env = append(m.env, "GOBIN="+r.Dir("gobin"), "DIST="+m.dir, "PATH="+r.Dir("gobin")+":"+os.Getenv("PATH"))
		inClone := m
		inClone.dir = clone(t)
		matches(t, inClone.run(step[0], "command -v hand"), `(?s)^brain \S+\n.*ok .*gobin/hand`)
		inClone.run(step[1])

		m.run("sha256sum -c SHA256SUMS", inline(t, page, "tar -xzf"))
		matches(t, m.run("*/hand --version", "*/brain"+aJob), `^hand 0\.1\.0\ninstalled$`)

		for _, dir := range []string{"/etc", "/usr", "/var/lib/dpkg", "/var/log"} { // the package's changes end with the test
			m.run("set /run/changes"+dir, "mkdir -p $1/upper $1/work", "mount -t overlay changes -o upperdir=$1/upper,workdir=$1/work,lowerdir="+dir+" "+dir)
		}
		m.run(strings.TrimPrefix(inline(t, page, "sudo dpkg"), "sudo "))
		asAService := "runuser -u manyhands-hand -- env -i -C /run/home HOME=/run/home TMPDIR=/run/home PATH=/usr/bin brain"
		matches(t, m.run("install -d -o manyhands-hand /run/home", asAService+aJob), `^installed$`)
	})
}
