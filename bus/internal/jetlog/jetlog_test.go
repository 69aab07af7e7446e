package jetlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/manyhands-dev/manyhands/internal/natstest"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/journal/journaltest"
)

const patience = 2 * time.Minute

var start journal.Position

func must[T any](v T, err error) T {
	check(err)
	return v
}

// check panics, which fails the test with a trace.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func tryOpen(t *testing.T, c *natstest.Cluster, options ...nats.Option) (*Store, error) {
	nc := must(nats.Connect(c.URL, append(options, nats.UserCredentials(c.Creds), nats.Timeout(patience),
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.ReconnectBufSize(-1))...))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return Open(ctx, nc, func() error { nc.Close(); return nil }, patience)
}

func open(t *testing.T, c *natstest.Cluster, options ...nats.Option) *Store {
	s := must(tryOpen(t, c, options...))
	t.Cleanup(func() { s.Close() })
	return s
}

func session(s *Store) *journal.Session { return must(journal.Open(s, "key", journal.Header{})) }

func info(s *Store) (answer struct {
	Config streamConfig
	State  struct{ Messages int }
},
) {
	check(s.call(s.ctx, "INFO."+journalStream, struct{}{}, &answer))
	return answer
}

func wantLines(t *testing.T, s *Store, want ...string) {
	t.Helper()
	if got, _, err := journaltest.Lines(must(s.Open("key")), start); err != nil || !slices.Equal(got, want) {
		t.Fatalf("read %.40q, %v; want %.40q", got, err, want)
	}
}

func TestSuite(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			c := natstest.Start(t, nodes)
			if got := info(open(t, c)).Config.Replicas; got != nodes {
				t.Fatalf("%d replicas", got)
			}
			journaltest.Run(t, func() (journal.Store, error) { return tryOpen(t, c) })
		})
	}
}

func TestLosingTheLeaderLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 3)
	stores := []*Store{open(t, c), open(t, c)}
	sums, stop := make(chan int), make(chan struct{})
	var counting sync.WaitGroup
	for _, store := range stores {
		s := session(store)
		counting.Go(func() {
			for {
				sums <- must(journaltest.Count(s))
				select {
				case <-stop:
					return
				default:
				}
			}
		})
	}
	go func() { counting.Wait(); close(sums) }()
	var reached []int
	var down *natstest.Node
	for n := range sums {
		switch reached = append(reached, n); len(reached) {
		case 20:
			for down == nil {
				down = c.Leader(journalStream)
			}
			down.Stop()
		case 40:
			if !stores[0].Alive(stores[1].Brain()) {
				t.Error("a brain seemed dead")
			}
			down.Start()
		case 60:
			close(stop)
		}
	}
	slices.Sort(reached)
	last := must(journaltest.Count(session(open(t, c))))
	for i, n := range append(reached, last) {
		if n != i+1 {
			t.Fatalf("reached %v, then %d", reached, last)
		}
	}
}

// ackEater is a dialer that can cut a connection just as a write is acknowledged.
type ackEater struct {
	meanwhile atomic.Pointer[func()] // set, it eats the next acknowledgement and is called
	down      atomic.Bool
}

func (e *ackEater) eat(meanwhile func()) { e.meanwhile.Store(&meanwhile) }

func (e *ackEater) Dial(network, address string) (net.Conn, error) {
	if e.down.Load() {
		return nil, errors.New("down")
	}
	conn, err := net.Dial(network, address)
	return eatenConn{conn, e}, err
}

type eatenConn struct {
	net.Conn
	eater *ackEater
}

func (c eatenConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if bytes.Contains(b[:n], []byte(`{"stream":"`+journalStream+`"`)) {
		if meanwhile := c.eater.meanwhile.Swap(nil); meanwhile != nil {
			(*meanwhile)()
			return 0, errors.Join(net.ErrClosed, c.Close())
		}
	}
	return n, err
}

func TestALostAcknowledgement(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 2*partSize)
	other := func(s *Store) (journal.Log, journal.Position) {
		log := must(s.Open("key"))
		_, end, err := journaltest.Lines(log, start)
		return log, must(end, err)
	}
	for name, test := range map[string]struct {
		nodes     int
		line      string
		meanwhile func(*natstest.Cluster, *Store)
		want      []string
	}{
		"of a part": {1, long, func(*natstest.Cluster, *Store) {}, []string{"first", long}},
		"before another's write": {1, "mine", func(_ *natstest.Cluster, s *Store) {
			log, end := other(s)
			must(log.Append(end, []byte("theirs\n")))
		}, []string{"first", "mine", "theirs"}},
		"before a rewrite": {1, "mine", func(_ *natstest.Cluster, s *Store) {
			log, end := other(s)
			check(log.Replace(end, []byte("mine\n")))
		}, []string{"mine"}},
		"with the leader": {3, "mine", func(c *natstest.Cluster, _ *Store) { c.Leader(journalStream).Stop() }, []string{"first", "mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, eater := natstest.Start(t, test.nodes), new(ackEater)
			log, second := must(open(t, c, nats.SetCustomDialer(eater)).Open("key")), open(t, c)
			end := must(log.Append(start, []byte("first\n")))
			eater.eat(func() { test.meanwhile(c, second) })
			must(log.Append(end, []byte(test.line+"\n")))
			if wantLines(t, second, test.want...); eater.meanwhile.Load() != nil {
				t.Fatal("no acknowledgement was lost")
			}
		})
	}
}

func TestRecordsThatAreOfferedAgainAfterAnOutageAreNotDoubled(t *testing.T) {
	t.Parallel()
	c, eater := natstest.Start(t, 1), new(ackEater)
	store := open(t, c, nats.SetCustomDialer(eater))
	s := session(store)
	say := func(text string) error {
		return errors.Join(s.Add(&journal.Record{Kind: journal.Output, Cell: "c", Item: &journal.Item{Data: text}}), s.Flush())
	}
	check(s.Update(func(journal.State) ([]*journal.Record, error) {
		return []*journal.Record{{Kind: journal.Started, Cell: "c", Start: &journal.Start{}}}, nil
	}))
	eater.eat(func() { eater.down.Store(true) })
	store.patience.Store(int64(time.Second))
	if err := say("one"); err == nil {
		t.Fatal("the write did not fail")
	}
	store.patience.Store(int64(patience))
	eater.down.Store(false)
	check(say("two"))
	if items := must(session(open(t, c)).Cell("c", nil)).Items; len(items) != 2 || items[0].Data != "one" {
		t.Fatalf("read %v", items)
	}
}

func TestALongOutageIsReportedWithoutMoreWaiting(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	s, longAgo := open(t, c), time.Now().Add(-2*time.Hour)
	s.patience.Store(int64(time.Hour))
	c.Nodes[0].Stop()
	for s.downSince.Load() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	s.downSince.Store(&longAgo)
	if _, err := session(s).State(); !errors.Is(err, errDown) || strings.Count(err.Error(), errDown.Error()) != 1 {
		t.Fatalf("got %v", err)
	}
}

func TestAMissingMessageIsDamage(t *testing.T) {
	s := open(t, natstest.Start(t, 1))
	for missing := range uint64(4) { // the first commit, one in the middle, and two parts
		log := must(s.Open("key"))
		check(errors.Join(journaltest.Set(session(s), "a", "1"), journaltest.Set(session(s), "b", "2")))
		check(journaltest.Set(session(s), "c", `"`+strings.Repeat("x", partSize)+`"`))
		_, end, err := journaltest.Lines(log, start)
		check(errors.Join(err, s.call(s.ctx, "MSG.DELETE."+journalStream, query{From: end.Offset - 4 + missing}, &struct{}{})))
		if _, err := session(s).State(); !errors.Is(err, journal.ErrDamaged) {
			t.Fatalf("without message %d: got %v", missing, err)
		}
		if !must(session(s).Delete()) || info(s).State.Messages > 0 {
			t.Fatalf("deleting left %d messages", info(s).State.Messages)
		}
	}
}

// A stream without its newest message stands for a leader that is behind.
func TestAWholeLogIsNotReadFromALeaderThatKnowsLessThanItsReader(t *testing.T) {
	t.Parallel()
	s := open(t, natstest.Start(t, 1))
	log := must(s.Open("key"))
	check(errors.Join(journaltest.Set(session(s), "a", "1"), journaltest.Set(session(s), "b", "2")))
	_, end, err := journaltest.Lines(log, start)
	check(errors.Join(err, s.call(s.ctx, "MSG.DELETE."+journalStream, query{From: end.Offset}, &struct{}{})))
	s.patience.Store(int64(tryAgainIn))
	if lines, _, err := journaltest.Lines(log, start); !errors.Is(err, errDown) {
		t.Fatalf("read %q, %v", lines, err)
	}
}

func TestNothingIsLeftOfWhatWasReplacedOrNeverCommitted(t *testing.T) {
	s, long := open(t, natstest.Start(t, 1)), []byte(strings.Repeat("x", partSize)+"\n")
	log := must(s.Open("key"))
	end := must(log.Append(start, long))
	if _, err := log.Append(start, long); !errors.Is(err, journal.ErrBehind) {
		t.Fatal(err)
	}
	check(errors.Join(log.Replace(end, []byte("short\n")), log.Close()))
	if left := info(s).State.Messages; left != 1 {
		t.Fatalf("%d messages", left)
	}
}

func TestAStreamThatAnOperatorChanged(t *testing.T) {
	c := natstest.Start(t, 1)
	s := open(t, c)
	update := func(field string, value any) {
		var current struct{ Config map[string]any }
		check(s.call(s.ctx, "INFO."+journalStream, struct{}{}, &current))
		current.Config[field] = value
		check(s.call(s.ctx, "UPDATE."+journalStream, current.Config, &struct{}{}))
	}
	wantRefused := func(words string) {
		t.Helper()
		if _, err := tryOpen(t, c); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	update("max_bytes", 4096)
	full, n := session(open(t, c)), 0
	_, err := journaltest.Count(full)
	for ; err == nil; n++ {
		_, err = journaltest.Count(full)
	}
	if got := string(must(session(s).State()).Values.Get("n")); got != fmt.Sprint(n) || !strings.Contains(err.Error(), "maximum bytes") {
		t.Errorf("a full stream has %s after %d counts, and %v", got, n, err)
	}
	if !must(full.Delete()) {
		t.Error("a session could not be deleted to make room")
	}
	update("retention", "interest")
	wantRefused("would drop records")
	update("retention", "limits")
	update("max_age", time.Hour)
	wantRefused("would drop records")
	update("metadata", map[string]string{formatKey: "2"})
	wantRefused(`format version "2"`)
}

func TestABrainThatDiesStopsBeingAlive(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	a, b := open(t, c), open(t, c)
	b.nats.Close()
	if !a.Alive(b.Brain()) {
		t.Fatal("dead as soon as it was disconnected")
	}
	for a.Alive(b.Brain()) {
		time.Sleep(50 * time.Millisecond)
	}
}
