package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/time/rate"

	"github.com/manyhands-dev/manyhands/bus/internal/stream"
	"github.com/manyhands-dev/manyhands/protocol"
)

const someHand, someBrain = "0123456789abcdef", "fedcba9876543210"

// unplugged is a listener with no NATS under it; what it posts stays in its queue.
func unplugged() *listener {
	o, _ := Options{}.withDefaults()
	return &listener{endpoint: newEndpoint(newConn(nil)), id: someBrain, options: o, seats: map[string]*seat{}, warnings: rate.NewLimiter(0, 0)}
}

func TestAnotherVersionIsToldWhatToUpgrade(t *testing.T) {
	l := unplugged()
	l.handle(route{"a", someHand, everyone}.under(upPrefix), fmt.Appendf(nil, `{"kind":"hello","version":%d,"new":[]}`, protocol.Version+1))
	if g, _ := parseGreeting((<-l.conn.posted).Data); g.Kind != mismatch || g.Version != protocol.Version || len(l.seats) > 0 {
		t.Fatalf("answered %+v, with %d seats", g, len(l.seats))
	}
	for version, want := range map[int]string{protocol.Version + 1: "upgrade the hand", protocol.Version - 1: "upgrade the brain"} {
		a := &announcer{endpoint: newEndpoint(newConn(nil)), name: "a", incarnation: someHand}
		a.handle(a.to(someBrain).under(downPrefix), fmt.Appendf(nil, `{"kind":"mismatch","version":%d}`, version))
		if _, err := a.Accept(); !errors.Is(err, ErrVersion) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAStaleHelloOpensNoLink(t *testing.T) {
	l := unplugged()
	for range 100 {
		l.handle(route{"a", someHand, everyone}.under(upPrefix), greeting{Kind: hello}.encode())
	}
	if len(l.waiting) > 0 || len(l.seats) != 1 || l.lastLink != 1 {
		t.Fatalf("%d links, %d seats, %d offers", len(l.waiting), len(l.seats), l.lastLink)
	}
}

// FuzzListener gives a brain two packets from a linked hand, and reads the link.
func FuzzListener(f *testing.F) {
	part, _, _ := stream.Batch([]protocol.Message{&protocol.Data{Cell: "c", Bytes: []byte("abc")}}, chunk, slack)
	batch := slices.Concat(part.Head, part.Tail)
	data := stream.Packet{Kind: stream.Data, Link: 1, Round: 1, Body: batch}.Append(nil)
	f.Add(someHand, data, stream.Packet{Kind: stream.End, Link: 1, Position: uint64(len(batch)) + 128}.Append(nil))
	f.Add(someHand, data[:len(data)-3], stream.Packet{Kind: stream.Reset, Link: 1, Body: []byte("\x1b")}.Append(nil))
	f.Add(someHand, greeting{Kind: alive, Rival: "b.*.>"}.encode(), greeting{Kind: hello, Attempt: 9}.encode())
	f.Add(someBrain, greeting{Kind: hello}.encode(), data)
	f.Add("x y\r\nPUB z", greeting{Kind: hello}.encode(), data)
	f.Fuzz(func(t *testing.T, incarnation string, first, second []byte) {
		l := unplugged()
		link := newLink("a", 1, l.options, nil)
		l.seats["a"] = &seat{route: route{"a", someHand, l.id}, welcome: greeting{Link: 1}, link: link}
		for range cap(l.waiting) {
			l.waiting <- nil // so that no other link opens, with no NATS to publish to
		}
		l.handle(route{"a", incarnation, l.id}.under(upPrefix), first)
		l.handle(route{"a", incarnation, l.id}.under(upPrefix), second)
		for len(l.conn.posted) > 0 {
			subject := (<-l.conn.posted).Subject
			if to, ok := parseRoute(strings.Replace(subject, everyone, someHand, 1)); !ok || to.name != "a" || !strings.HasPrefix(subject, downPrefix) {
				t.Fatalf("published to %q", subject)
			}
		}
		for e, ok := link.machine.Read(); ok; e, ok = link.machine.Read() {
			link.frames.Feed(e.Bytes)
			for m, err := link.frames.Next(); m != nil || err != nil; m, err = link.frames.Next() {
				if err != nil {
					return
				}
			}
		}
	})
}
