package files

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/manyhands-dev/manyhands/tool"
)

// Manifest returns what a sync to name need not send. It is empty if there is nothing there yet.
func (f *Files) Manifest(ctx context.Context, name string) ([]byte, error) {
	rel, err := f.changeable(ctx, name)
	if err != nil {
		return nil, at(name, err)
	}
	l, err := f.list(ctx, place{area: f.root, rel: rel}, false, func(string, item) bool { return true })
	if absent(err) {
		return manifest{}.encode(), nil
	}
	if err != nil {
		return nil, at(name, err)
	}
	return l.items.encode(), nil
}

// Pack writes the file or folder called name to w, for [Files.Stage]. With sync it
// leaves out .git, what git ignores, and what the target's manifest, have, already holds.
func (f *Files) Pack(ctx context.Context, w io.Writer, name string, sync bool, have []byte) error {
	top, err := f.readable(ctx, name)
	if err != nil {
		return at(name, err)
	}
	defer top.release()
	p := packer{verb: verbCopy, base: path.Base(path.Join(top.dir, top.rel))}
	if base := path.Base(name); isInside(base) {
		p.base = base
	}
	if sync {
		if p.have, err = decodeManifest(have); err != nil {
			return err
		}
		p.verb = verbSync
	}
	p.listing, err = f.list(ctx, top, !sync, func(name string, it item) bool {
		had := p.had(name, it)
		return had.mode == it.mode && had.size == it.size
	})
	if err != nil {
		return at(name, f.explain(top, err))
	}
	p.meter = meter{total: p.size(), report: tool.CallerOf(ctx).Progress}
	buffered := bufio.NewWriterSize(w, smallPieces)
	p.w = tar.NewWriter(buffered)
	if err := p.write(ctx, f); err != nil {
		return err
	}
	return buffered.Flush()
}

type packer struct {
	*listing
	verb, base string
	have       manifest
	w          *tar.Writer
	meter      meter
}

// meter counts the bytes written to it, and reports them as a call's progress.
type meter struct {
	sent, total int64
	report      func(string)
}

func (m *meter) Write(data []byte) (int, error) {
	m.sent += int64(len(data))
	m.report(fmt.Sprintf("%.1f of %.1f MiB sent", float64(m.sent)/(1<<20), float64(max(m.sent, m.total))/(1<<20)))
	return len(data), nil
}

// size returns the bytes of the files that are to be sent.
func (p *packer) size() (total int64) {
	for name, it := range p.items {
		if !p.spared(name, it) {
			total += it.size
		}
	}
	return total
}

// spared reports whether the target has an item already.
func (p *packer) spared(name string, it item) bool { return it.sum != "" && it == p.had(name, it) }

// had returns what the target has in the place of an item.
func (p *packer) had(name string, it item) item {
	if name == "." && !it.mode.IsDir() && p.have["."].mode.IsDir() {
		name = p.base
	}
	return p.have[name]
}

func (p *packer) write(ctx context.Context, f *Files) error {
	if err := p.note(p.verb, p.base); err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.items)), func(name string) bool { return name == "." })
	for _, name := range slices.Insert(names, 0, ".") {
		if err := errors.Join(ctx.Err(), p.put(ctx, name, p.items[name])); err != nil {
			return at(p.top.shown(path.Join(p.top.rel, name)), err)
		}
	}
	for name, had := range p.have {
		if _, kept := p.items[name]; kept || !p.items["."].mode.IsDir() ||
			p.ignores(name, had.mode.IsDir()) || f.isPrivate(path.Join(p.top.dir, p.top.rel, name)) {
			continue
		}
		if err := p.note(verbDelete, name); err != nil {
			return err
		}
	}
	return p.note(verbEnd, ".")
}

func (p *packer) note(verb, name string) error {
	return p.w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: verb + "/" + name, Format: tar.FormatGNU})
}

func (p *packer) put(ctx context.Context, name string, it item) error {
	h := &tar.Header{Name: verbPut + "/" + name, Mode: int64(it.mode.Perm()), Format: tar.FormatGNU}
	switch {
	case it.mode.IsDir():
		h.Typeflag = tar.TypeDir
	case p.spared(name, it):
		return nil
	case it.mode.IsRegular():
		return p.putFile(ctx, path.Join(p.top.rel, name), h)
	default:
		h.Typeflag, h.Linkname = tar.TypeSymlink, it.sum
	}
	return p.w.WriteHeader(h)
}

func (p *packer) putFile(ctx context.Context, rel string, h *tar.Header) error {
	fd, err := p.top.open(rel, readFlags)
	if err != nil {
		return err
	}
	defer fd.close()
	if h.Size, err = fd.size(); err != nil {
		return err
	}
	h.Typeflag = tar.TypeReg
	if err := p.w.WriteHeader(h); err != nil {
		return err
	}
	n, err := copyData(ctx, io.MultiWriter(p.w, &p.meter), io.LimitReader(fd, h.Size))
	if err == nil && n < h.Size {
		return errors.New("shrank while it was being copied; copy it again once nothing is writing it")
	}
	return err
}
