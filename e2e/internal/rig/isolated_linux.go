package rig

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const insideVariable = "MANYHANDS_RIG_INSIDE"

// Isolated runs a test, in parallel, in a new process whose network has only loopback and whose /run is
// empty. Its mounts, processes and further namespaces all end with it. It needs unshare, mount and ip.
func Isolated(t *testing.T, test func(*Rig)) {
	t.Parallel()
	r := New(t)
	if os.Getenv(insideVariable) != "" {
		test(r)
		return
	}
	self, err := os.Executable()
	r.must(err)
	unshare := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	cmd := exec.CommandContext(t.Context(), "unshare", append(unshare,
		"sh", "-ec", `ip link set lo up; mount -t tmpfs run /run; exec "$@"`, "sh",
		self, "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), insideVariable+"=1", binVariable+"="+r.Bin, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("in namespaces, which take root or user namespaces: %v\n%s", err, out)
	}
}
