package bus

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestClosingWaitsForAnAnswerOnlyWhileConnected(t *testing.T) {
	for _, cutAfter := range []time.Duration{linger / 4, 2 * linger} {
		synctest.Test(t, func(t *testing.T) {
			conn := newConn(nil)
			defer time.AfterFunc(cutAfter, func() { conn.interrupted(nil) }).Stop()
			unanswered := newLink("a", 1, Options{Grace: DefaultGrace}, nil)
			start := time.Now()
			newEndpoint(conn).drain([]*link{unanswered})
			if waited, want := time.Since(start), min(cutAfter, linger); waited != want {
				t.Errorf("cut off after %v, it waited %v, want %v", cutAfter, waited, want)
			}
		})
	}
}
