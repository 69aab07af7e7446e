package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/manyhands-dev/manyhands/internal/statefile"
)

// ErrLogin is wrapped by the error of a server that needs [Login].
var ErrLogin = errors.New("it needs a login")

const (
	loginVersion = 1
	refreshLimit = 30 * time.Second
	maxRedirects = 10
)

// login is what is stored for one URL. A token is never sent to another.
type login struct {
	Version      int              `json:"version"`
	Resource     string           `json:"resource,omitempty"`
	TokenURL     string           `json:"token_url,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
	ClientID     string           `json:"client_id,omitempty"`
	ClientSecret string           `json:"client_secret,omitempty"`
	Token        oauth2.Token     `json:"token"`
	Scopes       []string         `json:"scopes,omitempty"` // beyond the usual ones: calls were refused without them
}

func (l *login) expired() bool { return !l.Token.Expiry.IsZero() && time.Now().After(l.Token.Expiry) }

// credentials give the tokens of one server. A nil one gives none.
type credentials struct {
	name, path string
	turn       chan struct{} // spares this process's calls from polling the file lock
}

func credentialsFor(s Server, stateDir string) *credentials {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return nil
		}
	}
	if stateDir == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(s.URL))
	return &credentials{name: s.Name, path: filepath.Join(stateDir, "oauth", fmt.Sprintf("%x.json", sum[:16])), turn: make(chan struct{}, 1)}
}

// token returns the access token to send, or "" if there is none.
func (c *credentials) token(ctx context.Context) (string, error) {
	if c == nil {
		return "", nil
	}
	l, err := c.load() // each time, so that a new login counts at once
	if err != nil {
		return "", err
	}
	if l.expired() && l.Token.RefreshToken != "" {
		return c.replace(ctx, l.Token.AccessToken)
	}
	return l.Token.AccessToken, nil
}

// replace returns a token other than stale, or "" if there is none. Of all the
// calls and processes that ask at once, the first refreshes and the rest read
// what it stored, because an issuer may revoke a refresh token that is used twice.
func (c *credentials) replace(ctx context.Context, stale string) (string, error) {
	l, err := c.update(ctx, func(l *login) error {
		if l.Token.RefreshToken == "" || l.Token.AccessToken != stale && !l.expired() {
			return nil
		}
		stale = "" // an issuer may renew a token under the same value
		return l.refresh(ctx)
	})
	if err != nil || l.Token.AccessToken == stale {
		return "", err
	}
	return l.Token.AccessToken, nil
}

// refresh goes on if its call is cancelled: the issuer may have retired the old token by then.
func (l *login) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLimit)
	defer cancel()
	// oauth2.Config cannot name the resource in a refresh, which MCP requires.
	request := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.Token.RefreshToken}, "resource": {l.Resource}},
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{CheckRedirect: withinOrigin}))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && slices.Contains([]string{"invalid_grant", "invalid_client", "unauthorized_client"}, refusal.ErrorCode) {
		l.Token = oauth2.Token{}
		return nil
	}
	if err != nil {
		return fmt.Errorf("its token could not be refreshed: %w", plain(err))
	}
	token.RefreshToken = cmp.Or(token.RefreshToken, l.Token.RefreshToken)
	l.Token = *token
	return nil
}

// withinOrigin keeps a redirect from taking a refresh token elsewhere, as the SDK does for a login's code.
func withinOrigin(req *http.Request, via []*http.Request) error {
	if !sameOrigin(req.URL, via[0].URL) || len(via) >= maxRedirects {
		return fmt.Errorf("a redirect to %s://%s was not followed", req.URL.Scheme, req.URL.Host)
	}
	return nil
}

// explain says if a login would mend a refusal, and notes the scopes that it lacked.
func (c *credentials) explain(ctx context.Context, status *statusError) error {
	if c == nil {
		return status
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(status.challenge) // a malformed one asks for nothing
	i := slices.IndexFunc(challenges, func(c oauthex.Challenge) bool { return c.Params["error"] == "insufficient_scope" })
	if i < 0 && status.code != http.StatusUnauthorized {
		return status
	}
	if i >= 0 {
		_, err := c.update(ctx, func(l *login) error {
			l.Scopes = union(l.Scopes, strings.Fields(challenges[i].Params["scope"]))
			return nil
		})
		if err != nil {
			return errors.Join(status, err)
		}
	}
	return fmt.Errorf("%w: have the user run `brain login %s` (%w)", ErrLogin, c.name, status)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (c *credentials) load() (*login, error) {
	l := &login{Version: loginVersion}
	data, err := os.ReadFile(c.path)
	if err == nil {
		err = json.Unmarshal(data, l)
	}
	if err == nil && l.Version != loginVersion {
		err = fmt.Errorf("it has format version %d, and this program reads %d", l.Version, loginVersion)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the login in %s cannot be read: %w. Remove the file and log in again", c.path, err)
	}
	return l, nil
}

// update changes the stored login, under a lock that other processes share.
func (c *credentials) update(ctx context.Context, change func(*login) error) (*login, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(c.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	old, err := c.load()
	if err != nil {
		return nil, err
	}
	l := *old
	if err := change(&l); err != nil || reflect.DeepEqual(&l, old) {
		return old, err
	}
	return &l, c.save(&l)
}

func (c *credentials) save(l *login) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return statefile.Replace(c.path, data)
}
