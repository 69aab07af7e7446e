package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"
)

// A copy travels as a tar stream. Each entry's name starts with a verb:
//
//	copy-1/NAME or sync-1/NAME   first: the version, and the last name of the source
//	put/PATH                     a file, link or folder, after its parent; the source itself is put/.
//	delete/PATH                  something in the manifest that the source does not have
//	end/.                        last, so that a stream that is cut short is seen to be
const (
	verbCopy   = "copy-1"
	verbSync   = "sync-1"
	verbPut    = "put"
	verbDelete = "delete"
	verbEnd    = "end"

	manifestVersion = "manifest-1\x00"
	maxCopied       = 2_000_000 // entries in one copy
	maxNames        = 512 << 20 // bytes of their paths

	largePiece = 248 << 10 // of a file: whole pages, and one message on the bus
	// smallPieces gathers headers and small files. At no more than half of largePiece, it lets those pass uncopied.
	smallPieces = largePiece / 2
)

var errTooMany = fmt.Errorf("has over %d files and folders, or over %d MiB of paths; copy it in parts", maxCopied, maxNames>>20)

// An item is a file, link or folder in a copy.
type item struct {
	mode fs.FileMode // its type and permissions
	size int64
	sum  string // the hex SHA-256 of a file, or the target of a link
}

// A manifest is what a target has, by path from the top of the copy, which is ".".
type manifest map[string]item

// encode writes fields that end in NUL, since a path can hold any other byte.
func (m manifest) encode() []byte {
	out := []byte(manifestVersion)
	for name, it := range m {
		out = fmt.Appendf(out, "%s\x00%d\x00%d\x00%s\x00", name, uint32(it.mode), it.size, it.sum)
	}
	return out
}

func decodeManifest(data []byte) (manifest, error) {
	m := manifest{}
	body, ok := strings.CutPrefix(string(data), manifestVersion)
	if !ok && len(data) > 0 {
		return nil, errors.New("the target's manifest has another version; upgrade the older hand")
	}
	for body != "" {
		fields := strings.SplitN(body, "\x00", 5)
		if len(fields) < 5 || fields[0] != "." && !isInside(fields[0]) {
			return nil, errBadManifest
		}
		mode, errMode := strconv.ParseUint(fields[1], 10, 32)
		size, errSize := strconv.ParseInt(fields[2], 10, 64)
		if errMode != nil || errSize != nil || len(m) > maxCopied {
			return nil, errBadManifest
		}
		m[fields[0]], body = item{fs.FileMode(mode), size, fields[3]}, fields[4]
	}
	return m, nil
}

var errBadManifest = errors.New("the target's manifest is damaged")

var copyBuffers = sync.Pool{New: func() any { return new([largePiece]byte) }}

func copyData(ctx context.Context, w io.Writer, r io.Reader) (int64, error) {
	buf := copyBuffers.Get().(*[largePiece]byte)
	defer copyBuffers.Put(buf)
	return io.CopyBuffer(struct{ io.Writer }{w}, cancellable{ctx, r}, buf[:])
}

// cancellable stops a long read when its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
