// Package fal receives the webhooks of fal.ai's queue.
//
// The key is the body's request_id, which stays when fal runs a request again, and the
// type is its status: "OK" or "ERROR".
//
// There is no secret. fal signs with Ed25519 keys that it publishes, and uses the same
// keys for all its customers, so a delivery must also be for the right user.
package fal

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/sender"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/signature"
)

// Config describes an account at fal. Only UserID is required.
type Config struct {
	// UserID is what fal sends in the X-Fal-Webhook-User-Id header of the account's deliveries.
	UserID string
	// JWKSURL is where the keys are, by default fal's own address. Plain HTTP is for loopback
	// only. For trying things without fal it may be "file:" and a path; see [Provider.Sign].
	JWKSURL string
}

// A Provider is the [hookonce.Provider] for one account at fal. [New] makes one.
type Provider struct {
	userID string
	from   keySource
	keys   *keyCache
}

const (
	defaultJWKSURL = "https://rest.fal.ai/.well-known/jwks.json"

	requestHeader = "X-Fal-Webhook-Request-Id"
	userHeader    = "X-Fal-Webhook-User-Id"
	timeHeader    = "X-Fal-Webhook-Timestamp"

	statusOK    = "OK"
	statusError = "ERROR"

	// maxSignatures bounds the work that a stranger's request can cause. fal sends one.
	maxSignatures = 4
)

var signatureHeader = signature.Scheme{Header: "X-Fal-Webhook-Signature", Encoding: signature.Hex}

// New returns the provider that c describes. It fetches nothing until a delivery comes.
func New(c Config) (*Provider, error) {
	from, err := parseKeySource(cmp.Or(c.JWKSURL, defaultJWKSURL))
	userID := strings.TrimSpace(c.UserID)
	if userID == "" {
		noUser := setting.Errorf("user_id", "it must be the account's, or any customer of fal could send events")
		err = errors.Join(noUser, err)
	}
	if err != nil {
		return nil, err
	}
	return &Provider{userID: userID, from: from, keys: &keyCache{fetch: from.publicKeys}}, nil
}

// Configure returns the provider that a source in a configuration file describes.
func (*Provider) Configure(s sender.Settings) (hookonce.Provider, error) {
	c := Config{UserID: s.Required("user_id", `"${FAL_USER_ID}"`), JWKSURL: s.Text("jwks_url")}
	if path, ok := strings.CutPrefix(c.JWKSURL, "file:"); ok && path != "" && !filepath.IsAbs(path) {
		c.JWKSURL = "file:" + filepath.Join(s.Dir(), path)
	}
	return New(c)
}

// Profile implements [hookonce.Provider]. The body limit is high because an output may hold a file.
func (*Provider) Profile() hookonce.Profile {
	return hookonce.Profile{MaxBody: 16 << 20, Failed: []string{statusError}, ErrorCode: "payload.detail.0.type"}
}

// Verifier implements [hookonce.Provider]. It refuses every secret.
func (*Provider) Verifier(string) (hookonce.Verifier, error) {
	return nil, errors.New("fal has no secrets")
}

// Verify implements [hookonce.PublicKeyProvider].
func (p *Provider) Verify(d hookonce.Delivery) (signedAt time.Time, err error) {
	signatures, err := signatureHeader.Digests(d.Header)
	if err != nil {
		return time.Time{}, err
	}
	signatures = signatures[:min(len(signatures), maxSignatures)]
	message, err := signedMessage(d)
	if err != nil {
		return time.Time{}, err
	}
	if user := d.Header.Get(userHeader); user != p.userID {
		return time.Time{}, fmt.Errorf("it claims to be for the user %.100q, who is not the source's user_id", user)
	}
	signedAt, err = signature.Seconds.Parse(d.Header.Get(timeHeader))
	if err != nil {
		return time.Time{}, err
	}
	err = p.keys.find(func(key ed25519.PublicKey) bool {
		return slices.ContainsFunc(signatures, func(s []byte) bool { return ed25519.Verify(key, message, s) })
	})
	if err != nil {
		return time.Time{}, err
	}
	return signedAt, nil
}

// signedMessage returns four lines: the request, the user, the time and the body's hash.
func signedMessage(d hookonce.Delivery) ([]byte, error) {
	var message []byte
	for _, name := range []string{requestHeader, userHeader, timeHeader} {
		value, err := signature.RequiredHeader(d.Header, name)
		if err != nil {
			return nil, err
		}
		message = append(message, value+"\n"...)
	}
	return append(message, event.HashKey(d.Body)...), nil
}

// Identify implements [hookonce.Provider].
func (*Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	body := event.ParseJSON(d.Body)
	return hookonce.Identity{Key: body.ID("request_id"), Type: body.ID("status")}
}

// Sign sets the headers with which fal would send d at the given time. The secret is not used.
//
// Only fal has its private keys, so this works only if [Config.JWKSURL] names a file.
// If there is no such file, Sign makes it, with a new key.
func (p *Provider) Sign(d hookonce.Delivery, _ string, at time.Time) error {
	key, err := p.from.privateKey()
	if err != nil {
		return err
	}
	d.Header.Set(requestHeader, cmp.Or(d.Header.Get(requestHeader), p.Identify(d).Key, "sample"))
	d.Header.Set(userHeader, cmp.Or(d.Header.Get(userHeader), p.userID))
	d.Header.Set(timeHeader, strconv.FormatInt(at.Unix(), 10))
	message, err := signedMessage(d)
	if err != nil {
		return err
	}
	d.Header.Set(signatureHeader.Header, hex.EncodeToString(ed25519.Sign(key, message)))
	return nil
}
