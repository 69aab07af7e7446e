package codemode

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/manyhands-dev/manyhands/internal/lazymap"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/protocol"
)

// values are the stored values that a cell sees.
type values struct {
	atStart journal.Values
	own     map[string]json.RawMessage // all that it has stored; nil is a deletion
	unsaved map[string]bool            // the keys of own that are not yet published
	upto    map[string]uint64          // by part, the last report in own
	saved   map[string]uint64          // and the last that is durable
}

func (v *values) pending() bool { return len(v.unsaved) > 0 }

func (v *values) published(part string) bool { return v.upto[part] == v.saved[part] }

func (v *values) get(key string) json.RawMessage {
	if value, stored := v.own[key]; stored {
		return value
	}
	return v.atStart.Get(key)
}

func (v *values) keys() []string {
	keys := slices.Collect(maps.Keys(v.own))
	for key := range v.atStart.All {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return v.get(key) == nil })
}

// change returns what the next publication writes, with more added.
func (v *values) change(more map[string][]byte) *journal.Change {
	change := &journal.Change{Set: map[string]json.RawMessage{}, Upto: maps.Clone(v.upto)}
	add := func(key string, value []byte) {
		if len(value) == 0 {
			change.Deleted = append(change.Deleted, key)
		} else {
			change.Set[key] = value
		}
	}
	for key := range v.unsaved {
		if _, replaced := more[key]; !replaced {
			add(key, v.own[key])
		}
	}
	for key, value := range more {
		add(key, value)
	}
	return change
}

// checkStored refuses a change that takes a session over its limits. One that makes room is always allowed.
func checkStored(before journal.Values, change *journal.Change) error {
	after := before.With(change)
	if after.Size() > max(protocol.MaxStored, before.Size()) || after.Len() > max(protocol.MaxKeys, before.Len()) {
		return fmt.Errorf("a session may store %d MiB under %d keys; delete values with store(key, undefined), or write the data to a file", protocol.MaxStored>>20, protocol.MaxKeys)
	}
	return nil
}

func notStored(err error) journal.End {
	return failure("StoreError", "the cell's latest values were not stored: %v", err)
}

// store needs the cell's mutex.
func (p *part) store(m *protocol.Store) {
	c, v := p.cell, &p.cell.values
	if m.Seq <= c.record.Published[p.name()] || c.spoiled && c.stopping.Name == "StoreError" {
		return
	}
	if err := checkStored(v.atStart, v.change(m.Values)); err != nil {
		c.spoil(notStored(err))
		return
	}
	for key, value := range m.Values {
		if len(value) == 0 {
			value = nil
		}
		lazymap.Put(&v.own, key, value)
		lazymap.Put(&v.unsaved, key, true)
	}
	lazymap.Put(&v.upto, p.name(), m.Seq)
}

// publish makes the cell's writes visible to later cells, and durable. If it cannot, the cell fails.
func (c *cell) publish() {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	c.mu.Lock()
	if !c.values.pending() || c.left {
		c.mu.Unlock()
		return
	}
	record := &journal.Record{Kind: journal.Stored, Cell: c.id, Change: c.values.change(nil)}
	c.values.unsaved = nil
	c.mu.Unlock()

	err := c.session.journal.Update(func(state journal.State) ([]*journal.Record, error) {
		if c.adoptedAway() {
			return nil, errLeft
		}
		return []*journal.Record{record}, checkStored(state.Values, record.Change)
	})
	if err == nil {
		err = c.session.journal.Sync()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(err, errLeft) {
		return
	} else if err != nil {
		c.spoil(notStored(err))
		return
	}
	c.values.saved = record.Change.Upto
	c.apply(record)
}

// handOver records what one part of a cell has stored and printed, before another
// acts on it. After an adoption their hands repeat their reports in any order.
func (c *cell) handOver() {
	c.mu.Lock()
	adoptable := c.record.Start.Outlive
	c.mu.Unlock()
	if adoptable {
		c.publish()
		_ = c.session.journal.Flush() // the next changing call or yield reports a failure
	}
}
