package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/bench/peer"
)

// A row is one experiment. It gives a line of the table for each figure that it judges.
type row struct {
	work, via string
	measure   func(*lab) []line
}

func (r row) String() string { return r.work + " (" + r.via + ")" }

type line struct {
	detail      string // follows the row's work
	base, ours  string // what was measured
	value       float64
	unit        unit
	floor, goal bound
}

// A unit is the format of a judged figure.
type unit string

const (
	times     unit = "%sx"
	inMB      unit = "%s MB"
	moreTrips unit = "%s round trips more"
)

func (u unit) of(v float64) string { return fmt.Sprintf(string(u), number(v)) }

// A bound is a floor or a goal. The zero value only reports.
type bound struct {
	sign  string
	limit float64
}

func atLeast(limit float64) bound { return bound{"≥", limit} }
func atMost(limit float64) bound  { return bound{"≤", limit} }
func under(limit float64) bound   { return bound{"<", limit} }

func (b bound) holds(v float64) bool {
	switch b.sign {
	case "≥":
		return v >= b.limit
	case "≤":
		return v <= b.limit
	}
	return v < b.limit
}

func (b bound) in(u unit) string {
	if b.sign == "" {
		return ""
	}
	return b.sign + " " + u.of(b.limit)
}

const (
	missed      = "**no**"
	tableHeader = "| Work | Interface | Peer, or baseline | Ours | Ratio, or figure | Floor | Goal | Met |\n|---|---|---|---|---|---|---|---|\n"
)

func (l line) verdict() string {
	switch {
	case l.floor.sign == "" || math.IsNaN(l.value):
		return ""
	case !l.floor.holds(l.value):
		return missed
	case l.goal.sign != "" && l.goal.holds(l.value):
		return "goal"
	}
	return "floor"
}

func (r row) format(l line) string {
	return tableLine(r.work+l.detail, r.via, l.base, l.ours, l.unit.of(l.value), cmp.Or(l.floor.in(l.unit), "report"), l.goal.in(l.unit), l.verdict())
}

func tableLine(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// number keeps three significant digits, and all of a whole part.
func number(v float64) string {
	if math.Abs(v) >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func millis(d time.Duration) string { return number(d.Seconds()*1e3) + " ms" }
func megabytes(n int) string        { return inMB.of(float64(n) / 1e6) }

func hardware(seed uint64) string {
	cpus, _ := os.ReadFile("/proc/cpuinfo") // not every processor has a name there
	_, model, _ := strings.Cut(string(cpus), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	return fmt.Sprintf("Measured on %d cores of %s, %s/%s, with %s, `%s` and `-seed %d`.\n",
		runtime.NumCPU(), cmp.Or(model, "an unnamed processor"), runtime.GOOS, runtime.GOARCH, runtime.Version(), peer.Package, seed)
}

const (
	tableStart = "<!-- go run ./bench -write fills in from here -->\n"
	tableEnd   = "<!-- to here -->\n"
)

// fillIn replaces the marked part of a page.
func fillIn(path, text string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return fmt.Errorf("%s needs the line %q, and then the line %q", path, tableStart, tableEnd)
	}
	return os.WriteFile(path, []byte(before+tableStart+"\n"+text+"\n"+tableEnd+after), 0o644)
}
