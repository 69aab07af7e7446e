package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A load starts a brain with n of something, and returns a trial of it and the brain's process id.
type load func(l *lab, n int) (trial, int)

// tenfold compares a load at its usual size with the same at ten times that.
func tenfold(usual int, start load) func(*lab) []line {
	return func(l *lab) []line {
		small, smallPID := start(l, l.size(usual))
		large, largePID := start(l, 10*l.size(usual))
		t := l.inTurn(small, large)
		return growth("", t[0], t[1], peakDuring(small, smallPID), peakDuring(large, largePID))
	}
}

func growth(detail string, small, large time.Duration, few, many int) []line {
	return []line{
		slower(detail+": time", small, large, atMost(12)),
		{detail: detail + ": memory", base: megabytes(few), ours: megabytes(many), value: ratio(many, few), unit: times, floor: atMost(12)},
	}
}

// peakDuring samples, because a worker that has grown large is gone by the cell's end.
func peakDuring(t trial, pid int) (peak int) {
	done := make(chan error, 1)
	go func() { done <- t.repeat(1) }()
	for {
		peak = max(peak, privateMemory(pid))
		select {
		case err := <-done:
			must(err)
			return peak
		case <-time.After(time.Millisecond):
		}
	}
}

func moreFiles(l *lab, n int) (trial, int) {
	root := l.dir()
	total := l.notes(root, n)
	client, pid := l.stdio(root, "")
	return client.on("").trial(cell("more-files"), fmt.Sprint(n, " ", n, " ", total)), pid
}

func moreBytes(l *lab, n int) (trial, int) {
	root, text := l.dir(), l.prose(n)
	writeFile(root+"/in.txt", text)
	client, pid := l.stdio(root, "")
	return client.on("").trial(cell("more-bytes"), fmt.Sprint(n, " ", strings.Count(text, "\n")+1)), pid
}

func moreCalls(l *lab, n int) (trial, int) {
	root := l.dir()
	size := l.notes(root, 1)
	client, pid := l.stdio(root, "")
	return client.on("").trial(cell("more-calls", n), n*size), pid
}

func moreTools(l *lab, n int) (trial, int) {
	client, pid := l.stdio(l.dir(), upstream(n))
	return client.on("").trial(cell("more-tools", n-1), fmt.Sprint(n, " mcp__mock__extra_", n-1)), pid
}

// manyHands gives each hand a process. The memory is the brain's, since the hands' is the same for each.
func manyHands(l *lab) []line {
	few, many := l.fleetOf(l.size(10)), l.fleetOf(l.size(100))
	callEach := func(f *fleet, hands []string) trial {
		return f.on("").trial(cell("call-each-hand", toJSON(hands)), strings.Join(hands, " "))
	}
	one, ten, hundred := callEach(many, many.hands[:1]), callEach(few, few.hands), callEach(many, many.hands)
	t := l.inTurn(one, ten, hundred)
	return slices.Concat(
		[]line{slower(": one call to each of 100, against one call", t[0], t[2], under(20))},
		growth(": 10 times as many (100)", t[1], t[2], peakDuring(ten, few.pid), peakDuring(hundred, many.pid)))
}

// fleetOf joins n hands, each with its own name in name.txt.
func (l *lab) fleetOf(n int) *fleet {
	f := l.serve(l.dir(), "")
	for i := range n {
		name, root := fmt.Sprint("hand-", i), l.dir()
		writeFile(root+"/name.txt", name)
		f.join(name, root)
	}
	return f
}
