// Package topology finds and reads topology.hcl, and decides whether one that was
// found may be used. It gives options, and starts nothing.
package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/manyhands-dev/manyhands/codemode"
	"github.com/manyhands-dev/manyhands/internal/pathname"
)

// FileName is the name under which a config is looked for.
const FileName = "topology.hcl"

const (
	defaultBrainListen = "127.0.0.1:7400"
	defaultBusListen   = "127.0.0.1:7422"
)

// Config is what the files say, with every path absolute.
type Config struct {
	// Options lack only what no file can say: the state folder, the bus, the journal and the logger.
	Options codemode.Options
	Brain   Brain
	Bus     Bus
	// Files are the configs that were read, the user's own first.
	Files []string
	// Variables are those of the environment that env() has read.
	Variables []string
	// Digest is the same for the same files with the same content, imports included. It is empty without a file.
	Digest string
}

// Brain is where a brain serves HTTP.
type Brain struct {
	Listen          string
	TLSCert, TLSKey string
}

// Bus has either the embedded server's Listen or the URL of the operator's cluster.
type Bus struct {
	Listen, Advertise string
	URL, Creds, CA    string
}

// Source says which config to load.
type Source struct {
	// File, if set, is the only config that is read. Otherwise the user's own is, if there is one.
	File string
	// Search lays the current folder's config over the user's own. It has no effect with File.
	Search bool
	// Root, if set, is the local hand's, whatever a config says.
	Root string
}

// UserFile returns the path of the user's own config, which need not exist.
func UserFile() (string, error) {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for your own config: %w", err)
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "manyhands", FileName), nil
}

// Load reads a config. A found one that needs trust and lacks it gives an [*UntrustedError].
func Load(s Source) (*Config, error) {
	own, found := s.File, ""
	if own == "" {
		own = presentUserFile()
		if s.Search && inOpenFolder() && present(FileName) && !pathname.Same(own, FileName) {
			found = FileName
		}
	}
	l, err := load(s.Root, own, found)
	if err == nil && found != "" {
		err = l.last().checkTrust()
	}
	if err != nil {
		return nil, err
	}
	return l.finish(), nil
}

func presentUserFile() string {
	if path, err := UserFile(); err == nil && present(path) {
		return path
	}
	return ""
}

// inOpenFolder is false where sudo or runuser has left a user in a folder of someone else's.
func inOpenFolder() bool {
	_, err := os.Stat(".")
	return !errors.Is(err, fs.ErrPermission)
}

// present counts a broken link, so that its rules are missed aloud.
func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// loader lays files over one another.
type loader struct {
	Config
	root  string
	files []*file
}

// load reads the files that have a path, in order.
func load(root string, paths ...string) (*loader, error) {
	l := &loader{root: root}
	for _, path := range paths {
		if path == "" {
			continue
		}
		if err := l.add(path); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *loader) last() *file { return l.files[len(l.files)-1] }

// project is the folder that imported servers and hooks work on.
func (l *loader) project() string {
	dir, _ := filepath.Abs(cmp.Or(l.root, l.Options.Local.Root, "."))
	return dir
}

func (l *loader) finish() *Config {
	c := &l.Config
	c.Options.Local.Root = cmp.Or(l.root, c.Options.Local.Root)
	c.Brain.Listen = cmp.Or(c.Brain.Listen, defaultBrainListen)
	if c.Bus.URL == "" {
		c.Bus.Listen = cmp.Or(c.Bus.Listen, defaultBusListen)
	}
	for _, secret := range []string{c.Brain.TLSKey, c.Bus.Creds} {
		if secret != "" {
			c.Options.Private = append(c.Options.Private, secret)
		}
	}
	for _, f := range l.files {
		c.Files = append(c.Files, f.path)
		c.Digest = digest([]byte(c.Digest + f.digest))
	}
	return c
}

// Loopback reports whether a host, with or without a port, can only be this machine.
func Loopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
