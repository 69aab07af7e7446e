//go:build external && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// item is one output item of the Responses API.
type item map[string]any

// scriptedModel serves the Responses API. Each turn is given the result of the call before it.
type scriptedModel struct {
	turns []func(result string) item

	mu      sync.Mutex
	results []string
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var request struct {
		Input []struct{ Output json.RawMessage }
	}
	if err := json.NewDecoder(req.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.results = nil
	last := ""
	for _, in := range request.Input {
		if in.Output != nil {
			last = string(in.Output)
			m.results = append(m.results, last)
		}
	}
	next := item{"type": "message", "role": "assistant", "content": []item{{"type": "output_text", "text": "finished"}}}
	if turn := len(m.results); turn < len(m.turns) {
		next = m.turns[turn](last)
		next["call_id"] = fmt.Sprint("call_", turn)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\n", toJSON(item{"type": "response.output_item.done", "item": next}), toJSON(item{"type": "response.completed", "response": item{"id": "r"}}))
}

func toJSON(v any) string {
	data, _ := json.Marshal(v) // maps of strings and numbers
	return string(data)
}

// codexRunsACell has Codex make each call in the way that call writes it.
func codexRunsACell(t *testing.T, r *rig.Rig, settings string, call func(tool string, args rig.Args) item) {
	model := &scriptedModel{turns: []func(string) item{
		func(string) item {
			return call("exec", rig.Args{"code": `
				store("k", "kept"); text("early"); yield_control();
				await tools.bash({command: "until [ -e go ]; do sleep 0.02; done"});
				await tools.write({path: "made", content: "by a cell"}); text("late")`})
		},
		func(result string) item {
			write(t, r.Dir("cwd"), "go", "")
			return call("wait", rig.Args{"cell_id": strings.TrimPrefix(regexp.MustCompile(`cell ID \w+`).FindString(result), "cell ID ")})
		},
		func(string) item {
			return call("exec", rig.Args{"code": `text(load("k")); await tools.bash({command: "true && git push"})`})
		},
	}}
	provider := httptest.NewServer(model)
	defer provider.Close()

	home := r.Dir("home", ".codex")
	write(t, home, "rules/mine.rules", `prefix_rule(pattern = ["git", "push"], decision = "forbidden")`)
	write(t, home, "config.toml", fmt.Sprintf(`%s
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false, shell_snapshot = false }

[model_providers.scripted]
name = "scripted"
base_url = %q
wire_api = "responses"
`, settings, provider.URL))
	r.Env = append(r.Env, "CODEX_HOME="+home, "HOME="+r.Dir("home"))
	brain(t, r, "setup", "codex")
	// Codex asks before it calls an MCP tool, and here nobody could answer.
	const consent = `mcp_servers.manyhands.default_tools_approval_mode="approve"`
	// Unless a server is required, Codex begins without it if it is slow to start.
	const required, patient = `mcp_servers.manyhands.required=true`, `mcp_servers.manyhands.startup_timeout_sec=120`
	contains(t, output(t, r.Command(program(t, "codex"), "exec", "-c", consent, "-c", required, "-c", patient, "--skip-git-repo-check", "Run a cell.")), "finished")

	model.mu.Lock()
	defer model.mu.Unlock()
	if len(model.results) != len(model.turns) {
		t.Fatalf("the model was given %q", model.results)
	}
	contains(t, model.results[0], "Script running with cell ID", "early")
	contains(t, model.results[1], "Script completed", "late")
	contains(t, model.results[2], "Script failed", "kept", "denied by the rule")
	holds(t, r.Dir("cwd"), "made", "by a cell")
}

// Codex's default model calls MCP tools from a JavaScript tool of its own.
func TestCodexRunsACellFromItsOwnCodeMode(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		codexRunsACell(t, r, "", func(tool string, args rig.Args) item {
			return item{"type": "custom_tool_call", "name": "exec", "input": fmt.Sprintf("text(await tools.mcp__manyhands__%s(%s))", tool, toJSON(args))}
		})
	})
}

func TestCodexRunsACellAsAFunctionCall(t *testing.T) {
	rig.Isolated(t, func(r *rig.Rig) {
		codexRunsACell(t, r, `model = "scripted"`, func(tool string, args rig.Args) item {
			return item{"type": "function_call", "namespace": "mcp__manyhands", "name": tool, "arguments": toJSON(args)}
		})
	})
}
