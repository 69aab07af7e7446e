package dial

import (
	"crypto/tls"
	"net"
	"sync"
)

const tlsRecord = 16 << 10

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// UnderTLS prepares conn for [Gather].
func UnderTLS(conn net.Conn) net.Conn { return &underTLS{Conn: conn} }

type underTLS struct {
	net.Conn
	mu      sync.Mutex // TLS also writes while it reads and closes
	records *[]byte    // held back; nil if writes go straight out
}

func (u *underTLS) Write(b []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.records == nil {
		return u.Conn.Write(b)
	}
	*u.records = append(*u.records, b...)
	return len(b), nil
}

func (u *underTLS) hold() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.records = recordBuffers.Get().(*[]byte)
}

func (u *underTLS) release() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	_, err := u.Conn.Write(*u.records)
	if err != nil {
		u.Close() // TLS has counted the records as sent, so it cannot go on
	}
	*u.records = (*u.records)[:0]
	recordBuffers.Put(u.records)
	u.records = nil
	return err
}

// Gather makes each write to conn one system call, where TLS would make one for
// each record. conn runs over [UnderTLS], and has finished its handshake.
func Gather(conn *tls.Conn) net.Conn {
	return &gathered{Conn: conn, under: conn.NetConn().(*underTLS)}
}

type gathered struct {
	net.Conn
	under   *underTLS
	writing sync.Mutex
}

func (g *gathered) Write(b []byte) (int, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	if len(b) <= tlsRecord {
		return g.Conn.Write(b)
	}
	g.under.hold()
	n, err := g.Conn.Write(b)
	if err := g.under.release(); err != nil {
		return 0, err
	}
	return n, err
}
