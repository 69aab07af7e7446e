package protocol

import (
	"context"
	"errors"
	"time"

	"github.com/manyhands-dev/manyhands/tool"
)

// CallInfo describes a call for the record.
type CallInfo struct {
	ID      uint32
	Tool    string        `cbor:",omitempty"`
	Effect  tool.Effect   `cbor:",omitempty"`
	Hand    string        `cbor:",omitempty"` // where it was sent; empty for its cell's hand
	Summary string        `cbor:",omitempty"` // its arguments, shortened
	Made    time.Duration `cbor:",omitempty"` // since its cell began, as the clocks of two machines differ
	Waited  time.Duration `cbor:",omitempty"` // for its turn, its hooks and its hold
	Blocked time.Duration `cbor:",omitempty"` // how long others kept it from its hold
	Behind  string        `cbor:",omitempty"` // who did, if that was long enough to be seen
}

// CallState is what became of a call.
type CallState string

// The ends of a call.
const (
	Done       CallState = "done"
	Failed     CallState = "failed"
	Cancelled  CallState = "cancelled"   // it started, and was stopped
	NotStarted CallState = "not started" // certainly
	Unknown    CallState = "unknown"     // it may have run, in part or whole
)

// Outcome is how a call ended.
type Outcome struct {
	State    CallState
	Value    tool.Value    `cbor:",omitzero"`
	Error    string        `cbor:",omitempty"`
	ExitCode *int          `cbor:",omitempty"` // of a command
	Waited   time.Duration `cbor:",omitempty"` // for a hold, on the hand that it was sent to
	Blocked  time.Duration `cbor:",omitempty"` // with Behind, as in the CallInfo of that hand
	Behind   string        `cbor:",omitempty"`
	Took     time.Duration `cbor:",omitempty"`
}

// OutcomeOf classifies what a tool's function returned when it was given ctx.
func OutcomeOf(ctx context.Context, value tool.Value, err error) Outcome {
	switch {
	case err == nil:
		return Outcome{State: Done, Value: value}
	case errors.Is(err, tool.ErrNotStarted):
		return Refusal(err)
	case errors.Is(err, tool.ErrUnknown):
		return Outcome{State: Unknown, Error: err.Error()}
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return Outcome{State: Cancelled, Error: "the call was cancelled"}
	}
	return Outcome{State: Failed, Error: err.Error()}
}

// Refusal is the outcome of a call that did not start.
func Refusal(why error) Outcome { return Outcome{State: NotStarted, Error: why.Error()} }

// Err is the inverse of [OutcomeOf].
func (o Outcome) Err() error {
	switch o.State {
	case Done:
		return nil
	case NotStarted:
		return tool.NotStarted(errors.New(o.Error))
	case Unknown:
		return tool.Unknown(errors.New(o.Error))
	}
	return errors.New(o.Error)
}

// Resolve asks the brain what a cell means by a tool's name.
type Resolve struct {
	To
	Name string
}

// Route answers [Resolve].
type Route struct {
	To
	Name    string
	Tool    string      `cbor:",omitempty"` // the name that calls and records use
	Effect  tool.Effect `cbor:",omitempty"`
	Machine bool        `cbor:",omitempty"` // hands have the tool; otherwise the brain does
	Error   string      `cbor:",omitempty"`
	Catalog uint64      `cbor:",omitempty"` // it holds for every cell whose Start has this Catalog; 0 for none

	Deny, Ask  []string `cbor:",omitempty"` // the rules about a machine tool on this hand
	FetchHosts []string `cbor:",omitempty"`
	// Before and After say that a call needs a [Review] then.
	Before, After bool `cbor:",omitempty"`
}

// GuestRoute gives a hand the route of a machine tool for all the guests of this link.
type GuestRoute struct{ Route Route }

// Locate asks the brain which hand a cell means by a name or labels.
type Locate struct {
	To
	Selector string
}

// Location answers [Locate].
type Location struct {
	To
	Selector  string
	Hand      string `cbor:",omitempty"` // empty for the cell's own
	Workspace string `cbor:",omitempty"` // empty for the cell's own
	Error     string `cbor:",omitempty"`
}

// Intent asks the brain to record, durably, that a changing call is about to start.
type Intent struct {
	To
	Call CallInfo
}

// Recorded answers [Intent].
type Recorded struct {
	To
	ID    uint32
	Error string `cbor:",omitempty"`
}

// Call asks the other side to run a tool. The brain runs it or passes it on; a
// hand runs it for a guest cell.
type Call struct {
	To
	Call   CallInfo
	Args   []byte
	Route  *Route `cbor:",omitempty"` // from the brain, unless a [GuestRoute] stands for Call.Tool
	Root   string `cbor:",omitempty"` // from the brain: see [tool.Caller]
	Stream bool   `cbor:",omitempty"` // from the brain: a [Stream] flows beside the call
	Again  bool   `cbor:",omitempty"` // it was sent before, to or by a brain that has gone
}

// Cancel asks the other side to stop a [Call]. A [Result] still follows.
type Cancel struct {
	To
	ID uint32
}

// Result answers [Call].
type Result struct {
	Report
	ID      uint32
	Outcome Outcome
}

// Finished reports a call that ended without the brain. Its outcome has a value
// only if the call could change something.
type Finished struct {
	Report
	Call    CallInfo
	Outcome Outcome
	Bytes   int `cbor:",omitempty"` // the size of its value
}

// Extend reports that a call with its own time limit has started.
type Extend struct {
	To
	Timeout time.Duration
}

// Data is the next part of the stream of a guest's call. Empty Bytes end the stream.
type Data struct {
	Cell  string
	ID    uint32
	Bytes []byte `cbor:"-"` // see Encode
}

// Credit says that one [Data] was consumed, so that another may be sent.
type Credit struct {
	To
	ID uint32
}

// Target implements [Addressed].
func (d *Data) Target() string { return d.Cell }
