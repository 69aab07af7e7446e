package stream

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/manyhands-dev/manyhands/protocol"
)

func TestFramesSurviveAnyCuts(t *testing.T) {
	messages := rapid.SliceOf(rapid.Custom(func(t *rapid.T) protocol.Message {
		b := rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "bytes")
		if rapid.Bool().Draw(t, "data") {
			return &protocol.Data{Bytes: append([]byte{}, b...)}
		}
		return &protocol.Output{Item: protocol.Item{Data: string(b)}}
	}))
	rapid.Check(t, func(t *rapid.T) {
		want := messages.Draw(t, "messages")
		var all []byte
		for outbox := want; len(outbox) > 0; {
			batch, n, err := Batch(outbox, 200, 1000)
			if err != nil {
				t.Fatal(err)
			}
			all, outbox = slices.Concat(all, batch.Head, batch.Tail), outbox[n:]
		}
		var got []protocol.Message
		for frames := (Frames{Limit: 1000}); len(got) < len(want); {
			switch m, err := frames.Next(); {
			case err != nil || m == nil && len(all) == 0:
				t.Fatalf("%d messages are missing: %v", len(want)-len(got), err)
			case m == nil:
				n := rapid.IntRange(1, len(all)).Draw(t, "cut")
				frames.Feed(all[:n])
				all = all[n:]
			default:
				got = append(got, m)
			}
		}
		for i := range got { // only now, so that a buffer that was reused too soon shows
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("got %v, want %v", got[i], want[i])
			}
		}
	})
}

func TestAClaimedLengthCostsNothing(t *testing.T) {
	frames := Frames{Limit: 1 << 30}
	frames.Feed([]byte{0x3f, 0, 0, 0, 1})
	if m, err := frames.Next(); m != nil || err != nil || frames.partial.Cap() > reusable {
		t.Fatalf("got %v, %v, holding %d bytes", m, err, frames.partial.Cap())
	}
	frames = Frames{Limit: 1 << 20}
	frames.Feed([]byte{0x3f, 0, 0, 0})
	if _, err := frames.Next(); err == nil || !strings.Contains(err.Error(), "over the link's limit") {
		t.Fatalf("got %v", err)
	}
}
