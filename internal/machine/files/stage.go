package files

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// stagedTop is the name of the copy in its staging folder.
const stagedTop = "copy"

// Copied counts the files and links that a copy sent, and their bytes.
type Copied struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Staged is a copy that has arrived and is not yet in place.
type Staged struct {
	files   *Files
	name    string // as the caller wrote it
	rel     string // the real path that the copy will have
	base    string // the source's last name
	sync    bool
	folders map[string]fs.FileMode // by path from the top of the copy
	deletes map[string]bool
	copied  Copied

	mu      sync.Mutex
	staging *staging // nil once committed or discarded
}

// Stage receives what [Files.Pack] wrote, as a copy to be called name. It changes no
// file of the workspace, so it needs no hold. It does not trust the stream.
func (f *Files) Stage(ctx context.Context, r io.Reader, name string) (*Staged, error) {
	s := &Staged{files: f, name: name, folders: map[string]fs.FileMode{}, deletes: map[string]bool{}}
	var err error
	if s.rel, err = f.copyTarget(ctx, name); err != nil {
		return nil, at(name, err)
	}
	f.editing.Lock()
	s.staging, err = f.newStaging()
	f.editing.Unlock()
	if err != nil {
		return nil, err
	}
	if err := s.receive(ctx, tar.NewReader(bufio.NewReaderSize(cancellable{ctx, r}, smallPieces))); err != nil {
		s.Discard()
		return nil, f.orFenced(err)
	}
	return s, nil
}

// copyTarget returns the real path of name, if a copy could be renamed to it.
func (f *Files) copyTarget(ctx context.Context, name string) (string, error) {
	rel, err := f.changeable(ctx, name)
	if err != nil {
		return "", err
	}
	for dir := rel; ; dir = path.Dir(dir) {
		switch info, err := f.root.Lstat(dir); {
		case absent(err) && dir != ".":
		case err != nil:
			return "", err
		case info.IsDir():
			return rel, nil
		case dir != rel:
			return "", notFolder(dir)
		default:
			return rel, mustBeFile(info.Mode())
		}
	}
}

func badStream(format string, a ...any) error {
	return fmt.Errorf("the copy's stream is damaged: "+format, a...)
}

func (s *Staged) receive(ctx context.Context, r *tar.Reader) error {
	var syncing errgroup.Group
	syncing.SetLimit(syncsAtOnce)
	err := s.entries(ctx, r, &syncing)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the copy was cut short, and nothing was changed")
	}
	if err == nil {
		for name, mode := range s.folders {
			syncing.Go(func() error { return s.finishFolder(name, mode) })
		}
	}
	if syncErr := syncing.Wait(); err == nil {
		return syncErr
	}
	return err
}

func (s *Staged) entries(ctx context.Context, r *tar.Reader, syncing *errgroup.Group) error {
	for n, named := 0, 0; n <= 2*maxCopied && named <= maxNames; n++ {
		h, err := r.Next()
		if err != nil {
			return err
		}
		named += len(h.Name)
		switch verb, name, _ := strings.Cut(h.Name, "/"); {
		case len(name) > maxPath || name != "." && !isInside(name):
			return badStream("%.200q is not a path inside the copy", name)
		case n == 0 && (verb == verbCopy || verb == verbSync) && !strings.Contains(name, "/"):
			s.base, s.sync = name, verb == verbSync
		case n == 0:
			return errors.New("the copy's stream has another version; upgrade the older hand")
		case verb == verbPut:
			err = s.put(ctx, name, h, r, syncing)
		case verb == verbDelete && s.sync && name != ".":
			s.deletes[name] = true
		case verb == verbEnd:
			return nil
		default:
			return badStream("unexpected entry %.200q", h.Name)
		}
		if err != nil {
			return err
		}
	}
	return errTooMany
}

// staged returns where a path of the copy is until it is put in place.
func (s *Staged) staged(name string) string { return path.Join(s.staging.dir, stagedTop, name) }

// aim settles the copy's real path, now that it is known to be a folder or a file.
func (s *Staged) aim(ctx context.Context, folder bool) (rel string, err error) {
	if rel, err = s.files.copyTarget(ctx, s.name); err != nil {
		return "", at(s.name, err)
	}
	info, err := s.files.root.Lstat(rel)
	switch exists := err == nil; {
	case folder && exists && !info.IsDir():
		return "", at(s.name, errors.New("is a file, and the source is a folder"))
	case !folder && (exists && info.IsDir() || strings.HasSuffix(s.name, "/")):
		name := path.Join(rel, s.base)
		rel, err = s.files.copyTarget(ctx, name)
		return rel, at(name, err)
	}
	return rel, nil
}

func (s *Staged) put(ctx context.Context, name string, h *tar.Header, r io.Reader, syncing *errgroup.Group) (err error) {
	if name == "." {
		if s.rel, err = s.aim(ctx, h.Typeflag == tar.TypeDir); err != nil {
			return err
		}
	}
	if err := s.admit(name, h); err != nil {
		return err
	}
	parent, err := s.files.root.open(path.Dir(s.staged(name)), folderFlags)
	if err != nil {
		return err
	}
	defer parent.close()
	base, mode := path.Base(s.staged(name)), fs.FileMode(h.Mode).Perm()
	switch h.Typeflag {
	case tar.TypeDir:
		s.folders[name], err = mode, unix.Mkdirat(int(parent), base, 0o700)
	case tar.TypeSymlink:
		s.copied.Files++
		err = unix.Symlinkat(h.Linkname, int(parent), base)
	default:
		err = s.putFile(ctx, parent, base, mode, r, syncing)
	}
	return at(path.Join(s.rel, name), err)
}

// admit refuses an entry that an honest source does not send, or that may not be put in place.
func (s *Staged) admit(name string, h *tar.Header) error {
	_, inFolder := s.folders[path.Dir(name)]
	switch {
	case h.Typeflag != tar.TypeDir && h.Typeflag != tar.TypeReg && (h.Typeflag != tar.TypeSymlink || name == "."),
		len(h.PAXRecords) > 0: // a sparse file could fill the disk with a few bytes
		return badStream("%q is not a file, link or folder", name)
	case name != "." && !inFolder:
		return badStream("%q is not in a folder of the copy", name)
	case s.sync && slices.Contains(strings.Split(spelling(name), "/"), gitFolder):
		return badStream("a sync never sends %q", name)
	}
	rel := path.Join(s.rel, name)
	return at(rel, s.files.guardInside(rel))
}

func (s *Staged) putFile(ctx context.Context, parent descriptor, name string, mode fs.FileMode, r io.Reader, syncing *errgroup.Group) error {
	fd, err := openAt(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w := newEagerWriter(fd, name)
	n, err := copyData(ctx, w, r)
	if err != nil {
		_ = errors.Join(w.behind.Wait(), w.file.Close())
		return err
	}
	s.copied.Files, s.copied.Bytes = s.copied.Files+1, s.copied.Bytes+n
	syncing.Go(func() error { return errors.Join(w.file.Chmod(mode), w.behind.Wait(), w.file.Sync(), w.file.Close()) })
	return nil
}

// finishFolder leaves a folder open to its owner, who has yet to move things out of it.
func (s *Staged) finishFolder(name string, mode fs.FileMode) error {
	if err := s.files.root.Chmod(s.staged(name), mode|ownerAccess); err != nil {
		return err
	}
	return s.files.syncFolder(s.staged(name))
}

const ownerAccess = 0o700

// An eagerWriter syncs a large file while the rest of it is arriving, so that little is left to sync.
type eagerWriter struct {
	file    *os.File
	fd      descriptor
	pending int
	behind  errgroup.Group // its error counts, since the system reports a lost write to only one sync
}

func newEagerWriter(fd descriptor, name string) *eagerWriter {
	w := &eagerWriter{file: fd.file(name), fd: fd}
	w.behind.SetLimit(1)
	return w
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	if w.pending += len(p); w.pending > 16<<20 && w.behind.TryGo(w.settle) {
		w.pending = 0
	}
	return w.file.Write(p)
}

// settle frees what is on the disk from the cache, so that the rest reuses that memory and evicts no other file.
func (w *eagerWriter) settle() error {
	defer uncache(w.fd)
	return w.file.Sync()
}

// Discard removes what was staged. It is safe after Commit, and more than once.
func (s *Staged) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard()
}

func (s *Staged) discard() {
	if s.staging != nil {
		s.staging.close()
		s.staging = nil
	}
}
