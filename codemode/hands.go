package codemode

import (
	"context"

	"github.com/manyhands-dev/manyhands/internal/fleet"
	"github.com/manyhands-dev/manyhands/protocol"
	"github.com/manyhands-dev/manyhands/sandbox"
	"github.com/manyhands-dev/manyhands/scheduler"
)

// HandInfo is one line of the list of hands.
type HandInfo = fleet.Entry

// Hands lists the hands that a caller can use, by name.
func (r *Runtime) Hands(caller Caller) []HandInfo {
	return r.fleet.Roster(scheduler.Selector{}, fleet.Asker{User: caller.User, Local: caller.Local})
}

// Stats are the figures of a brain that no event carries.
type Stats struct {
	Workers, IdleWorkers int // of the hands in this process
	Links                fleet.Links
}

// Stats returns them as they are now.
func (r *Runtime) Stats() Stats {
	stats := Stats{Links: r.fleet.Links()}
	if workers, ok := r.opts.Evaluator.(*sandbox.Workers); ok {
		stats.Workers, stats.IdleWorkers = workers.Count()
	}
	return stats
}

// AwaitHand returns once the hand with this name on the bus is attached.
func (r *Runtime) AwaitHand(ctx context.Context, name string) error {
	_, err := r.awaitHand(ctx, name)
	return err
}

func (r *Runtime) awaitHand(ctx context.Context, name string) (*fleet.Hand, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	h, err := r.fleet.Await(ctx, name)
	if err != nil && r.ctx.Err() != nil {
		return nil, ErrClosed
	}
	return h, err
}

// Drain makes a hand finish its cells and take no new work, or take work again.
func (r *Runtime) Drain(hand string, drain bool) error { return r.fleet.Drain(hand, drain) }

// Holds asks a hand who holds its workspace, and who waits. Of the hands that share one, only its owner knows.
func (r *Runtime) Holds(ctx context.Context, hand string) (*protocol.Holds, error) {
	h, err := r.awaitHand(ctx, hand)
	if err != nil {
		return nil, err
	}
	return h.Holds(ctx)
}
