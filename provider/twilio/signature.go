package twilio

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/signature"
)

var header = signature.Scheme{Header: "X-Twilio-Signature", Encoding: signature.Base64}

const (
	// settingsHeader names the algorithm of a delivery that is signed with a shared key.
	settingsHeader = "X-Twilio-Webhooks-Signature-Settings"
	// hashParameter holds the hash of a body that is not a form. Twilio adds it to the URL.
	hashParameter = "bodySHA256"
)

var errNoURL = errors.New("its URL is not known, and Twilio signs that")

// Verifier implements [hookonce.Provider].
func (p *Provider) Verifier(secret string) (hookonce.Verifier, error) {
	switch {
	case len(p.bases) == 0:
		return nil, errors.New("the provider must be made with twilio.New")
	case len(secret) == 34 && (strings.HasPrefix(secret, "AC") || strings.HasPrefix(secret, "SK")):
		return nil, errors.New("it is the SID of an account or key; use the account's auth token")
	}
	sha1Key, err := signature.NewKey(sha1.New, []byte(secret))
	if err != nil {
		return nil, err
	}
	sha256Key, err := signature.NewKey(sha256.New, []byte(secret))
	if err != nil {
		return nil, err
	}
	return func(d hookonce.Delivery) (time.Time, error) {
		if strings.Contains(strings.ToUpper(d.Header.Get(settingsHeader)), "ALGORITHM=HMAC_SHA256") {
			return time.Time{}, p.verify(d, sha256Key)
		}
		return time.Time{}, p.verify(d, sha1Key)
	}, nil
}

func (p *Provider) verify(d hookonce.Delivery, key *signature.Key) error {
	digests, err := header.Digests(d.Header)
	if err != nil {
		return err
	}
	fields, err := signedFields(d)
	if err != nil {
		return err
	}
	for _, base := range p.bases {
		for _, path := range signedPaths(d.URL) {
			if key.Matches(digests, []byte(base+path), fields) {
				return nil
			}
		}
	}
	return fmt.Errorf("%w, or Twilio posted it to another URL than %.200s",
		signature.ErrMismatch, p.bases[0]+d.URL.EscapedPath())
}

// signedPaths returns each spelling of u's path and query that Twilio may have signed. Its
// library tries the same: the query as it came, as a browser encodes it, and encoded anew.
func signedPaths(u *url.URL) []string {
	var paths []string
	for _, query := range []string{u.RawQuery, asInBrowser.Replace(u.RawQuery), encodeAnew(u.RawQuery)} {
		spelled := *u
		spelled.RawQuery = query
		paths = append(paths, spelled.RequestURI())
		if u.Path == "/" { // Twilio may have been given a URL with no path at all.
			paths = append(paths, strings.TrimPrefix(spelled.RequestURI(), "/"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

var (
	asInBrowser = strings.NewReplacer("'", "%27", `"`, "%22", "<", "%3C", ">", "%3E")
	// asInNode turns the result of [url.QueryEscape] into that of Node's querystring.escape.
	asInNode = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

	nameOrValue = regexp.MustCompile(`[^&=]+`)
)

func encodeAnew(query string) string {
	return nameOrValue.ReplaceAllStringFunc(query, func(encoded string) string {
		decoded, err := url.QueryUnescape(encoded)
		if err != nil {
			return encoded
		}
		return asInNode.Replace(url.QueryEscape(decoded))
	})
}

// signedFields returns what is signed after the URL: each name and value of the form, in order.
// There are none if the URL holds the body's hash.
func signedFields(d hookonce.Delivery) ([]byte, error) {
	if d.URL == nil {
		return nil, errNoURL
	}
	if query := d.URL.Query(); query.Has(hashParameter) {
		if query.Get(hashParameter) != event.HashKey(d.Body) {
			return nil, fmt.Errorf("the %s in its URL is not that of its body", hashParameter)
		}
		return nil, nil
	}
	form, err := url.ParseQuery(string(d.Body))
	if err != nil { // The pairs that could not be read would be stored without having been signed.
		return nil, fmt.Errorf("its body is not a form, and its URL has no %s", hashParameter)
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(form)) {
		slices.Sort(form[name])
		for _, value := range slices.Compact(form[name]) {
			text = append(text, name+value...)
		}
	}
	return text, nil
}

// Sign sets the header with which Twilio would send d, and for a body of JSON adds its
// hash to d's URL. The time is not used, because it is not signed.
func (p *Provider) Sign(d hookonce.Delivery, secret string, _ time.Time) error {
	key, err := signature.NewKey(sha1.New, []byte(secret))
	if err != nil {
		return fmt.Errorf("the secret: %w", err)
	}
	if d.URL != nil && event.ParseJSON(d.Body) != nil && !d.URL.Query().Has(hashParameter) {
		d.URL.RawQuery = strings.TrimPrefix(d.URL.RawQuery+"&"+hashParameter+"="+event.HashKey(d.Body), "&")
	}
	fields, err := signedFields(d)
	if err != nil {
		return err
	}
	digest := key.Sum([]byte(p.bases[0]+d.URL.RequestURI()), fields)
	d.Header.Set(header.Header, base64.StdEncoding.EncodeToString(digest))
	return nil
}
