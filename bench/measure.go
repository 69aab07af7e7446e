package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A runner runs a cell to its end, and returns what it printed, an item a line.
type runner func(code string) (string, error)

// A trial does some work once, checks the answer, and says how long the work took.
type trial func() (time.Duration, error)

// timed makes a trial of work whose answer must be want.
func timed(want any, work func() (string, error)) trial {
	expected := fmt.Sprint(want)
	return func() (time.Duration, error) {
		start := time.Now()
		got, err := work()
		took := time.Since(start)
		if err == nil {
			err = same(got, expected)
		}
		return took, err
	}
}

func same(got, want string) error {
	if got != want {
		return fmt.Errorf("wrong answer: got %.300q, want %.300q", got, want)
	}
	return nil
}

func (run runner) trial(code string, want any) trial {
	return timed(want, func() (string, error) { return run(code) })
}

// check runs a cell that is not measured.
func (run runner) check(code string, want any) { get(run.trial(code, want)()) }

func (t trial) repeat(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		_, err = t()
	}
	return err
}

// turnsPerBudget makes a turn long enough that quick work is not timed only in the wake of another side's.
const turnsPerBudget = 150

// inTurn gives each trial a turn, round after round, and returns their medians. The first round only warms up.
func (l *lab) inTurn(trials ...trial) []time.Duration {
	for _, t := range trials {
		l.turn(t)
	}
	samples := make([][]time.Duration, len(trials))
	for round, start := 0, time.Now(); round < l.rounds || time.Since(start) < l.budget; round++ {
		for _, i := range l.rand.Perm(len(trials)) {
			samples[i] = append(samples[i], l.turn(trials[i])...)
		}
	}
	medians := make([]time.Duration, len(trials))
	for i, s := range samples {
		medians[i] = median(s)
	}
	return medians
}

func median(samples []time.Duration) time.Duration {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func (l *lab) turn(t trial) (samples []time.Duration) {
	must(l.ctx.Err())
	for start := time.Now(); len(samples) == 0 || time.Since(start) < l.budget/turnsPerBudget; {
		samples = append(samples, get(t()))
	}
	return samples
}

func ratio[N ~int | ~int64](a, b N) float64 { return float64(a) / float64(b) }

// memory sums fields of Linux's /proc/PID/status, in bytes. A process that has ended has none.
func memory(pid int, fields ...string) (total int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		if name, value, _ := strings.Cut(line, ":"); slices.Contains(fields, name) {
			total += get(strconv.Atoi(strings.Fields(value)[0])) << 10
		}
	}
	return total
}

// familyMemory is [memory] of a process and all its descendants.
func familyMemory(pid int, fields ...string) int {
	total := memory(pid, fields...)
	for _, list := range get(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			total += familyMemory(get(strconv.Atoi(child)), fields...)
		}
	}
	return total
}

// privateMemory leaves out the program's own file, which its processes share, and counts their page tables.
func privateMemory(pid int) int { return familyMemory(pid, "RssAnon", "RssShmem", "VmPTE") }

// peakMemory is the most that a process has had resident.
func peakMemory(pid int) int { return memory(pid, "VmHWM") }
