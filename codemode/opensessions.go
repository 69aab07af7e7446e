package codemode

import (
	"container/list"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/manyhands-dev/manyhands/internal/lazymap"
	"github.com/manyhands-dev/manyhands/journal"
)

const (
	maxIdleSessions = 256         // how many unused sessions stay open
	closeIdleAfter  = time.Minute // and for how long
	maxRecent       = 64          // how many of a session's ended cells keep their last result in memory
	keepRecent      = time.Minute // and for how long; then the journal gives it
)

// session is a session's journal while it is open, and its cells on this brain.
type session struct {
	key, name, user string
	journal         *journal.Session
	adopting        sync.Mutex
	taken           sync.Map // by cell, how often another brain has been seen to adopt it from this one
	relays          sync.Map // by the id of a request to another brain, the channel for its reply

	// The mutex of [sessions] guards the rest.
	users     int
	idle      *list.Element
	idleSince time.Time
	live      map[string]*cell
	recent    []recentCell
}

func (s *session) timesTaken(cell string) int {
	stored, _ := s.taken.Load(cell)
	n, _ := stored.(int)
	return n
}

// recentCell ended after it had yielded, so wait may be asked about it.
type recentCell struct {
	*cell
	retired time.Time
}

// sessions are those that are open. Mutexes are taken in this order: a session's
// adopting, a cell's publishing, then either the journal's or the cell's, and last this one.
type sessions struct {
	runtime *Runtime

	mu      sync.Mutex
	byKey   map[string]*session
	idle    list.List // least recently used first
	live    map[string]*cell
	closing bool
}

// acquire opens a session. The caller must release it.
func (all *sessions) acquire(key string, header journal.Header) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closing {
		return nil, ErrClosed
	}
	s := all.byKey[key]
	if s == nil {
		log, err := journal.Open(all.runtime.opts.Journal, key, header)
		if err != nil {
			return nil, err
		}
		s = &session{key: key, name: header.Session, user: header.User, journal: log}
		log.Foreign = func(r *journal.Record) { all.runtime.hearOtherBrain(s, r) }
		lazymap.Put(&all.byKey, key, s)
	}
	if s.users++; s.idle != nil {
		all.idle.Remove(s.idle)
		s.idle = nil
	}
	return s, nil
}

// acquireKey opens a session that exists, of which only the key is known.
func (all *sessions) acquireKey(key string) (*session, error) {
	all.mu.Lock()
	known := all.byKey[key]
	all.mu.Unlock()
	if known != nil {
		return all.acquire(key, journal.Header{Session: known.name, User: known.user})
	}
	header, err := journal.ReadHeader(all.runtime.opts.Journal, key)
	if err != nil {
		return nil, err
	}
	return all.acquire(key, header)
}

func (all *sessions) release(s *session) {
	all.mu.Lock()
	all.unuse(s)
	crowded := all.idle.Len() > maxIdleSessions
	all.mu.Unlock()
	if crowded {
		all.closeIdle()
	}
}

// unuse needs all.mu.
func (all *sessions) unuse(s *session) {
	if s.users--; s.users == 0 {
		s.idle, s.idleSince = all.idle.PushBack(s), time.Now()
	}
}

func (all *sessions) closeIdle() {
	for s := all.oldestIdle(); s != nil; s = all.oldestIdle() {
		// It is written out while it can still be found, so that whoever opens it next reads all of it.
		if err := s.journal.Flush(); err != nil {
			all.runtime.log.Error("records were lost", "session", s.name, "error", err)
		}
		all.mu.Lock()
		unused := s.users == 0 && s.idle == nil && all.byKey[s.key] == s
		if unused {
			delete(all.byKey, s.key)
		}
		all.mu.Unlock()
		if unused {
			s.journal.Close()
		}
	}
}

func (all *sessions) oldestIdle() *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	oldest := all.idle.Front()
	if oldest == nil {
		return nil
	}
	s := oldest.Value.(*session)
	if all.idle.Len() <= maxIdleSessions && time.Since(s.idleSince) < closeIdleAfter {
		return nil
	}
	all.idle.Remove(oldest)
	s.idle = nil
	return s
}

// add makes a cell live, which keeps its session open.
func (all *sessions) add(c *cell) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closing {
		return ErrClosed
	}
	c.session.users++
	lazymap.Put(&c.session.live, c.id, c)
	lazymap.Put(&all.live, c.id, c)
	return nil
}

// retire ends a cell's life on this brain. If it is remembered, wait finds it without reading the journal.
func (all *sessions) retire(c *cell, remember bool) {
	s := c.session
	all.mu.Lock()
	delete(s.live, c.id)
	delete(all.live, c.id)
	if remember {
		s.recent = append(slices.Delete(s.recent, 0, max(0, len(s.recent)+1-maxRecent)), recentCell{c, time.Now()})
	}
	all.unuse(s) // and not release, which may write, while the cell's mutex is held
	all.mu.Unlock()
}

// cell returns a session's cell if it is in memory.
func (all *sessions) cell(s *session, id string) *cell {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range s.recent {
		if c.id == id && !c.adoptedAway() {
			return c.cell
		}
	}
	return s.live[id]
}

// cells lists the live cells of a session, or of all if s is nil.
func (all *sessions) cells(s *session) (cells []*cell) {
	all.mu.Lock()
	defer all.mu.Unlock()
	live := all.live
	if s != nil {
		live = s.live
	}
	for _, c := range live {
		cells = append(cells, c)
	}
	return cells
}

func (all *sessions) forgetRecent(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.recent = nil
}

func (all *sessions) forgetOld() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byKey {
		s.recent = slices.DeleteFunc(s.recent, func(c recentCell) bool { return time.Since(c.retired) > keepRecent })
	}
}

func (all *sessions) opened() []*session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byKey))
}

func (all *sessions) closedError() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closing {
		return ErrClosed
	}
	return nil
}

// refuseNew returns the cells that are still live.
func (all *sessions) refuseNew() []*cell {
	all.mu.Lock()
	all.closing = true
	all.mu.Unlock()
	return all.cells(nil)
}

func (all *sessions) close() (err error) {
	all.mu.Lock()
	open := all.byKey
	all.byKey = nil
	all.mu.Unlock()
	for _, s := range open {
		err = errors.Join(err, s.journal.Close())
	}
	return err
}
