package dial

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

type counted struct {
	net.Conn
	writes int
}

func (c *counted) Write(b []byte) (int, error) {
	c.writes++
	return c.Conn.Write(b)
}

// echoing returns a gathered connection whose other end sends everything back.
func echoing(t *testing.T) (net.Conn, *counted) {
	server := httptest.NewUnstartedServer(nil)
	server.TLS = &tls.Config{NextProtos: []string{"echo"}}
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"echo": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { _, _ = io.Copy(conn, conn) },
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	raw, err := Direct(t.Context(), server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { raw.Close() })
	socket, roots := &counted{Conn: raw}, server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	conn := tls.Client(UnderTLS(socket), &tls.Config{RootCAs: roots, ServerName: "127.0.0.1", NextProtos: []string{"echo"}})
	if err := conn.HandshakeContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	return Gather(conn), socket
}

func TestAGatheredWriteArrivesFromOneSystemCall(t *testing.T) {
	conn, socket := echoing(t)
	for i, size := range []int{50_000, 1, tlsRecord + 1, 40_000} {
		sent, back, before := bytes.Repeat([]byte{byte(i)}, size), make([]byte, size), socket.writes
		if n, err := conn.Write(sent); n != size || err != nil || socket.writes != before+1 {
			t.Fatalf("wrote %d of %d bytes in %d writes: %v", n, size, socket.writes-before, err)
		}
		if _, err := io.ReadFull(conn, back); err != nil || !bytes.Equal(back, sent) {
			t.Fatalf("%d bytes did not come back: %v", size, err)
		}
	}
}

func TestNothingFollowsAGatheredWriteThatFailed(t *testing.T) {
	conn, _ := echoing(t)
	_ = conn.SetWriteDeadline(time.Unix(1, 0))
	if _, err := conn.Write(make([]byte, 2*tlsRecord)); err == nil {
		t.Fatal("a write after its deadline succeeded")
	}
	_ = conn.SetWriteDeadline(time.Time{})
	if _, err := conn.Write([]byte{1}); err == nil {
		t.Fatal("a write succeeded after records were lost")
	}
}
