package worker

import (
	"errors"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// outOfMemory is also what Go's runtime says when the system refuses it more.
const outOfMemory = "out of memory"

const (
	// mostKept is the largest heap with which a worker takes another cell.
	mostKept = 256 << 20
	// worthCollecting is how much cells may allocate before their garbage is collected between two of them.
	worthCollecting = 4 << 20
	// worthTrimming is how much they must have allocated for a collection to leave an idle worker smaller.
	// The collector's own tables take half a megabyte, which is never given back.
	worthTrimming = 2 << 20
)

// Collecting costs little between cells, when nothing is live, and much in a cell that
// builds data. So a cell's first collection is put off until the heap is 96 MiB, which
// is what lazyGC means to Go, and the usual pace applies once more than littleLive survives.
const (
	lazyGC, usualGC = 2400, 200
	littleLive      = 4 << 20
)

// memory keeps a worker within its cell's limit, and small while it waits.
type memory struct {
	limit, pace            atomic.Int64
	collectedAt, trimmedAt uint64 // bytes allocated by then
}

func (m *memory) start() {
	runtime.MemProfileRate = 0 // nobody can ask a worker for a profile
	m.trimmedAt = allocated()
	m.setPace()
}

func (m *memory) setLimit(limit int64) {
	if m.limit.Swap(limit) != limit {
		debug.SetMemoryLimit(limit / 4 * 3) // garbage must not count against the cell
	}
}

func (m *memory) setPace() {
	pace := int64(lazyGC)
	if metric("/gc/heap/live:bytes") > littleLive {
		pace = usualGC
	}
	if m.pace.Swap(pace) != pace {
		debug.SetGCPercent(int(pace))
	}
}

// enforce ends a worker that is over its limit. The system's limit, where there is one, only catches sudden growth.
func (m *memory) enforce() {
	m.setPace()
	if limit := m.limit.Load(); limit > 0 && inUse() > limit {
		if debug.FreeOSMemory(); inUse() > limit {
			die(errors.New(outOfMemory))
		}
	}
}

// bloated reports whether the heap's address space, which is never given back, has grown large.
func (m *memory) bloated() bool {
	return int64(metric("/memory/classes/total:bytes")) > min(mostKept, m.limit.Load()/2)
}

// collect runs between cells.
func (m *memory) collect() {
	if now := allocated(); now-m.collectedAt > worthCollecting {
		m.collectedAt = now
		runtime.GC()
		m.setPace()
	}
}

// trim runs when the worker has been idle for a while.
func (m *memory) trim() {
	if now := allocated(); now-m.trimmedAt > worthTrimming {
		m.collectedAt, m.trimmedAt = now, now
		debug.FreeOSMemory()
	}
}

func allocated() uint64 { return metric("/gc/heap/allocs:bytes") }

func inUse() int64 {
	return int64(metric("/memory/classes/total:bytes") - metric("/memory/classes/heap/released:bytes"))
}

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
