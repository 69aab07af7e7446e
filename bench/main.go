// Command bench measures Manyhands against its floors and its peer, and prints one Markdown table.
// Run it from the top of the repository. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/manyhands-dev/manyhands/bench/peer"
	"github.com/manyhands-dev/manyhands/internal/mcpmock"
)

const page = "docs/performance.md"

type options struct {
	only, profile, peer, scratch string
	floors, write, sweep         bool
	seed                         uint64
	budget                       time.Duration
}

func main() {
	mcpmock.Main()
	var o options
	flag.StringVar(&o.only, "only", "", "run the rows whose \"work (interface)\" matches this `regex`")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of this process, which is the brain and hand of the library rows, to this `file`")
	flag.StringVar(&o.peer, "peer", os.Getenv("MANYHANDS_PEER"), "the node_modules `folder` with "+peer.Package+" (default $MANYHANDS_PEER, else .ci/node_modules, else install it)")
	flag.StringVar(&o.scratch, "scratch", "/var/tmp", "a `folder` on a real disk, for inputs and journals")
	flag.BoolVar(&o.floors, "floors", false, "fail if a floor is missed")
	flag.BoolVar(&o.write, "write", false, "put the table in "+page)
	flag.BoolVar(&o.sweep, "sweep", false, "rank every tool and command by overhead and growth instead")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the generated inputs")
	flag.DurationVar(&o.budget, "time", 3*time.Second, "the least time to spend on each comparison")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context) (err error) {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if o.write && (o.only != "" || o.sweep) {
		return errors.New("-write needs the whole table: leave out -only and -sweep")
	}
	s := &setup{ctx: ctx, seed: o.seed, shrink: 1, budget: o.budget, rounds: 5}
	s.peer = sync.OnceValues(func() (peer.Programs, error) { return findPeer(ctx, o.peer, ".") })
	if o.scratch, err = filepath.Abs(o.scratch); err != nil {
		return err
	}
	if s.scratch, err = os.MkdirTemp(o.scratch, "manyhands-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	if err := s.build("CGO_ENABLED=0"); err != nil { // as a release does
		return err
	}
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return o.report(s, only)
}

func (o options) report(s *setup, only *regexp.Regexp) error {
	if o.sweep {
		s.budget, s.rounds = s.budget/15, 3
		return s.sweep(os.Stdout, only)
	}
	rows := slices.DeleteFunc(allRows(), func(r row) bool { return !only.MatchString(r.String()) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q", only)
	}
	var table strings.Builder
	misses, err := s.table(io.MultiWriter(os.Stdout, &table), rows)
	if err == nil && o.write {
		err = fillIn(page, hardware(o.seed)+"\n"+table.String())
	}
	if err == nil && o.floors && misses > 0 {
		err = fmt.Errorf("floors missed: %d", misses)
	}
	return err
}

func allRows() []row { return slices.Concat(peerRows(), aloneRows(), tokenRows()) }

// table prints each row as it is measured. A row that fails does not stop the rest.
func (s *setup) table(w io.Writer, rows []row) (misses int, failures error) {
	fmt.Fprint(w, tableHeader)
	for _, r := range rows {
		err := s.within(func(l *lab) {
			for _, line := range r.measure(l) {
				fmt.Fprint(w, r.format(line))
				if line.verdict() == missed {
					misses++
				}
			}
		})
		if s.ctx.Err() != nil {
			return misses, context.Cause(s.ctx)
		}
		if err != nil {
			fmt.Fprint(w, tableLine(r.work, r.via, "", "failed", "", "", "", missed))
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r, err))
		}
	}
	return misses, failures
}

func findPeer(ctx context.Context, given, repository string) (peer.Programs, error) {
	if given != "" {
		return peer.In(given)
	}
	if p, err := peer.In(filepath.Join(repository, ".ci", "node_modules")); err == nil {
		return p, nil
	}
	return peer.Install(ctx)
}
