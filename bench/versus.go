package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/manyhands-dev/manyhands/bench/peer"
)

const (
	viaLibrary = "library"
	viaStdio   = "`brain mcp`"
	viaHTTP    = "MCP on HTTP"
	viaRun     = "`brain run`"
	viaRemote  = "`brain run --brain`"
	viaHand    = "joined hand"
	viaBoth    = "MCP on HTTP, joined hand"
)

// peerRows are the rows whose ratio is the peer's time over ours.
func peerRows() []row {
	versus := func(work, via string, floor, goal float64, measure func(*lab) line) row {
		return row{work, via, func(l *lab) []line {
			result := measure(l)
			if floor > 0 {
				result.floor, result.goal = atLeast(floor), atLeast(goal)
			}
			return []line{result}
		}}
	}
	return []row{
		versus("Warm `text(1)`, 2 tools", viaLibrary, 15, 40, warm(viaLibrary, 2)),
		versus("Warm `text(1)`, 500 tools", viaLibrary, 15, 40, warm(viaLibrary, 500)),
		versus("Warm `text(1)`, 2 tools", viaStdio, 8, 15, warm(viaStdio, 2)),
		versus("Warm `text(1)`, 500 tools", viaStdio, 8, 15, warm(viaStdio, 500)),
		versus("Warm `text(1)`, 2 tools", viaHand, 8, 15, warm(viaHand, 2)),
		versus("Warm `text(1)`, 500 tools", viaHand, 8, 15, warm(viaHand, 500)),
		versus("Warm `text(1)`, 2 tools", viaBoth, 0, 0, warm(viaBoth, 2)),
		versus("Cells a second, 64 sessions", viaLibrary, 10, 20, throughput),
		versus("1,000 host tool calls in turn", viaLibrary, 5, 10, hostCalls("calls-in-turn")),
		versus("1,000 host tool calls at once", viaLibrary, 3, 6, hostCalls("calls-at-once")),
		versus("500 small file reads in turn", viaStdio, 3, 8, smallReads("reads-in-turn")),
		versus("500 small file reads at once", viaStdio, 2, 4, smallReads("reads-at-once")),
		versus("A tool returns a 1 MB string", viaLibrary, 3, 8, bigString),
		versus("A tool returns 1 MB of objects", viaLibrary, 2, 4, bigObjects),
		versus("Find, read and scan 400 source files", viaStdio, 1, 3, scanSources),
		versus("Read 1 MB, `JSON.parse`, group", viaStdio, 0.5, 2, parseAndGroup),
		versus("Fetch 5 MB, regex over its lines", viaLibrary, 0.5, 2, regexLines),
		versus("Fetch, parse, group and sort 50,000 records", viaLibrary, 0.25, 1, sortRecords),
		versus("Numeric loop of 10 million steps", viaLibrary, 0, 0, numericLoop),
		versus("Process start to first result", viaRun, 0.35, 1, coldStart),
		versus("`grep` in Go's source tree, against ripgrep", viaStdio, 0.5, 1, grepTree),
		{"Memory of a parked cell", viaStdio, parkedMemory},
	}
}

// transports are the values of loopback with which to start the peer.
func (l *lab) transports() []bool {
	if l.peer == nil {
		return nil
	}
	return []bool{false, true}
}

func (l *lab) peerHosts() (hosts []*peer.Host) {
	for _, loopback := range l.transports() {
		host := get(peer.Start(l.ctx, get(l.peer()).Host, loopback))
		l.atEnd(host.Close)
		hosts = append(hosts, host)
	}
	return hosts
}

func peerSession(host *peer.Host, tools []hostTool) runner {
	var theirs []peer.Tool
	for _, t := range tools {
		theirs = append(theirs, t.theirs)
	}
	s := get(host.Open(theirs))
	return func(code string) (string, error) {
		items, err := s.Run(code)
		if err != nil {
			return "", fmt.Errorf("the peer: %w", err)
		}
		return strings.Join(items, "\n"), nil
	}
}

// against compares our trial with the best of the peer's. show formats a median.
func (l *lab) against(show func(time.Duration) string, ours trial, theirs ...trial) line {
	medians := l.inTurn(append(theirs, ours)...)
	mine := medians[len(theirs)]
	if len(theirs) == 0 {
		return line{ours: show(mine), value: math.NaN(), unit: times}
	}
	best := slices.Min(medians[:len(theirs)])
	return line{base: show(best), ours: show(mine), value: ratio(best, mine), unit: times}
}

// sameCell runs one source on both sides. The peer is given tools.
func (l *lab) sameCell(ours runner, code string, want any, tools ...hostTool) line {
	var theirs []trial
	for _, host := range l.peerHosts() {
		theirs = append(theirs, peerSession(host, tools).trial(code, want))
	}
	return l.against(millis, ours.trial(code, want), theirs...)
}

// withTools gives the same host tools to the library and the peer.
func (l *lab) withTools(code string, want any, tools ...hostTool) line {
	return l.sameCell(l.session(l.library(l.dir(), tools...), ""), code, want, tools...)
}

// withFiles compares `brain mcp` on a root. The peer has no file tools, so it gets the barest that Go allows.
func (l *lab) withFiles(root, code string, want any) line {
	type args struct {
		Path string `json:"path"`
		Glob string `json:"glob"`
	}
	client, _ := l.stdio(root, "")
	return l.sameCell(client.on(""), code, want,
		typedTool("find", func(in args) ([]string, error) { return filesUnder(root, in.Glob) }),
		typedTool("read", func(in args) (string, error) {
			data, err := os.ReadFile(filepath.Join(root, in.Path))
			return string(data), err
		}))
}

func warm(via string, tools int) func(*lab) line {
	return func(l *lab) line {
		n := l.size(tools)
		var run runner
		switch via {
		case viaLibrary:
			return l.withTools("text(1)", 1, adders(n)...)
		case viaHand:
			return l.sameCell(l.joined(adders(n)...), "text(1)", 1, adders(n)...)
		case viaStdio:
			client, _ := l.stdio(l.dir(), upstream(n))
			run = client.on("")
		default:
			f := l.serve(l.dir(), upstream(n))
			f.join("near", l.dir())
			run = f.on("near")
		}
		run.check(cell("count-tools"), n)
		return l.sameCell(run, "text(1)", 1, adders(n)...)
	}
}

func throughput(l *lab) line {
	const each = 4
	sessions, tools := l.size(64), adders(2)
	together := func(open func() runner) trial {
		trials := make([]trial, sessions)
		for i := range trials {
			trials[i] = open().trial("text(1)", 1)
		}
		return timed("", func() (string, error) {
			var group errgroup.Group
			for _, t := range trials {
				group.Go(func() error { return t.repeat(each) })
			}
			return "", group.Wait()
		})
	}
	var theirs []trial
	for _, host := range l.peerHosts() {
		theirs = append(theirs, together(func() runner { return peerSession(host, tools) }))
	}
	rt := l.library(l.dir(), tools...)
	rate := func(d time.Duration) string { return number(float64(sessions*each)/d.Seconds()) + "/s" }
	return l.against(rate, together(func() runner { return l.session(rt, "") }), theirs...)
}

func hostCalls(name string) func(*lab) line {
	return func(l *lab) line {
		n := l.size(1000)
		return l.withTools(cell(name, n), n*(n+1)/2, adders(2)...)
	}
}

func smallReads(name string) func(*lab) line {
	return func(l *lab) line {
		root, n := l.dir(), l.size(500)
		return l.withFiles(root, cell(name, n), l.notes(root, n))
	}
}

func bigString(l *lab) line {
	text := l.prose(l.size(1e6))
	return l.withTools(cell("big-string"), fmt.Sprint(len(text), " ", text[len(text)-20:]), fixedTool("get_document", text))
}

func bigObjects(l *lab) line {
	orders, cents := l.orders(l.size(10_000)), 0
	for _, o := range orders {
		cents += o.Cents
	}
	return l.withTools(cell("big-objects"), fmt.Sprint(len(orders), " ", cents), fixedTool("list_orders", orders))
}

func scanSources(l *lab) line {
	root, todos := l.dir(), 0
	texts := l.goSources(root, "net", l.size(400))
	for _, text := range texts {
		todos += linesWith(text, "TODO")
	}
	return l.withFiles(root, cell("scan-sources"), fmt.Sprint(len(texts), " files, ", todos, " TODOs"))
}

func parseAndGroup(l *lab) line {
	root, orders := l.dir(), l.orders(l.size(10_000))
	writeFile(root+"/orders.json", toJSON(orders))
	return l.withFiles(root, cell("parse-and-group"), ranked(centsByRegion(orders), 5))
}

func regexLines(l *lab) line {
	log, failures := l.serviceLog(l.size(5e6))
	return l.withTools(cell("regex-lines"), ranked(failures, 5), fixedTool("fetch_log", log))
}

func sortRecords(l *lab) line {
	orders := l.orders(l.size(50_000))
	export := fixedTool("fetch_export", toJSON(orders))
	slices.SortStableFunc(orders, func(a, b order) int { return b.Cents - a.Cents })
	want := fmt.Sprintf("%s\nlargest %d, median %d", ranked(centsByRegion(orders), 5), orders[0].ID, orders[len(orders)/2].ID)
	return l.withTools(cell("sort-records"), want, export)
}

func numericLoop(l *lab) line {
	steps, sum := l.size(10e6), 0
	for i := range steps {
		sum = (sum + i*7) % 1000003
	}
	return l.withTools(cell("numeric-loop", steps), sum)
}
