package fal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/MicahParks/jwkset"

	"github.com/hookonce/hookonce/internal/setting"
)

const (
	fetchWithin = 3 * time.Second // A delivery waits for it.
	maxJWKS     = 1 << 20
)

// A keySource is where a JSON Web Key Set is. One of its fields is set.
type keySource struct{ url, file string }

func parseKeySource(text string) (keySource, error) {
	if path, ok := strings.CutPrefix(text, "file:"); ok && path != "" {
		return keySource{file: path}, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return keySource{}, setting.Errorf("jwks_url", "write a URL such as %s, or leave it out", defaultJWKSURL)
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && u.Hostname() != "localhost" && !addr.IsLoopback() {
		return keySource{}, setting.Errorf("jwks_url", "it must start with https://, or the keys could be changed on the way")
	}
	return keySource{url: text}, nil
}

// publicKeys returns the keys, of which there is at least one.
func (s keySource) publicKeys() ([]ed25519.PublicKey, error) {
	read := s.download
	if s.file != "" {
		read = func() ([]byte, error) { return os.ReadFile(s.file) }
	}
	text, err := read()
	if err != nil {
		return nil, err
	}
	return keysIn[ed25519.PublicKey](text, jwkset.JWKMarshalOptions{})
}

// client follows no redirect, which might lead away from HTTPS.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s keySource) download() ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchWithin)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	req.Close = true // The next fetch is usually a day away.
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", req.URL.Host, resp.StatusCode)
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxJWKS))
}

// keysIn returns the keys of type K in a set. It passes over others, and fails if there are none.
func keysIn[K any](text []byte, options jwkset.JWKMarshalOptions) ([]K, error) {
	var set jwkset.JWKSMarshal
	if err := json.Unmarshal(text, &set); err != nil {
		return nil, errors.New("what is there is not a JSON Web Key Set")
	}
	var keys []K
	for _, entry := range set.Keys {
		// fal promises only that each key has an x.
		entry.KTY = cmp.Or(entry.KTY, jwkset.KtyOKP)
		entry.CRV = cmp.Or(entry.CRV, jwkset.CrvEd25519)
		parsed, err := jwkset.NewJWKFromMarshal(entry, options, jwkset.JWKValidateOptions{SkipAll: true})
		if key, ok := parsed.Key().(K); ok && err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the set has no Ed25519 key")
	}
	return keys, nil
}

// privateKey returns the key in the file, which it makes if there is none.
func (s keySource) privateKey() (ed25519.PrivateKey, error) {
	if s.file == "" {
		return nil, errors.New("only fal can sign with its keys; to try a source without fal, " +
			"give it jwks_url: file:fal-test-key.json, and a key is made there")
	}
	text, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = s.makeKey()
	}
	if err != nil {
		return nil, err
	}
	keys, err := keysIn[ed25519.PrivateKey](text, jwkset.JWKMarshalOptions{Private: true})
	if err != nil {
		return nil, fmt.Errorf("%s holds no private key to sign with", s.file)
	}
	return keys[0], nil
}

// makeKey writes a set of one new key to the file, and returns what it wrote.
func (s keySource) makeKey() ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	entry, err := jwkset.NewJWKFromKey(key, jwkset.JWKOptions{Marshal: jwkset.JWKMarshalOptions{Private: true}})
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{entry.Marshal()}})
	if err != nil {
		return nil, err
	}
	return text, os.WriteFile(s.file, text, 0o600)
}
