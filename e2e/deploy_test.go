package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/natstest"
	"github.com/manyhands-dev/manyhands/internal/serve"
)

// service is the process of a unit in deploy, with its environment file, and its paths moved into the test's folder.
func service(t *testing.T, r *rig.Rig, name, program string, settings map[string]string) *rig.Process {
	moved := strings.NewReplacer("/usr/local/bin/"+program, r.Bin+"/"+program, "/etc/", r.Dir(name, "etc")+"/", "/var/lib/", r.Dir(name, "lib")+"/")
	unit := moved.Replace(read(t, "../deploy", "manyhands-"+program+".service"))
	field := func(key string) string {
		return regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindStringSubmatch(unit)[1]
	}
	for dir := range strings.FieldsSeq(field("StateDirectory")) {
		r.Dir(name, "lib", dir)
	}
	variables, env := map[string]string{}, []string{}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)=(.*)`).FindAllStringSubmatch(moved.Replace(read(t, "../deploy", program+".env")), -1) {
		value, given := settings[line[1]]
		if !given {
			value = line[2]
		}
		variables[line[1]], env = value, append(env, line[1]+"="+value)
	}
	command := strings.Fields(os.Expand(field("ExecStart"), func(key string) string { return variables[key] }))
	return r.Process(name, "/usr/bin/env", append(env, command...)...)
}

func writeCertificate(t *testing.T, dir string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(t, err)
	write(t, dir, "brain.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	write(t, dir, "brain.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestTheDeployedFleetDoesWhatItsFilesSay(t *testing.T) {
	r := parallel(t)
	etc, web, bus := r.Dir("brain", "etc", "manyhands"), natstest.FreeAddress(), natstest.FreeAddress()
	onLoopback := strings.NewReplacer("0.0.0.0:7400", web, "0.0.0.0:7422", bus, "brain.example:7422", bus, "github-mcp-server", "false")
	write(t, etc, "topology.hcl", onLoopback.Replace(read(t, "../deploy", "topology.hcl")))
	writeCertificate(t, etc)
	state := r.Dir("brain", "lib", "manyhands-brain") + "/state"
	p := service(t, r, "brain", "brain", nil)
	p.Start()
	r.Until("the brain", func() bool { return strings.Contains(p.Log(), "ready url=") || !p.Running() })
	contains(t, p.Log(), "ready url=https")

	for _, name := range []string{"build-1", "web-1"} {
		service(t, r, name, "hand", map[string]string{"HAND_TOKEN": brain(t, r, "invite", name, "--state", state)}).Start()
	}
	r.Until("the hands", func() bool { return strings.Count(brain(t, r, "hands", "--state", state), " ready ") == 2 })
	exec := func(hand, code string) codemode.Result {
		result, err := rig.Invoke(t.Context(), serve.Remote(state).Client(), "", "exec", rig.Args{"hand": hand, "code": code, "yield_time_ms": 600_000})
		must(t, err)
		return result
	}
	printed(t, exec("", `await tools.write({path: "f", content: "x"}); const r = await tools.bash({command: "cat f; echo $HAND_TOKEN"}); text(r.hand + r.stdout)`), "build-1x")
	says(t, exec("", `await tools.read({hand: "web-1", path: "f"})`), codemode.Failed, "reach")
	approval(t, exec("web-1", `await tools.write({path: "f", content: ""})`))

	r.Env = append(r.Env, "BRAIN_CA="+etc+"/brain.pem", "BRAIN_TOKEN="+brain(t, r, "token", "create", "ci", "--profile", "reviewer", "--state", state))
	contains(t, brain(t, r, "run", "--brain", "https://"+web, "-e", `text("read " + await tools.read({hand: "role=build", path: "f"}))`), "read x")

	refused := service(t, r, "refused", "hand", map[string]string{"HAND_TOKEN": "wrong"})
	refused.Start()
	if code := refused.Wait(); code != 2 {
		t.Errorf("a wrong token gave the status %d, after which the unit starts again", code)
	}
}

func TestOnlyTheBrainSpeaksToSystemd(t *testing.T) {
	r := parallel(t)
	socket := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(rig.Scratch(), "notify")} // a socket's path must be short
	systemd, err := net.ListenUnixgram(socket.Net, socket)
	must(t, err)
	defer os.Remove(socket.Name)
	defer systemd.Close()
	r.Env = append(r.Env, "NOTIFY_SOCKET="+socket.Name)
	b := r.Brain(rig.BrainOptions{})

	said := make([]byte, 100)
	must(t, systemd.SetReadDeadline(time.Now().Add(rig.Patience)))
	n, err := systemd.Read(said)
	must(t, err)
	contains(t, string(said[:n]), "READY=1")
	printed(t, b.Run("", "", `text((await tools.bash({command: "echo ${NOTIFY_SOCKET-unset}"})).stdout)`), "unset")
}
