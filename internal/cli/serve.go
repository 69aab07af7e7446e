package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/hashicorp/go-hclog"

	"github.com/manyhands-dev/manyhands/internal/join"
	"github.com/manyhands-dev/manyhands/internal/pathname"
	"github.com/manyhands-dev/manyhands/internal/printable"
	"github.com/manyhands-dev/manyhands/internal/program"
	"github.com/manyhands-dev/manyhands/internal/serve"
	"github.com/manyhands-dev/manyhands/internal/stdioserver"
	"github.com/manyhands-dev/manyhands/internal/topology"
)

// Serve is `brain serve`. Its flags override the config.
type Serve struct {
	Listen    string `placeholder:"HOST:PORT" help:"Where to serve HTTP. Default: 127.0.0.1:7400."`
	BusListen string `placeholder:"HOST:PORT" help:"Where hands connect. Default: 127.0.0.1:7422."`
	Advertise string `placeholder:"HOST:PORT" help:"The bus address that invites carry."`
	TLSCert   string `placeholder:"FILE" predictor:"file" help:"The certificate for HTTP, which any address but loopback needs."`
	TLSKey    string `placeholder:"FILE" predictor:"file" help:"Its key."`
	join.Access
}

// Run serves until a signal.
func (c *Serve) Run(ctx context.Context, f *Shared) error {
	if program.Secret("BRAIN_TOKEN"); f.Brain != "" {
		return program.Misusef("`brain serve` starts a brain, and --brain names one that is running; use --listen for the address")
	}
	o, err := f.options()
	if err != nil {
		return err
	}
	o.Log = f.Logger("brain", hclog.Info)
	if err := c.override(o.Config); err != nil {
		return program.Misuse(err)
	}
	if takesCurrentFolder(o.Config) && pathname.Same(".", "/") {
		return program.Misusef("the current folder is /, which would give cells the whole machine; say where they work with --root DIR")
	}
	for _, name := range o.Config.Variables {
		if !slices.Contains(stdioserver.Basics, name) {
			program.Secret(name) // it is the operator's, and commands are every caller's
		}
	}
	s, err := serve.Start(ctx, o)
	if err != nil && ctx.Err() != nil {
		return nil // it was stopped while it waited for its cluster
	} else if err != nil {
		return program.Misuse(err)
	}
	fmt.Printf("ready url=%s bus=%s state=%s\n", s.URL, s.Bus, printable.Line(program.Quote(o.StateDir)))
	if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
		o.Log.Warn("cannot tell systemd that the brain is ready", "error", err)
	}
	return s.Serve(ctx)
}

func (c *Serve) override(config *topology.Config) error {
	web, bus := &config.Brain, &config.Bus
	if bus.URL != "" && c.BusListen+c.Advertise != "" {
		return errors.New("--bus-listen and --advertise are for the embedded bus, and the config names a cluster")
	}
	web.Listen, web.TLSCert, web.TLSKey = cmp.Or(c.Listen, web.Listen), cmp.Or(c.TLSCert, web.TLSCert), cmp.Or(c.TLSKey, web.TLSKey)
	bus.Listen, bus.Advertise = cmp.Or(c.BusListen, bus.Listen), cmp.Or(c.Advertise, bus.Advertise)
	if c.TLSKey != "" {
		key, err := filepath.Abs(c.TLSKey)
		if err != nil {
			return err
		}
		config.Options.Private = append(config.Options.Private, key)
	}
	return grant(config, c.Access)
}
