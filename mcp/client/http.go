package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/manyhands-dev/manyhands/internal/nowait"
)

// streamWait bounds the wait for the stream of notifications, which the SDK opens
// before it goes on, and which a buffering proxy never answers.
const streamWait = 3 * time.Second

func (c *connection) openHTTP() error {
	w := newWire(c)
	defer func() { c.release = w.close }() // not sooner: every attempt shares the wire
	client := &http.Client{Transport: w}
	limit := int(c.options.Payload)
	err := c.start(&mcp.StreamableClientTransport{Endpoint: c.server.URL, HTTPClient: client, MaxEventSize: limit})
	if status, ok := errors.AsType[*statusError](err); ok && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.code) {
		// The transport before streamable HTTP takes no POST at its own address.
		older := &mcp.SSEClientTransport{Endpoint: c.server.URL, HTTPClient: client, MaxEventSize: limit}
		if c.start(connector(older.Connect)) == nil {
			return nil
		}
	}
	return err
}

// statusError is a refusal by HTTP status.
type statusError struct {
	code      int
	body      string
	challenge []string // WWW-Authenticate
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s %s", e.code, http.StatusText(e.code), e.body))
}

// turnedAway reports whether the request certainly did not reach a tool.
func (e *statusError) turnedAway() bool {
	switch e.code {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return true
	}
	return false
}

// forgotSession also knows the 400 that many servers give in place of 404.
func (e *statusError) forgotSession() bool {
	return e.code == http.StatusNotFound || e.code == http.StatusBadRequest && strings.Contains(strings.ToLower(e.body), "session id")
}

// wire carries a connection's HTTP requests. It turns a refusal into an error of
// that one request, where the SDK would end the connection and its other calls.
type wire struct {
	owner       *connection
	origin      *url.URL
	credentials *credentials // nil if the server has its own Authorization header
	transport   *http.Transport
	open        context.Context // outlasts the owner by the request that ends its session
	cancel      context.CancelFunc
}

func newWire(c *connection) *wire {
	w := &wire{owner: c, credentials: credentialsFor(c.server, c.options.StateDir)}
	w.origin, _ = url.Parse(c.server.URL) // Server.Check has parsed it
	w.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute}
	w.open, w.cancel = context.WithCancel(context.Background())
	return w
}

func (w *wire) close() {
	w.cancel()
	w.transport.CloseIdleConnections()
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, w.origin) {
		return nil, fmt.Errorf("it sends its requests on to %s://%s, which would get its credentials: if you trust that address, use it as the url", req.URL.Scheme, req.URL.Host)
	}
	resp, err := w.authorized(req)
	if err != nil {
		return nil, err
	}
	if req.Method == http.MethodPost && resp.StatusCode >= http.StatusBadRequest {
		return w.refusal(req, resp)
	}
	if x := exchangeOf(req.Context()); x != nil && resp.StatusCode == http.StatusOK {
		return x.interceptBody(resp, w.owner.options.Payload)
	}
	return resp, nil
}

// authorized sends req, and once more with a new token if the one that it had was refused.
func (w *wire) authorized(req *http.Request) (*http.Response, error) {
	token, err := w.credentials.token(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := w.send(req, token)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || token == "" {
		return resp, err
	}
	if req.Method == http.MethodPost {
		exchangeOf(req.Context()).setSent(false)
	}
	fresh, err := w.credentials.replace(req.Context(), token)
	if err == nil && fresh == "" {
		return resp, nil
	}
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	return w.send(req, fresh)
}

func (w *wire) send(req *http.Request, token string) (*http.Response, error) {
	ctx, finish := w.bind(req)
	out := req.Clone(ctx)
	if req.GetBody != nil {
		out.Body, _ = req.GetBody() // the SDK's bodies are in memory
	}
	for name, value := range w.owner.server.Headers {
		out.Header.Set(name, value)
	}
	if token != "" {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	inTime := func() bool { return true }
	if req.Method == http.MethodGet && req.Header.Get("Mcp-Protocol-Version") != "" && !nowait.Closed(w.owner.settled) {
		inTime = time.AfterFunc(streamWait, finish).Stop
	}
	resp, err := w.transport.RoundTrip(out)
	if !inTime() {
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
	}
	if err != nil {
		finish()
		return nil, err
	}
	resp.Body = body{resp.Body, resp.Body, finish}
	return resp, nil
}

// bind returns the context that a request is sent with. It ends with the
// connection. It outlasts a call that was answered, because a response that is
// not read to its end costs the next call a new TCP and TLS handshake.
func (w *wire) bind(req *http.Request) (_ context.Context, finish func()) {
	x := exchangeOf(req.Context())
	ctx, cancel := context.WithCancel(w.open)
	stopFollowingCall := context.AfterFunc(req.Context(), func() {
		if x != nil && x.answer.Load() != nil {
			waitFor(ctx, nil, farewell)
		}
		cancel()
	})
	stopFollowingOwner := context.AfterFunc(w.owner.alive, func() {
		if req.Method == http.MethodGet {
			cancel()
		}
	})
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.setSent(true) }}
	return httptrace.WithClientTrace(ctx, trace), func() {
		stopFollowingCall()
		stopFollowingOwner()
		cancel()
	}
}

// refusal returns an error, unless the status only carries an answer, which the SDK may act on.
func (w *wire) refusal(req *http.Request, resp *http.Response) (*http.Response, error) {
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxStderr))
	if x, answer := exchangeOf(req.Context()), errorAnswer(req, resp.StatusCode, text); x != nil && answer != nil {
		answer.Message = w.owner.stderr.clean([]byte(answer.Message))
		x.answer.Store(&jsonrpc.Response{Error: answer})
		resp.Body = io.NopCloser(bytes.NewReader(text))
		return resp, nil
	}
	if bytes.HasPrefix(text, []byte("<")) {
		text = nil // an error page says no more than its status
	}
	status := &statusError{code: resp.StatusCode, body: w.owner.stderr.clean(text), challenge: resp.Header.Values("WWW-Authenticate")}
	forgot := req.Header.Get("Mcp-Session-Id") != "" && status.forgotSession()
	if forgot || status.turnedAway() {
		exchangeOf(req.Context()).setSent(false)
	}
	if forgot {
		w.owner.end(fmt.Errorf("it no longer knows the session (HTTP %d)", status.code))
	}
	return nil, w.credentials.explain(req.Context(), status)
}

// errorAnswer returns the JSON-RPC error that later revisions send with a 400 or a 404, or nil.
func errorAnswer(req *http.Request, status int, text []byte) *jsonrpc.Error {
	m, _ := jsonrpc.DecodeMessage(text)
	r, ok := m.(*jsonrpc.Response)
	if !ok || req.Header.Get("Mcp-Protocol-Version") <= handshakeRevision || status != http.StatusBadRequest && status != http.StatusNotFound {
		return nil
	}
	answer, _ := errors.AsType[*jsonrpc.Error](r.Error)
	return answer
}

// body is a response's body, read through something else.
type body struct {
	io.Reader
	closer io.Closer
	after  func()
}

func (b body) Close() error {
	defer b.after()
	return b.closer.Close()
}
