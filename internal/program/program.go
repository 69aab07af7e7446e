// Package program is what brain and hand have in common as programs: flags,
// logs, signals, exit codes and completion. It knows none of their commands.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/manyhands-dev/manyhands/internal/printable"
	"github.com/manyhands-dev/manyhands/internal/version"
)

// The exit codes other than success.
const (
	Failed      = 1
	Misused     = 2 // a mistake in the command line or the config
	Interrupted = 130
)

// Exit is an error with an exit code. Without Err, nothing is printed.
type Exit struct {
	Code int
	Err  error
}

func (e *Exit) Error() string { return fmt.Sprint(e.Err) }
func (e *Exit) Unwrap() error { return e.Err }

// Misuse marks err, unless it is nil, as a mistake in the command line or the config.
func Misuse(err error) error {
	if err == nil {
		return nil
	}
	return &Exit{Misused, err}
}

// Misusef is [Misuse] of a new error.
func Misusef(format string, args ...any) error { return Misuse(fmt.Errorf(format, args...)) }

// Flags are those of every command.
type Flags struct {
	LogLevel  string           `placeholder:"LEVEL" enum:",trace,debug,info,warn,error,off" default:"" help:"Log trace, debug, info, warn, error or off."`
	LogFormat string           `placeholder:"FORMAT" enum:"text,json" default:"text" help:"Log as text or json."`
	Version   kong.VersionFlag `help:"Print the version."`
}

// Logger logs to stderr, at the given level unless a flag chose one.
func (f *Flags) Logger(name string, level hclog.Level) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Name: name, Level: cmp.Or(hclog.LevelFromString(f.LogLevel), level), JSONFormat: f.LogFormat == "json"})
}

// Main runs the command that the arguments choose from grammar, and returns the exit code.
// A command's Run method may take a context, which a signal ends, and any of bindings.
func Main(name, description string, grammar any, bindings ...any) int {
	runtime.MemProfileRate = 0 // on because NATS links the profiler, and read by nobody
	// The collector runs when the heap has doubled, which for a small one is every few
	// hundred calls. These bytes are never touched, so they take no memory.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	parser := kong.Must(grammar, kong.Name(name), kong.Description(description), kong.Vars{"version": name + " " + version.Version},
		kong.WithHyphenPrefixedParameters(true), kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 110}))
	completeIfAsked(parser)
	if len(os.Args) == 1 {
		parser.Stdout, parser.Exit = os.Stderr, func(int) { os.Exit(Misused) }
		os.Args = append(os.Args, "--help")
	}
	command, err := parser.Parse(commandFirst(parser.Model.Node, asFlag(os.Args[1:])))
	if err != nil {
		problem := strings.Replace(err.Error(), `one of "",`, "one of ", 1) // a flag that is left out is no choice to offer
		return report(name, Misusef("%s\nSee `%s --help`.", problem, commandPath(name, err)))
	}
	command.BindTo(untilSignal(), (*context.Context)(nil))
	return report(name, command.Run(bindings...))
}

// asFlag lets help and version be given as commands.
func asFlag(args []string) []string {
	if args[0] == "help" || args[0] == "version" {
		return slices.Concat(args[1:], []string{"--" + args[0]})
	}
	return args
}

func commandPath(name string, err error) string {
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		return name + " " + parse.Context.Selected().Path()
	}
	return name
}

// untilSignal returns a context that the first signal ends. A second ends the program at once.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed stdout is an error, and cells are cleaned up
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		// A wrapper that passes a signal on, such as timeout, makes an echo of the first.
		for first := time.Now(); time.Since(first) < 500*time.Millisecond; {
			<-signals
		}
		os.Exit(Interrupted)
	}()
	return ctx
}

func report(name string, err error) int {
	exit, coded := errors.AsType[*Exit](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return Interrupted
	case !coded:
		exit = &Exit{Failed, err}
	}
	if exit.Err != nil && !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, printable.Text(err.Error()))
	}
	return exit.Code
}

// Secret takes a variable out of the environment, so that no command or server inherits it.
func Secret(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

// Trim removes what an editor or a paste leaves around a token.
func Trim(token string) string { return strings.Trim(token, " \t\r\n\ufeff\"'") }
