package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/api"
)

const topology = `
brain { default_hand = "solo" }
limits {
  reconnect_grace = %q
  %s
}
hand "solo" { reach = ["*"] }
hand "pair-a" {
  workspace = "pair"
  reach     = ["*"]
}
hand "pair-b" {
  workspace = "pair"
  reach     = ["*"]
}
`

// fleet is the processes of one run, by the names that a schedule uses.
type fleet struct {
	*rig.Rig
	t       *testing.T
	brains  []*rig.Brain
	clients []api.Client // of one user, one for each brain
	procs   map[string]*rig.Process
	links   map[string]rig.Link

	mu      sync.Mutex
	orphans []rig.Listed // the children of hands that were killed
}

func startFleet(t *testing.T, r *rig.Rig, s shape, limits string) *fleet {
	f := &fleet{Rig: r, t: t, procs: map[string]*rig.Process{}, links: map[string]rig.Link{}}
	o := rig.BrainOptions{Config: fmt.Sprintf(topology, s.grace, limits)}
	if s.nodes > 0 {
		o.Cluster = r.Cluster(s.nodes)
		for _, node := range o.Cluster.Nodes {
			f.procs[node.Name] = node
		}
	}
	for i := range s.brains {
		o.Name = fmt.Sprint("brain", i)
		b := r.Brain(o)
		f.brains, f.clients = append(f.brains, b), append(f.clients, b.As(b.Token("caller", true)))
		f.procs[b.Name], f.links[b.Name] = b.Process, b.Link
	}
	for _, name := range handNames {
		h := f.brains[0].Join(name, rig.HandOptions{Root: f.root(workspaces[name]), Faulty: true})
		f.procs[name], f.links[name] = h.Process, h.Link
	}
	f.awaitHands()
	return f
}

func (f *fleet) root(workspace string) string { return f.Dir("roots", workspace) }

func (f *fleet) awaitHands() {
	for _, b := range f.brains {
		for _, name := range handNames {
			b.Await(name, "ready")
		}
	}
}

// suffer applies a schedule until enough says so of the number of faults. It returns those, once they
// are mended. On a slow machine it passes over a fault whose victim is not yet rid of the last.
func (f *fleet) suffer(schedule []fault, enough func(faults int) bool) (suffered []fault) {
	var all sync.WaitGroup
	var ailing sync.Map
	defer all.Wait()
	began := time.Now()
	for _, next := range schedule {
		if time.Sleep(time.Until(began.Add(next.at))); enough(len(suffered)) {
			break
		}
		if _, already := ailing.LoadOrStore(next.target, true); !already {
			suffered = append(suffered, next)
			all.Go(func() {
				defer ailing.Delete(next.target)
				defer f.inflict(next)()
				time.Sleep(next.lasts)
			})
		}
	}
	return suffered
}

func (f *fleet) inflict(next fault) (mend func()) {
	name := next.target[strings.LastIndexByte(next.target, ' ')+1:]
	p, link := f.procs[name], f.links[name]
	if name == next.target && !p.Running() {
		f.t.Errorf("%s ended by itself, before %v", name, next)
	}
	if *verbose {
		f.t.Logf("%s %v", time.Now().Format(clock), next)
	}
	switch next.action {
	case kill:
		f.noteOrphans(p)
		p.Kill()
		return p.Start
	case restart:
		p.Stop()
		return p.Start
	case pause:
		p.Pause()
		return p.Resume
	case cut:
		link.Cut()
		return link.Heal
	case stall:
		link.Stall()
		return link.Heal
	case delay:
		link.Delay(40 * time.Millisecond)
		return func() { link.Delay(0) }
	case killWorker:
		return f.signalWorker(p, next, syscall.SIGKILL)
	default:
		return f.signalWorker(p, next, syscall.SIGSTOP)
	}
}

// signalWorker chooses among a hand's own children.
func (f *fleet) signalWorker(hand *rig.Process, next fault, signal syscall.Signal) (resume func()) {
	workers := slices.DeleteFunc(childrenOf(hand), func(p rig.Listed) bool { return !strings.Contains(p.Command, "worker") })
	if len(workers) == 0 {
		return func() {}
	}
	worker, _ := os.FindProcess(workers[int(next.at/time.Millisecond)%len(workers)].PID) // it never fails on Unix
	_ = worker.Signal(signal)                                                            // it may have ended
	return func() {
		_ = worker.Signal(syscall.SIGCONT)
		_ = worker.Release()
	}
}

func (f *fleet) noteOrphans(p *rig.Process) {
	children := childrenOf(p)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.orphans = append(f.orphans, children...)
}

func childrenOf(parent *rig.Process) []rig.Listed {
	if !parent.Running() {
		return nil
	}
	pid := parent.PID()
	return slices.DeleteFunc(rig.Live(), func(l rig.Listed) bool { return l.Parent != pid })
}

var laneFiles = []string{"a", "b", "c", "single", "ledger"}

func (f *fleet) makeLane(lane string) error {
	for _, workspace := range []string{"solo", "pair"} {
		for _, name := range laneFiles {
			if err := os.WriteFile(filepath.Join(f.Dir("roots", workspace, lane), name), []byte("head\n"+unedited+"\n"), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fleet) readDisk() map[file][]string {
	paths, err := filepath.Glob(filepath.Join(f.Dir("roots"), "*", "lane*", "*"))
	must(f.t, err)
	disk := map[file][]string{}
	for _, path := range paths {
		lane := filepath.Dir(path)
		at := file{filepath.Base(filepath.Dir(lane)), filepath.Base(lane), filepath.Base(path)}
		if !slices.Contains(laneFiles, at.name) {
			continue // what a killed hand had staged
		}
		data, err := os.ReadFile(path)
		must(f.t, err)
		disk[at] = markPattern.FindAllString(string(data), -1)
		slices.Reverse(disk[at])
	}
	return disk
}

// watchOwner notes when the shared workspace's files record a new epoch, until stop is called.
func (f *fleet) watchOwner() (stop func() []span) {
	pattern, stopped, result := filepath.Join(f.root("pair"), ".manyhands-edits", "epoch-*"), make(chan struct{}), make(chan []span)
	go func() {
		var spans []span
		var last []string
		for before := time.Now(); ; {
			now := time.Now()
			if epochs, _ := filepath.Glob(pattern); !slices.Equal(epochs, last) {
				spans, last = append(spans, span{before, time.Now()}), epochs
			}
			select {
			case <-time.After(20 * time.Millisecond):
				before = now
			case <-stopped:
				result <- spans
				return
			}
		}
	}()
	return func() []span { close(stopped); return <-result }
}
