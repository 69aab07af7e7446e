// Package dial opens the connections under the bus: directly or through an HTTP
// proxy, watched for silence and with writes gathered. It knows nothing of what they carry.
package dial

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Proxy returns the proxy that HTTPS_PROXY and NO_PROXY give for address, or nil.
func Proxy(address string) (*url.URL, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	if err != nil || proxy != nil && proxy.Scheme != "http" && proxy.Scheme != "https" {
		return nil, errors.New("HTTPS_PROXY must be an http:// or https:// URL")
	}
	return proxy, nil
}

// Direct connects to address.
func Direct(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Proxied connects to address, through its [Proxy] if it has one.
func Proxied(ctx context.Context, address string) (net.Conn, error) {
	proxy, err := Proxy(address)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return Direct(ctx, address)
	}
	conn, err := tunnel(ctx, proxy, address)
	if err != nil {
		return nil, fmt.Errorf("through the proxy %s: %w", proxy.Host, err)
	}
	return conn, nil
}

func tunnel(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	open, port := new(net.Dialer).DialContext, "80"
	if proxy.Scheme == "https" {
		open, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := open(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := connect(conn, proxy.User, address); err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

const maxProxyAnswer = 64 << 10

// connect asks for a tunnel. It is for protocols in which the client speaks
// first, so nothing follows the proxy's answer.
func connect(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProxyAnswer)), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return err
	case answer.StatusCode == http.StatusProxyAuthRequired:
		return errors.New("it refused the credentials (407); set HTTPS_PROXY to http://USER:PASSWORD@HOST:PORT")
	case answer.StatusCode/100 != 2:
		return fmt.Errorf("it answered %d %s; it must allow CONNECT to this port, or NO_PROXY must name the host", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return nil
}

// Watch returns conn with reads that fail after a silence. Unlike a ping, which
// waits behind whatever was sent before it, this never takes slow for dead.
func Watch(conn net.Conn, silence time.Duration) net.Conn { return watched{conn, silence} }

type watched struct {
	net.Conn
	silence time.Duration
}

func (w watched) Read(b []byte) (int, error) {
	if err := w.SetReadDeadline(time.Now().Add(w.silence)); err != nil {
		return 0, err
	}
	return w.Conn.Read(b)
}
