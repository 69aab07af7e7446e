package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	noCodeMode       = "codemode {\n  enabled = false\n}\n"
	definitionBudget = 1200
)

var o200k = sync.OnceValue(codec.NewO200kBase)

func tokens(text string) int { return get(o200k().Count(text)) }

const tokenJobsRow = "Tokens, against direct calls"

func tokenRows() []row {
	return []row{
		{tokenJobsRow, "MCP", tokenJobs},
		{"Tokens of `exec` and `wait`, with 1,000 tools", "library; MCP", func(l *lab) []line {
			return []line{{value: float64(manyToolsTokens(l)), unit: "%s tokens", floor: under(definitionBudget)}}
		}},
	}
}

// manyToolsTokens is the greater of what is sent with 1,000 Go tools and with 1,000 of an MCP server.
func manyToolsTokens(l *lab) int {
	client, _ := l.stdio(l.dir(), upstream(1000))
	client.on("").check(cell("count-tools"), 1000)
	return max(newAgent(client).tokens, tokens(toJSON(get(l.library(l.dir(), adders(1000)...).Definitions()))))
}

// An agent stands in for a model, and counts what enters its context: tool definitions, its own calls, and their results.
type agent struct {
	client        *mcpClient
	tokens, trips int
}

func newAgent(c *mcpClient) *agent {
	var list struct {
		Tools []struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Schema      json.RawMessage `json:"inputSchema"`
		} `json:"tools"`
	}
	must(c.request("tools/list", object{}, &list))
	a := &agent{client: c}
	for _, t := range list.Tools {
		a.tokens += tokens(t.Name) + tokens(t.Description) + tokens(string(t.Schema))
	}
	return a
}

// turn calls a tool once for each of args, side by side, which is one round trip to the model. It returns each result's text.
func (a *agent) turn(tool string, args ...object) (results []string) {
	a.trips++
	for _, arg := range args {
		var written strings.Builder
		encoder := json.NewEncoder(&written)
		encoder.SetEscapeHTML(false)
		must(encoder.Encode(arg))
		items := get(a.client.call(tool, arg))
		// How long a call takes depends on the machine, so waiting for it is counted on neither side.
		for id, running := yielded(items); running; id, running = yielded(items) {
			items = get(a.client.call("wait", object{"cell_id": id}))
		}
		results = append(results, strings.Join(items, "\n"))
		a.tokens += tokens(tool) + tokens(written.String()) + tokens(results[len(results)-1])
	}
	return results
}

// exec runs a cell, and returns what it printed.
func (a *agent) exec(code string) string {
	_, printed, _ := strings.Cut(a.turn("exec", object{"code": code})[0], "Output:\n\n")
	return printed
}

func (a *agent) String() string {
	if a.trips == 1 {
		return fmt.Sprintf("%d tokens, 1 trip", a.tokens)
	}
	return fmt.Sprintf("%d tokens, %d trips", a.tokens, a.trips)
}

func decode[T any](result string) (v T) {
	if err := json.Unmarshal([]byte(result), &v); err != nil {
		must(fmt.Errorf("%w: %.200s", err, result))
	}
	return v
}

// A job can be done in up to three ways, each on fresh inputs. Each returns its answer.
type job struct {
	want          string
	connect       func(config string) *mcpClient
	cells, direct func(*agent) string
	pipeline      string // a shell command that prints the answer, if one can
}

func (j job) do(config string, way func(*agent) string) *agent {
	a := newAgent(j.connect(config))
	must(same(way(a), j.want))
	return a
}

func tokenJobs(l *lab) (lines []line) {
	saving := func(detail string, direct, cells *agent) line {
		return line{detail: detail, base: direct.String(), ours: cells.String(), value: 100 * (1 - ratio(cells.tokens, direct.tokens)), unit: "%s%% fewer"}
	}
	var allDirect, allCells agent
	var pipelines []line
	for _, kind := range jobs {
		j := kind.prepare(l)
		direct, cells := j.do(noCodeMode, j.direct), j.do("", j.cells)
		lines = append(lines, saving(": "+kind.name, direct, cells))
		allDirect.tokens, allDirect.trips = allDirect.tokens+direct.tokens, allDirect.trips+direct.trips
		allCells.tokens, allCells.trips = allCells.tokens+cells.tokens, allCells.trips+cells.trips
		if j.pipeline != "" {
			piped := j.do(noCodeMode, func(a *agent) string {
				return strings.TrimSpace(decode[commandResult](a.turn("bash", object{"command": j.pipeline})[0]).Stdout)
			})
			pipelines = append(pipelines, saving(": "+kind.name+", against one shell pipeline", piped, cells))
		}
	}
	total := saving(": all five", &allDirect, &allCells)
	total.floor = atLeast(90)
	return append(append(lines, total), pipelines...)
}
