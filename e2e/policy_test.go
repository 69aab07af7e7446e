package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

func approval(t *testing.T, result codemode.Result) string {
	t.Helper()
	if len(result.Approvals) != 1 {
		t.Fatalf("want one approval:\n%s", result.Text())
	}
	says(t, result, codemode.Running, "brain approve "+result.Approvals[0].ID)
	return result.Approvals[0].ID
}

func TestRulesHooksAndApprovalsApplyOnAJoinedHand(t *testing.T) {
	r := parallel(t)
	b := r.Brain(rig.BrainOptions{Config: `
		policy {
		  hands = "env=prod"
		  deny  = ["bash(git push *)", "read(.env)"]
		  ask   = ["edit(deploy/**)"]
		}
		hook "pre" {
		  match   = "Bash"
		  command = ["sh", "-c", "if grep -q reboot; then echo not today >&2; exit 2; fi"]
		}
		hook "post" {
		  match   = "read"
		  command = ["sh", "-c", "cat >> reads.log"]
		}`})
	prod := b.Join("prod", rig.HandOptions{Labels: map[string]string{"env": "prod"}})
	write(t, prod.Root, ".env", "secret")
	write(t, prod.Root, "open", "open")

	for route, form := range map[string][2]string{
		"cell":  {"prod", `text(await tools.%s({%s}))`},
		"call":  {"local", `text(await tools.%s({hand: "prod", %s}))`},
		"child": {"local", `text(await runOn("prod", async () => tools.%s({%s})))`},
	} {
		call := func(tool, args string) codemode.Result { return start(b, form[0], fmt.Sprintf(form[1], tool, args)) }
		says(t, call("bash", `command: "touch ran; true && git push"`), codemode.Failed, "bash(git push *)", "not started")
		says(t, call("bash", `command: "touch ran # reboot"`), codemode.Failed, "not today", "not started")
		says(t, call("read", `path: ".env"`), codemode.Failed, "read(.env)")

		allowed := call("read", `path: "open"`)
		printed(t, allowed, "open")
		lines := strings.Split(strings.TrimSpace(read(t, filepath.Dir(b.Config), "reads.log")), "\n")
		contains(t, lines[len(lines)-1], `"hand":"prod"`, `"cell_id":"`+allowed.CellID, `"file_path":"`+prod.Root+`/open"`)

		path := "deploy/" + route
		asked := call("write", fmt.Sprintf(`path: %q, content: "no"`, path))
		brain(t, r, "deny", approval(t, asked), "--state", b.State)
		says(t, wait(b, asked), codemode.Failed, "denied", "not started")
		asked = call("write", fmt.Sprintf(`path: %q, content: "yes"`, path))
		holds(t, prod.Root, path, absent)
		brain(t, r, "approve", approval(t, asked), "--state", b.State)
		printed(t, wait(b, asked), `{"bytes":3}`)
		holds(t, prod.Root, path, "yes")
	}
	holds(t, prod.Root, "ran", absent)
	printed(t, b.Run("", "", `text(await tools.write({path: "deploy/x", content: ""}))`), `{"bytes":0}`)
}
