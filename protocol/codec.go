package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Message is a pointer to one of the types listed in kinds, or to a [Presence].
type Message any

// kinds numbers the messages on the wire. Add new ones at the end.
var kinds = []reflect.Type{
	reflect.TypeFor[Hello](),
	reflect.TypeFor[Welcome](),
	reflect.TypeFor[Start](),
	reflect.TypeFor[Yield](),
	reflect.TypeFor[Stop](),
	reflect.TypeFor[Output](),
	reflect.TypeFor[Store](),
	reflect.TypeFor[Ask](),
	reflect.TypeFor[Answer](),
	reflect.TypeFor[Flight](),
	reflect.TypeFor[End](),
	reflect.TypeFor[Resolve](),
	reflect.TypeFor[Route](),
	reflect.TypeFor[Locate](),
	reflect.TypeFor[Location](),
	reflect.TypeFor[Intent](),
	reflect.TypeFor[Recorded](),
	reflect.TypeFor[Call](),
	reflect.TypeFor[Cancel](),
	reflect.TypeFor[Result](),
	reflect.TypeFor[Finished](),
	reflect.TypeFor[Extend](),
	reflect.TypeFor[Data](),
	reflect.TypeFor[Credit](),
	reflect.TypeFor[EndSession](),
	reflect.TypeFor[Owner](),
	reflect.TypeFor[Disowned](),
	reflect.TypeFor[Lease](),
	reflect.TypeFor[Grant](),
	reflect.TypeFor[Unlease](),
	reflect.TypeFor[AskHolds](),
	reflect.TypeFor[Holds](),
	reflect.TypeFor[Ack](),
	reflect.TypeFor[Forget](),
	reflect.TypeFor[Orphans](),
	reflect.TypeFor[Adopt](),
	reflect.TypeFor[Adopted](),
	reflect.TypeFor[Review](),
	reflect.TypeFor[Verdict](),
	reflect.TypeFor[Ran](),
	reflect.TypeFor[Sees](),
	reflect.TypeFor[GuestRoute](),
}

// Text from a cell or a command need not be valid UTF-8, and must not break the link.
var decoder = sync.OnceValues(cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode)

// Encode appends m to buf, as one byte for its kind and then CBOR. The bytes of a
// [Data] belong after that, and are returned as tail so that they need not be copied.
func Encode(buf *bytes.Buffer, m Message) (tail []byte, err error) {
	kind := slices.Index(kinds, reflect.TypeOf(m).Elem())
	if kind < 0 {
		return nil, fmt.Errorf("%T is not a message", m)
	}
	if d, ok := m.(*Data); ok {
		tail = d.Bytes
	}
	buf.WriteByte(byte(kind))
	return tail, cbor.MarshalToBuffer(m, buf)
}

// Decode reads what one call of [Encode] gave. Only a [Data] refers to data afterwards.
func Decode(data []byte) (Message, error) {
	if len(data) == 0 || int(data[0]) >= len(kinds) {
		return nil, errors.New("unknown kind of message")
	}
	mode, err := decoder()
	if err != nil {
		return nil, err
	}
	m := reflect.New(kinds[data[0]]).Interface()
	if d, ok := m.(*Data); ok {
		d.Bytes, err = mode.UnmarshalFirst(data[1:], d)
	} else {
		err = mode.Unmarshal(data[1:], m)
	}
	if err != nil {
		return nil, fmt.Errorf("decode %v: %w", kinds[data[0]], err)
	}
	return m, nil
}
