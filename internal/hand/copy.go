package hand

import (
	"context"
	"errors"
	"io"

	"github.com/segmentio/encoding/json"

	"github.com/manyhands-dev/manyhands/internal/machine/files"
	"github.com/manyhands-dev/manyhands/tool"
)

// A copy within one hand is one call. Between two, the brain calls these steps,
// which no cell can name, and relays the stream from one to the other.
const (
	CopyTool     = "copy"
	ManifestStep = "copy.manifest" // on the target: what it has
	PackStep     = "copy.pack"     // on the source: writes the stream
	StageStep    = "copy.stage"    // on the target: reads the stream, and only then takes its hold
)

// Endpoint is one end of a copy.
type Endpoint struct {
	tool.OnHand
	Path string `json:"path"`
}

// CopyArgs are the arguments of copy and of its steps.
type CopyArgs struct {
	From Endpoint `json:"from"`
	To   Endpoint `json:"to"`
	Sync bool     `json:"sync,omitempty" jsonschema:"send only what differs, skip git-ignored files and mirror deletions"`
}

// Plan implements [tool.Planner]. A copy takes its holds one after the other.
func (CopyArgs) Plan(p *tool.Plan) { p.Unheld = true }

// PackArgs are the arguments of [PackStep].
type PackArgs struct {
	CopyArgs
	Have []byte `json:"have,omitempty"` // the target's manifest
}

// bindCopy gives a copy a place in the order of each of its workspaces.
func (k *call) bindCopy() error {
	var args CopyArgs
	err := json.Unmarshal(k.args, &args)
	k.local = false
	k.places = []place{{selector: args.From.Hand, effect: tool.Read}, {selector: args.To.Hand, effect: tool.Edit}}
	return err
}

func copyTool(f *files.Files) tool.Tool {
	return tool.New(CopyTool, "Copy a file or folder of any size, within a hand or between two, without passing it through the cell.", tool.Edit,
		func(ctx context.Context, a CopyArgs) (files.Copied, error) {
			have, err := manifest(ctx, f, a)
			if err != nil {
				return files.Copied{}, err
			}
			r, w := io.Pipe()
			packed := make(chan error, 1)
			go func() {
				err := pack(ctx, f, w, a, have)
				packed <- err
				w.CloseWithError(err)
			}()
			copied, err := stage(ctx, f, r, a)
			r.Close()
			if first := <-packed; first != nil && !errors.Is(first, io.ErrClosedPipe) {
				return files.Copied{}, first
			}
			return copied, err
		})
}

func copySteps(f *files.Files) []tool.Tool {
	return []tool.Tool{
		copyTool(f),
		tool.New(ManifestStep, "", tool.Read, func(ctx context.Context, a CopyArgs) ([]byte, error) {
			return manifest(ctx, f, a)
		}),
		tool.New(PackStep, "", tool.Read, func(ctx context.Context, a PackArgs) (bool, error) {
			stream := callOf(ctx).stream
			return true, errors.Join(pack(ctx, f, stream, a.CopyArgs, a.Have), stream.Close())
		}),
		tool.New(StageStep, "", tool.Edit, func(ctx context.Context, a CopyArgs) (files.Copied, error) {
			return stage(ctx, f, callOf(ctx).stream, a)
		}),
	}
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func manifest(ctx context.Context, f *files.Files, a CopyArgs) ([]byte, error) {
	if !a.Sync {
		return nil, nil
	}
	k := callOf(ctx)
	if err := k.takeHold(false); err != nil {
		return nil, err
	}
	defer k.letGo()
	return f.Manifest(ctx, a.To.Path)
}

func pack(ctx context.Context, f *files.Files, w io.Writer, a CopyArgs, have []byte) error {
	k := callOf(ctx)
	if k.route.rules != nil {
		if err := k.clearPaths(f.Packs(ctx, a.From.Path, a.Sync), nil); err != nil {
			return err
		}
	}
	if err := k.takeHold(false); err != nil {
		return err
	}
	defer k.letGo()
	return f.Pack(ctx, w, a.From.Path, a.Sync, have)
}

// stage commits only after the stream's end, which says that the source has let go of its hold.
func stage(ctx context.Context, f *files.Files, r io.Reader, a CopyArgs) (files.Copied, error) {
	staged, err := f.Stage(ctx, r, a.To.Path)
	if err != nil {
		return files.Copied{}, err
	}
	defer staged.Discard()
	if _, err := io.Copy(io.Discard, r); err != nil {
		return files.Copied{}, err
	}
	k := callOf(ctx)
	if k.route.rules != nil {
		edits, err := staged.Edits(ctx)
		if err == nil {
			err = k.clearPaths(nil, edits)
		}
		if err != nil {
			return files.Copied{}, err
		}
	}
	if err := k.takeHold(true); err != nil {
		return files.Copied{}, err
	}
	defer k.letGo()
	return staged.Commit(ctx)
}
