package stream

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/manyhands-dev/manyhands/protocol"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	os.Exit(m.Run())
}

var small = Config{Link: 1, Grace: time.Minute, Window: 1024, Chunk: 100}

// side is a machine, with what it was given, gave and has on the wire.
type side struct {
	*Machine
	peer          *side
	wire          []Packet
	written, read []byte
	presence      []bool
}

// world is two sides and a clock.
type world struct {
	now  time.Time
	a, b *side
}

func newWorld(c Config) *world {
	now := time.Unix(1e9, 0)
	w := &world{now, &side{Machine: New(c, now)}, &side{Machine: New(c, now)}}
	w.a.peer, w.b.peer = w.b, w.a
	return w
}

func (s *side) write(b []byte) {
	s.written = append(s.written, b...)
	s.Write(Part{b[:len(b)/3], b[len(b)/3:]})
}

func (s *side) readAll() {
	for e, ok := s.Read(); ok; e, ok = s.Read() {
		if s.read = append(s.read, e.Bytes...); e.Bytes == nil {
			s.presence = append(s.presence, e.Online)
		}
	}
}

func (w *world) publish(s *side) {
	for p, ok := s.Next(w.now); ok; p, ok = s.Next(w.now) {
		parsed, err := Parse(p.Append(nil))
		if err != nil {
			panic(err)
		}
		s.wire = append(s.wire, parsed)
	}
}

func (w *world) deliver(s *side) {
	w.publish(s)
	for _, p := range s.wire {
		s.peer.Handle(w.now, p)
	}
	s.wire = nil
}

// settle runs a perfect network, with no time passing, until it is quiet.
func (w *world) settle() {
	for again := true; again; again = w.a.Pending() || w.b.Pending() {
		w.deliver(w.a)
		w.b.readAll()
		w.deliver(w.b)
		w.a.readAll()
	}
}

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

func TestEveryByteArrivesOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := small
		c.Grace = 1000 * time.Hour
		w := newWorld(c)
		pick := func(t *rapid.T) *side { return []*side{w.a, w.b}[rapid.IntRange(0, 1).Draw(t, "side")] }
		onWire := func(deliver, keep bool) func(*rapid.T) {
			return func(t *rapid.T) {
				s := pick(t)
				if w.publish(s); len(s.wire) > 0 {
					i := rapid.IntRange(0, len(s.wire)-1).Draw(t, "packet")
					if deliver {
						s.peer.Handle(w.now, s.wire[i])
					}
					if !keep {
						s.wire = slices.Delete(s.wire, i, i+1)
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":     func(t *rapid.T) { pick(t).write(rapid.SliceOfN(rapid.Byte(), 1, 600).Draw(t, "bytes")) },
			"burst":     func(t *rapid.T) { s := pick(t); s.write(counting(len(s.written), 1500)) },
			"read":      func(t *rapid.T) { pick(t).readAll() },
			"flush":     func(t *rapid.T) { w.deliver(pick(t)) },
			"ping":      func(t *rapid.T) { pick(t).Ping() },
			"wait":      func(t *rapid.T) { w.pass(time.Duration(rapid.IntRange(1, 5000).Draw(t, "ms")) * time.Millisecond) },
			"reorder":   onWire(true, false),
			"duplicate": onWire(true, true),
			"lose":      onWire(false, false),
			"": func(t *rapid.T) {
				for _, s := range []*side{w.a, w.b} {
					if s.Done() || !bytes.HasPrefix(s.peer.written, s.read) {
						t.Fatalf("ended (%v), or read what was not written", s.Err())
					}
					if unread := s.in.received - s.in.read; unread > c.Window+uint64(c.Chunk)+overhead {
						t.Fatalf("%d bytes wait to be read", unread)
					}
				}
			},
		})
		closes := rapid.Bool().Draw(t, "close")
		if closes {
			w.a.Close()
		}
		for range 3 {
			w.pass(time.Second)
			w.settle()
		}
		if !bytes.Equal(w.b.read, w.a.written) || !closes && !bytes.Equal(w.a.read, w.b.written) {
			t.Fatalf("read %d of %d, and %d of %d", len(w.b.read), len(w.a.written), len(w.a.read), len(w.b.written))
		}
		if w.a.Done() != closes || w.b.Done() != closes || w.b.Err() != nil {
			t.Fatalf("done: %v and %v (%v), want %v", w.a.Done(), w.b.Done(), w.b.Err(), closes)
		}
	})
}

func counting(from, n int) (b []byte) {
	for i := range n {
		b = append(b, byte((from+i)%251))
	}
	return b
}

func TestAnswersCarryTheAcknowledgements(t *testing.T) {
	c := small
	c.Window = 1 << 20
	w := newWorld(c)
	w.settle()
	for _, s := range []*side{w.a, w.b, w.a, w.b} {
		s.write([]byte("x"))
		if w.publish(s); len(s.wire) != 1 || len(s.out.queue) != 1 {
			t.Fatalf("%d packets sent, %d unacknowledged; want 1 and 1", len(s.wire), len(s.out.queue))
		}
		w.deliver(s)
		if s.peer.readAll(); s.peer.Pending() {
			t.Fatal("an acknowledgement is sent by itself")
		}
	}
}

func TestAStalledPathGetsNoSecondCopy(t *testing.T) {
	w := newWorld(small)
	w.a.write([]byte("once"))
	for range 30 {
		w.publish(w.a)
		w.pass(time.Second)
	}
	if n := len(slices.DeleteFunc(w.a.wire, func(p Packet) bool { return p.Kind != Data })); n != 1 {
		t.Fatalf("sent %d copies", n)
	}
}

func TestAPingRecoversALostTailAtOnce(t *testing.T) {
	w := newWorld(small)
	w.settle()
	w.a.write([]byte("tail"))
	w.publish(w.a)
	w.a.wire = nil
	w.b.Ping()
	if w.settle(); string(w.b.read) != "tail" {
		t.Fatalf("read %q", w.b.read)
	}
}

func TestSilenceByTheDeadlines(t *testing.T) {
	w := newWorld(small)
	start := w.now
	until := func(happened func() bool) time.Duration {
		for !happened() {
			w.now = w.a.Deadline()
			w.a.Advance(w.now)
		}
		return w.now.Sub(start)
	}
	if d := until(w.a.Readable); d != 4*time.Second {
		t.Fatalf("offline after %v", d)
	}
	w.settle()
	if start = w.now; !slices.Equal(w.a.presence, []bool{false, true}) {
		t.Fatalf("presence %v", w.a.presence)
	}
	if d := until(w.a.Done); d != time.Minute || !errors.Is(w.a.Err(), ErrLost) {
		t.Fatalf("ended after %v with %v", d, w.a.Err())
	}
}

func TestItsOwnPauseMarksNobodyOffline(t *testing.T) {
	w := newWorld(small)
	w.pass(30 * time.Second)
	if w.settle(); len(w.a.presence)+len(w.b.presence) > 0 {
		t.Fatalf("presence %v and %v", w.a.presence, w.b.presence)
	}
}

func TestAPausedSideDeliversNothingStale(t *testing.T) {
	w := newWorld(small)
	w.a.write([]byte("had arrived"))
	w.deliver(w.a)
	w.a.write([]byte("was in the socket"))
	w.publish(w.a)
	w.pass(time.Minute)
	w.b.Handle(w.now, w.a.wire[0])
	if w.b.readAll(); len(w.b.read) > 0 || !errors.Is(w.b.Err(), ErrLost) {
		t.Fatalf("read %q, with error %v", w.b.read, w.b.Err())
	}
}

func TestALostLinkStaysLostAndSaysWhy(t *testing.T) {
	w := newWorld(small)
	w.a.Lose(errors.New("dropped\n\x1b[2J"))
	w.b.write([]byte("late"))
	w.deliver(w.b)
	w.settle()
	if err := w.b.Err(); len(w.a.read) > 0 || !errors.Is(err, ErrLost) || !strings.HasSuffix(err.Error(), "dropped  [2J") {
		t.Fatalf("read %q; the other side has error %q", w.a.read, err)
	}
}

func TestBothSidesCloseWithFullWindows(t *testing.T) {
	w := newWorld(small)
	for _, s := range []*side{w.a, w.b} {
		s.write(make([]byte, 5000))
		s.Close()
	}
	if w.settle(); !w.a.Done() || !w.b.Done() || !errors.Is(w.a.Err(), protocol.ErrClosed) {
		t.Fatalf("done: %v and %v, with %v", w.a.Done(), w.b.Done(), w.a.Err())
	}
}

func TestImpossiblePacketsLoseTheLink(t *testing.T) {
	for name, p := range map[string]Packet{
		"acknowledges what was not sent": {Kind: Beat, Received: 1},
		"read what it did not receive":   {Kind: Beat, Read: 1},
		"is too large":                   {Kind: Data, Body: make([]byte, 101)},
		"is empty":                       {Kind: Data},
		"is past the window":             {Kind: Data, Position: 1025, Body: []byte{1}},
	} {
		w := newWorld(small)
		if w.a.Handle(w.now, p); !errors.Is(w.a.Err(), ErrLost) {
			t.Errorf("a packet that %s: error %v", name, w.a.Err())
		}
	}
}

func TestAPeerCannotDrawEndlessResends(t *testing.T) {
	w := newWorld(small)
	w.a.write([]byte("x"))
	for round := range uint32(100) {
		w.publish(w.a)
		w.a.Handle(w.now, Packet{Kind: Beat, Missed: round + 1})
	}
	if len(w.a.wire) != 2 {
		t.Fatalf("sent %d packets in no time, want 2", len(w.a.wire))
	}
}
