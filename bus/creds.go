package bus

import (
	"os"

	"github.com/nats-io/nkeys"
)

// credsFile is the path of NATS credentials. It is read for each connection, so it can be renewed.
type credsFile string

func (f credsFile) user() (string, error) {
	contents, err := os.ReadFile(string(f))
	if err != nil {
		return "", err
	}
	return nkeys.ParseDecoratedJWT(contents)
}

// sign answers the server's challenge. nats.go's own answer lacks the context that
// the server requires of a post-quantum key, which is the kind that nsc makes.
func (f credsFile) sign(nonce []byte) ([]byte, error) {
	contents, err := os.ReadFile(string(f))
	if err != nil {
		return nil, err
	}
	key, err := nkeys.ParseDecoratedUserNKey(contents)
	if err != nil {
		return nil, err
	}
	if key.Algorithm().IsPostQuantum() {
		return key.SignWithContext(nonce, nkeys.ContextClientAuthNonceV1)
	}
	return key.Sign(nonce)
}
