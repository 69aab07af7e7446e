package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"

	"github.com/manyhands-dev/manyhands/bus/internal/dial"
	"github.com/manyhands-dev/manyhands/bus/internal/enrol"
	"github.com/manyhands-dev/manyhands/protocol"
)

const (
	handshakeTimeout = 10 * time.Second
	deadAfter        = 15 * time.Second // a hand pings every 2 s
	lastWords        = time.Second
	maxSockets       = 2 * maxHands
	natsWrite        = 64 << 10 // the most that the server writes at once
)

// port is the one TLS port. NATS cannot share a port with its own WebSocket
// listener, so we accept, and join each connection to an in-process one.
type port struct {
	bound      string
	advertised enrol.Address
	close      func()
}

func (s *Server) listen(o Options) error {
	certificate, err := s.registry.authority.issue()
	if err != nil {
		return fmt.Errorf("the authority in %s: %w", s.registry.path, err)
	}
	socket, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("%w; change the bus's listen address", err)
	}
	advertised, err := advertise(o.Advertise, socket.Addr().(*net.TCPAddr))
	if err != nil {
		socket.Close()
		return fmt.Errorf("advertise: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	web := s.web(ctx)
	s.port = &port{socket.Addr().String(), advertised, func() {
		cancel()
		socket.Close()
		web.Close()
	}}
	secure := &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, NextProtos: []string{enrol.ALPN, "http/1.1"}}
	go func() {
		if err := web.Serve(tls.NewListener(gathering{netutil.LimitListener(socket, maxSockets)}, secure)); ctx.Err() == nil {
			s.log.Error("the bus stopped accepting connections", "error", err)
		}
	}()
	return nil
}

// gathering accepts connections that are fit for [dial.Gather].
type gathering struct{ net.Listener }

func (l gathering) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return dial.UnderTLS(conn), nil
}

func advertise(text string, bound *net.TCPAddr) (enrol.Address, error) {
	if text == "" && bound.IP.IsUnspecified() {
		host, err := os.Hostname()
		if err != nil {
			return enrol.Address{}, err
		}
		text = host
	}
	return enrol.ParseAddress(cmp.Or(text, bound.String()), strconv.Itoa(bound.Port))
}

func (s *Server) web(ctx context.Context) *http.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+enrol.Path, s.serveJoin)
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			s.bridge(ctx, websocket.NetConn(ctx, ws, websocket.MessageBinary), ws.CloseNow)
		}
	})
	return &http.Server{
		Handler: routes, ReadTimeout: handshakeTimeout, WriteTimeout: handshakeTimeout, MaxHeaderBytes: 16 << 10,
		ErrorLog: s.log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		TLSNextProto: map[string]func(*http.Server, *tls.Conn, http.Handler){
			enrol.ALPN: func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
				s.bridge(ctx, dial.Gather(conn), conn.NetConn().Close)
			},
		},
	}
}

// bridge joins a hand's connection to NATS until either ends. A hand that does
// not read would hold up a polite close, so hangUp must not wait for it.
func (s *Server) bridge(ctx context.Context, outer net.Conn, hangUp func() error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = hangUp() })
	inner, err := s.nats.InProcessConn()
	if err != nil {
		return
	}
	go func() {
		defer cancel()
		_, _ = io.CopyBuffer(outer, inner, make([]byte, natsWrite)) // however it ends, the hand reconnects
	}()
	_, _ = io.Copy(inner, dial.Watch(outer, deadAfter))
	inner.Close()
	select { // what NATS said last, such as a refusal, may still be on its way out
	case <-ctx.Done():
	case <-time.After(lastWords):
	}
}

func (s *Server) serveJoin(w http.ResponseWriter, r *http.Request) {
	var request enrol.Request
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, enrol.MaxBody)).Decode(&request)
	answer := enrol.Answer{Version: protocol.Version}
	challenge, challengeErr := enrol.Challenge(r.TLS)
	switch {
	case request.Version != 0 && request.Version != protocol.Version:
		answer.Refusal = enrol.Mismatch
	case errors.Join(err, challengeErr) != nil || !signed(request.Key, challenge, request.Signature):
		http.Error(w, "not a signed request to join", http.StatusBadRequest)
		return
	default:
		answer.Name, answer.Refusal = s.redeem(request.Secret.Hash(), request.Key)
	}
	if answer.Refusal != "" {
		s.warn("refused a join", "from", r.RemoteAddr, "hand", answer.Name, "reason", answer.Refusal)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // a hand that misses the answer asks again
}
