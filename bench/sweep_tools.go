package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/internal/mcpmock"
	"github.com/manyhands-dev/manyhands/mcp/client"
	"github.com/manyhands-dev/manyhands/policy"
)

// A toolCase runs the cell sweep-TOOL, which prints the size that it was given as $1.
// $2 is a web server's URL, or for result the id of a call.
type toolCase struct {
	tool, counted string
	usual         int
	prepare       func(l *lab, root string, n int)
}

func bigFile(l *lab, root string, n int)    { writeFile(root+"/in.txt", l.prose(n)) }
func smallFiles(l *lab, root string, n int) { l.notes(root, n) }
func noFiles(*lab, string, int)             {}

var toolCases = []toolCase{
	{"read", "bytes", 500_000, bigFile},
	{"write", "bytes", 500_000, noFiles},
	{"edit", "bytes", 500_000, bigFile},
	{"apply_patch", "files", 10, noFiles},
	{"grep", "files", 400, smallFiles},
	{"find", "files", 400, smallFiles},
	{"bash", "bytes", 500_000, bigFile},
	{"job", "bytes", 500_000, bigFile},
	{"jobs", "jobs", 2, noFiles},
	{"copy", "files", 50, smallFiles},
	{"fetch", "bytes", 500_000, bigFile},
	{"hands", "calls", 10, noFiles},
	{"result", "bytes", 500_000, bigFile},
	{"runOn", "bytes", 500_000, noFiles},
	{"store", "bytes", 100_000, noFiles},
	{"searchTools", "calls", 10, noFiles},
	{"mcp", "calls", 100, noFiles},
}

var interfaces = []string{viaLibrary, viaStdio, viaHTTP, viaRun, viaRemote, viaHand}

// runners returns one for each of interfaces, all on one root.
func (l *lab) runners(root string, withMCP bool) []runner {
	config := "policy {\n  fetch_hosts = [\"127.0.0.1\"]\n}\n"
	o := codemode.Options{Local: codemode.Hand{Root: root}, Policies: []policy.Policy{{FetchHosts: []string{"127.0.0.1"}}}}
	if withMCP {
		config, o.MCP = config+upstream(0), []client.Server{{Name: "mock", Command: mcpmock.Command(0)}}
	}
	stdio, _ := l.stdio(root, config)
	f := l.serve(root, config)
	f.join("near", root)
	token := "BRAIN_TOKEN=" + get(f.command("token", "create", "sweep"))
	command := func(flags ...string) runner {
		return func(code string) (string, error) {
			cmd := l.command("brain", append([]string{"run", "--session", "sweep", "-e", code}, flags...)...)
			cmd.Env = append(cmd.Env, token)
			return output(cmd)
		}
	}
	return []runner{
		l.session(l.runtime(o), ""), stdio.on(""), f.on(""),
		command(l.brainFlags(root, config)...), command("--brain", f.url, "--root", root), f.on("near"),
	}
}

func (c toolCase) sweep(l *lab) []reading {
	root := l.dir()
	web := httptest.NewServer(http.FileServer(http.Dir(root)))
	l.atEnd(web.Close)
	runners := l.runners(root, c.tool == "mcp")
	sizes := l.sweepSizes(c.usual)
	readings := make([]reading, len(runners))
	for _, run := range runners {
		get(run(`store("first", 1)`)) // a session's first store adds a note to the output
	}
	for s, n := range sizes {
		c.prepare(l, root, n)
		var trials []trial
		for _, run := range runners {
			arg := web.URL
			if c.tool == "result" {
				arg = run.receipt()
			}
			trials = append(trials, run.trial(cell("sweep-"+c.tool, n, arg), n))
		}
		medians := l.inTurn(trials...)
		for i := range readings {
			r := &readings[i]
			r.work, r.via = fmt.Sprintf("`%s`, usually %d %s", c.tool, sizes[1], c.counted), interfaces[i]
			r.took[s], r.best[s] = medians[i], slices.Min(medians)
		}
	}
	return readings
}

// receipt returns the id of a command whose cell failed afterwards.
func (run runner) receipt() string {
	_, err := run(`await tools.bash({command: "cat in.txt"}); throw new Error("late")`)
	found := regexp.MustCompile(`- (\S+) bash`).FindStringSubmatch(fmt.Sprint(err))
	if found == nil {
		must(fmt.Errorf("no receipt in %q", fmt.Sprint(err)))
	}
	return found[1]
}
