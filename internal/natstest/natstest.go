// Package natstest sets up a JetStream cluster on loopback as an operator would,
// with credentials for brains and hands. Only tests import it.
package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// Cluster is the files of a cluster, and those of its nodes that run in this process.
type Cluster struct {
	URL   string // of every node, with commas between
	Creds string // the path of a brain's credentials
	Nodes []*Node
	Keys  nkeys.Alg // of the users that are made from now on

	t       testing.TB
	account nkeys.KeyPair
}

// Node is one server. To run it as a process, pass Config to [Serve] or to `nats-server -c`.
type Node struct {
	Addr   string // the host:port for clients
	Config string // a path

	t      testing.TB
	server *natsd.Server
}

// Write writes the files of a cluster of one node, or of three or more, and starts nothing.
func Write(t testing.TB, nodes int) *Cluster {
	c := &Cluster{t: t, account: authority(nkeys.PrefixByteAccount)}
	dir, trust := t.TempDir(), c.trust()
	var urls, routes []string
	for i := range nodes {
		n := &Node{Addr: FreeAddress(), Config: filepath.Join(dir, fmt.Sprintf("n%d.conf", i)), t: t}
		c.Nodes, urls, routes = append(c.Nodes, n), append(urls, "nats://"+n.Addr), append(routes, FreeAddress())
		t.Cleanup(n.Stop)
	}
	for i, n := range c.Nodes {
		config := trust + fmt.Sprintf("server_name: n%d\nlisten: %q\nauthorization { timeout: 60 }\njetstream { store_dir: %q, sync_interval: always }\n",
			i, n.Addr, filepath.Join(dir, fmt.Sprint("store", i)))
		if nodes > 1 { // with no_advertise, a client that was given a fault proxy stays behind it
			config += fmt.Sprintf("cluster { name: test, listen: %q, no_advertise: true, routes: [\"nats://%s\"] }\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		c.write(n.Config, []byte(config))
	}
	c.URL, c.Creds = strings.Join(urls, ","), c.User(nil, nil)
	return c
}

// Start is Write, with every node running in this process until the test ends.
func Start(t testing.TB, nodes int) *Cluster {
	c := Write(t, nodes)
	for _, n := range c.Nodes {
		n.Start()
	}
	return c
}

// authority returns a key that may sign for users with any kind of key.
func authority(of nkeys.PrefixByte) nkeys.KeyPair {
	return must(nkeys.CreatePairWithAlg(of, nkeys.AlgMLDSA87))
}

// trust returns the part of a config that names the operator and its accounts.
func (c *Cluster) trust() string {
	operator, system := authority(nkeys.PrefixByteOperator), jwt.NewAccountClaims(must(authority(nkeys.PrefixByteAccount).PublicKey()))
	account := jwt.NewAccountClaims(must(c.account.PublicKey()))
	account.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit}
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %s: %q, %s: %q }\n",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), system.Subject,
		system.Subject, must(system.Encode(operator)), account.Subject, must(account.Encode(operator)))
}

// User returns the path of new credentials for some subjects, or for all if there are none.
func (c *Cluster) User(publish, subscribe []string) string {
	key := must(nkeys.CreatePairWithAlg(nkeys.PrefixByteUser, c.Keys))
	claims := jwt.NewUserClaims(must(key.PublicKey()))
	claims.Pub.Allow, claims.Sub.Allow = publish, subscribe
	path := filepath.Join(c.t.TempDir(), "user.creds")
	c.write(path, must(jwt.FormatUserConfig(must(claims.Encode(c.account)), must(key.Seed()))))
	return path
}

func (c *Cluster) write(path string, content []byte) {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		c.t.Fatal(err)
	}
}

// Leader returns the node in this process that leads a stream, or nil.
func (c *Cluster) Leader(stream string) *Node {
	for _, n := range c.Nodes {
		if n.server != nil && n.server.JetStreamIsStreamLeader(must(c.account.ID()), stream) {
			return n
		}
	}
	return nil
}

// Start runs the node in this process. After Stop, it comes back with its data.
func (n *Node) Start() {
	var err error
	if n.server, err = start(n.Config, true); err != nil {
		n.t.Fatal(err)
	}
}

// Stop stops a node that Start started.
func (n *Node) Stop() {
	if n.server != nil {
		n.server.Shutdown()
		n.server.WaitForShutdown()
		n.server = nil
	}
}

// Serve runs a node, logging to stderr, until a signal ends it. A test binary
// calls it from TestMain when it has been started again to be a node.
func Serve(config string) error {
	server, err := start(config, false)
	if err == nil {
		server.WaitForShutdown()
	}
	return err
}

func start(config string, quiet bool) (*natsd.Server, error) {
	options, err := natsd.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	options.NoSigs, options.NoLog = quiet, quiet
	server, err := natsd.NewServer(options)
	if err != nil {
		return nil, err
	}
	server.ConfigureLogger()
	if server.Start(); !server.ReadyForConnections(time.Minute) {
		server.Shutdown()
		return nil, fmt.Errorf("the node of %s did not start", config)
	}
	return server, nil
}

// Ports are below the system's own choices, so that none is taken while its node is down.
const firstPort, ports = 12000, 20000

var lastPort atomic.Int64

// FreeAddress returns a loopback host:port that a server can leave and come back to.
func FreeAddress() string {
	lastPort.CompareAndSwap(0, rand.Int64N(ports)) //nolint:gosec // keeps test processes apart
	for {
		address := fmt.Sprint("127.0.0.1:", firstPort+lastPort.Add(1)%ports)
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			return address
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
