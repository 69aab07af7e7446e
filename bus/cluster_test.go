package bus_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/manyhands-dev/manyhands/bus"
	"github.com/manyhands-dev/manyhands/internal/natstest"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/journal/journaltest"
	"github.com/manyhands-dev/manyhands/protocol"
)

func openCluster(t *testing.T, url, creds string) *bus.Cluster {
	return keep(t, must(bus.OpenCluster(t.Context(), bus.ClusterOptions{URL: url, Creds: creds})))
}

// invited does what an operator does with an invite.
func invited(t *testing.T, nats *natstest.Cluster, brain *bus.Cluster, name string) bus.AttachOptions {
	token, grant, err := brain.Invite(name)
	check(t, err)
	creds := nats.User(grant.Publish, grant.Subscribe)
	onWindows := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(creds))), "\n", "\r\n")
	check(t, os.WriteFile(creds, []byte(onWindows), 0o600))
	return bus.AttachOptions{Token: token, Creds: creds, StateDir: filepath.Join(t.TempDir(), "state")}
}

func TestBrainsOnAClusterShareHandsAndSessionsAndOutlastANode(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t, 3)
	first := openCluster(t, nats.URL, nats.Creds)
	hand := attach(t, invited(t, nats, first, "a"))
	a1, up1 := arrive(t, first, "a", hand)
	second := openCluster(t, nats.URL, nats.Creds)
	a2, up2 := arrive(t, second, "a", hand)
	if !a1.Joined || !a2.Joined || !first.Joinable() {
		t.Fatal("the hand does not count as joined")
	}
	var sessions []*journal.Session
	for _, brain := range []*bus.Cluster{first, second} {
		sessions = append(sessions, must(journal.Open(keep(t, must(brain.Journal(t.Context()))), "key", journal.Header{})))
	}
	for i, node := range nats.Nodes { // so whichever node each is on goes down once
		node.Stop()
		wantWorking(t, a1.Link, up1)
		wantWorking(t, a2.Link, up2)
		if n := must(journaltest.Count(sessions[i%2])); n != i+1 {
			t.Fatalf("count %d gave %d", i+1, n)
		}
		node.Start()
	}
	check(t, first.Close())
	must(journaltest.Count(sessions[0]))
	wantWorking(t, a2.Link, up2)
}

func TestEachBrainOnAClusterHasItsOwnEmbeddedHand(t *testing.T) {
	nats := natstest.Start(t, 1)
	brains := []*bus.Cluster{openCluster(t, nats.URL, nats.Creds), openCluster(t, nats.URL, nats.Creds)}
	rival := invited(t, nats, brains[0], "docs")
	for _, brain := range brains {
		a, up := arrive(t, brain, "docs", keep(t, must(brain.Embed("docs"))))
		if wantWorking(t, a.Link, up); a.Joined {
			t.Fatal("it counts as joined")
		}
	}
	_, err := attach(t, rival).Accept()
	wantError(t, err, bus.ErrDuplicate, "")
	if _, _, err := brains[0].Invite("docs"); err == nil {
		t.Fatal("invited a reserved name")
	}
}

func TestAHandOnAClusterRemembersHowToConnect(t *testing.T) {
	nats := natstest.Start(t, 1)
	brain := openCluster(t, strings.Replace(nats.URL, "//", "//ann:hunter2@", 1), nats.Creds)
	o := invited(t, nats, brain, "a")
	for creds, words := range map[string]string{"": "--creds", "missing.creds": "missing.creds"} {
		_, err := bus.Attach(t.Context(), bus.AttachOptions{Token: o.Token, Creds: creds, StateDir: o.StateDir})
		wantError(t, err, bus.ErrCredentials, words)
	}
	_, err := bus.Attach(t.Context(), bus.AttachOptions{StateDir: o.StateDir})
	wantError(t, err, bus.ErrNotJoined, "")
	_, err = bus.Attach(t.Context(), bus.AttachOptions{Token: o.Token[:len(o.Token)-3]})
	wantError(t, err, bus.ErrBadToken, "cut short")

	t.Chdir(filepath.Dir(o.Creds))
	o.Creds = filepath.Base(o.Creds)
	for _, o := range []bus.AttachOptions{o, {StateDir: o.StateDir}} {
		hand := attach(t, o)
		a, up := arrive(t, brain, "a", hand)
		wantWorking(t, a.Link, up)
		check(t, hand.Close())
		wantEnd(t, a.Link, protocol.ErrClosed, "")
		t.Chdir("/")
	}
	if bytes.Contains(must(os.ReadFile(filepath.Join(o.StateDir, "identity.json"))), []byte("hunter2")) {
		t.Fatal("the hand was given the brain's password")
	}
}

func TestCredentialsMayHaveAnyKindOfKey(t *testing.T) {
	nats := natstest.Start(t, 1)
	for _, nats.Keys = range nkeys.SignatureAlgorithms() {
		brain := openCluster(t, nats.URL, nats.User(nil, nil))
		name := fmt.Sprint("hand-", int(nats.Keys))
		hand := attach(t, invited(t, nats, brain, name))
		a, up := arrive(t, brain, name, hand)
		wantWorking(t, a.Link, up)
		check(t, errors.Join(hand.Close(), brain.Close()))
	}
}

// startTLS starts plain NATS with a certificate for loopback, and returns the path of its authority.
func startTLS(t testing.TB) (s *natsd.Server, ca string) {
	web := httptest.NewTLSServer(nil)
	web.Close()
	ca = filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))
	s = must(natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, NoLog: true,
		TLSConfig: &tls.Config{Certificates: web.TLS.Certificates}, TLSTimeout: patience.Seconds(),
	}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return s, ca
}

func TestAClusterWithItsOwnAuthority(t *testing.T) {
	s, ca := startTLS(t)
	if _, err := bus.OpenCluster(t.Context(), bus.ClusterOptions{URL: s.ClientURL()}); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("without the authority: %v", err)
	}
	brain := keep(t, must(bus.OpenCluster(t.Context(), bus.ClusterOptions{URL: s.ClientURL(), CA: ca})))
	token, _, _ := brain.Invite("a")
	a, up := arrive(t, brain, "a", attach(t, bus.AttachOptions{Token: token, CA: ca}))
	wantWorking(t, a.Link, up)

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := brain.Journal(ctx); err == nil || !strings.Contains(err.Error(), "JetStream") && !errors.Is(err, bus.ErrUnreachable) {
		t.Fatalf("without JetStream: %v", err)
	}
}

func TestAClusterThatCannotBeReached(t *testing.T) {
	_, proxy := behindProxy(t, "", bus.Options{})
	proxy.Cut()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := bus.OpenCluster(ctx, bus.ClusterOptions{URL: "nats://" + proxy.Addr()})
	wantError(t, err, bus.ErrUnreachable, "NATS cluster")
	if _, err = bus.OpenCluster(t.Context(), bus.ClusterOptions{URL: "nats://ann:hunter2@127.0.0.1:port"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a malformed url gave %v", err)
	}
}

func TestAClusterThatCannotCarryAChunkIsRefused(t *testing.T) {
	nats := natstest.Write(t, 1)
	config := nats.Nodes[0].Config
	check(t, os.WriteFile(config, append(must(os.ReadFile(config)), "max_payload: 128KB\n"...), 0o600))
	nats.Nodes[0].Start()
	_, err := bus.OpenCluster(t.Context(), bus.ClusterOptions{URL: nats.URL, Creds: nats.Creds})
	if err == nil || !strings.Contains(err.Error(), "max_payload is 131072 bytes") {
		t.Errorf("got %v", err)
	}
}
