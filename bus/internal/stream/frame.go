package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/manyhands-dev/manyhands/protocol"
)

const lengthSize = 4

// Buffers up to this size are reused. Larger ones are rare, and not worth keeping.
const reusable = 2 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func release(buf *bytes.Buffer) {
	if buf.Cap() <= reusable {
		buf.Reset()
		buffers.Put(buf)
	}
}

// A Part is some of a stream, in two pieces so that the bytes of a
// [protocol.Data] are not copied to join their header.
type Part struct{ Head, Tail []byte }

func (p Part) size() int { return len(p.Head) + len(p.Tail) }

// cut returns up to the first n bytes, and the rest.
func (p Part) cut(n int) (first, rest Part) {
	h := min(n, len(p.Head))
	t := min(n-h, len(p.Tail))
	return Part{p.Head[:h], p.Tail[:t]}, Part{p.Head[h:], p.Tail[t:]}
}

// Batch frames the first n messages, stopping once it has size bytes or a tail.
// No message may be longer than limit.
func Batch(messages []protocol.Message, size int, limit int64) (batch Part, n int, err error) {
	buf := buffers.Get().(*bytes.Buffer)
	defer release(buf)
	for ; n < len(messages) && buf.Len() < size && len(batch.Tail) == 0; n++ {
		if batch.Tail, err = frame(buf, messages[n], limit); err != nil {
			return Part{}, n, err
		}
	}
	if batch.Head = buf.Bytes(); buf.Cap() <= reusable {
		batch.Head = bytes.Clone(batch.Head)
	}
	return batch, n, nil
}

func frame(buf *bytes.Buffer, m protocol.Message, limit int64) (tail []byte, err error) {
	start := buf.Len()
	buf.Write(make([]byte, lengthSize))
	if tail, err = protocol.Encode(buf, m); err != nil {
		return nil, err
	}
	size := int64(buf.Len() - start - lengthSize + len(tail))
	binary.BigEndian.PutUint32(buf.Bytes()[start:], uint32(size))
	return tail, checkSize(size, limit)
}

func checkSize(size, limit int64) error {
	if size > limit {
		return fmt.Errorf("a message of %d bytes is over the link's limit of %d", size, limit)
	}
	return nil
}

// Frames finds the messages in a stream that [Batch] wrote, however it was cut.
type Frames struct {
	Limit   int64
	rest    []byte        // of the last part fed
	partial *bytes.Buffer // the start of a frame that spans parts
}

// Feed adds the next part of the stream, once Next has returned nil. It must not change afterwards.
func (f *Frames) Feed(part []byte) { f.rest = part }

// Next returns the next message, or nil if it needs more of the stream.
func (f *Frames) Next() (protocol.Message, error) {
	if f.partial == nil && len(f.rest) >= lengthSize {
		if size := frameSize(f.rest); size <= min(int64(len(f.rest)), lengthSize+f.Limit) {
			whole := f.rest[:size]
			f.rest = f.rest[size:]
			return protocol.Decode(whole[lengthSize:])
		}
	}
	if len(f.rest) == 0 || !f.gather(lengthSize) {
		return nil, nil
	}
	size := frameSize(f.partial.Bytes())
	if err := checkSize(size-lengthSize, f.Limit); err != nil || !f.gather(int(size)) {
		return nil, err
	}
	whole := f.partial
	f.partial = nil
	m, err := protocol.Decode(whole.Bytes()[lengthSize:])
	if _, refers := m.(*protocol.Data); !refers {
		release(whole)
	}
	return m, err
}

func frameSize(start []byte) int64 { return lengthSize + int64(binary.BigEndian.Uint32(start)) }

// gather moves bytes to partial until it has size, and reports whether it has.
func (f *Frames) gather(size int) bool {
	if f.partial == nil {
		f.partial = buffers.Get().(*bytes.Buffer)
	}
	have := f.partial.Len()
	n := min(max(size-have, 0), len(f.rest))
	if n > f.partial.Available() {
		// Memory follows the bytes that came, not the length that was claimed.
		f.partial.Grow(min(size, 8*(have+n)) - have)
	}
	f.partial.Write(f.rest[:n])
	f.rest = f.rest[n:]
	return have+n >= size
}
