package stream

import (
	"encoding/binary"
	"errors"
)

// Kind says what a [Packet] is for.
type Kind uint8

// The kinds of packet.
const (
	Data  Kind = iota + 1 // Body is the next part of the stream
	End                   // the stream ends here
	Beat                  // only the header
	Ping                  // a Beat that asks for one back
	Reset                 // the link is lost, and Body says why
)

const headerSize = 1 + 8*4 + 4*2

// Packet is what one side of a link publishes. Whatever its kind, it tells the
// other side how far both streams have come.
type Packet struct {
	Kind     Kind
	Link     uint64
	Position uint64 // where Body belongs; in a Beat or Ping, how far the sender has sent
	Received uint64 // how much the sender has, and need not be sent again
	Read     uint64 // how much the sender's reader has taken, which opens the window
	Round    uint32 // rises each time the sender goes back to resend
	Missed   uint32 // the other side's round in which the sender saw a gap, or 0
	Body     []byte
	tail     []byte // follows Body on the wire, and is parsed as part of it
}

// Append appends the packet's wire form to b.
func (p Packet) Append(b []byte) []byte {
	b = append(b, byte(p.Kind))
	b = binary.BigEndian.AppendUint64(b, p.Link)
	b = binary.BigEndian.AppendUint64(b, p.Position)
	b = binary.BigEndian.AppendUint64(b, p.Received)
	b = binary.BigEndian.AppendUint64(b, p.Read)
	b = binary.BigEndian.AppendUint32(b, p.Round)
	b = binary.BigEndian.AppendUint32(b, p.Missed)
	return append(append(b, p.Body...), p.tail...)
}

var errMalformed = errors.New("malformed packet")

// Parse reads what [Packet.Append] wrote. The packet's Body refers to b.
func Parse(b []byte) (Packet, error) {
	if len(b) < headerSize || Kind(b[0]) < Data || Kind(b[0]) > Reset {
		return Packet{}, errMalformed
	}
	return Packet{
		Kind:     Kind(b[0]),
		Link:     binary.BigEndian.Uint64(b[1:]),
		Position: binary.BigEndian.Uint64(b[9:]),
		Received: binary.BigEndian.Uint64(b[17:]),
		Read:     binary.BigEndian.Uint64(b[25:]),
		Round:    binary.BigEndian.Uint32(b[33:]),
		Missed:   binary.BigEndian.Uint32(b[37:]),
		Body:     b[headerSize:],
	}, nil
}

// overhead is what a packet adds to the position besides its bytes, so that the
// window bounds the memory of many tiny packets too.
const overhead = 128

func cost(size int) uint64 { return uint64(size) + overhead }
