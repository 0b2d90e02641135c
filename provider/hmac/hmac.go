// Package hmac receives the webhooks of any sender that signs with an HMAC.
//
// The key is the hash of the body and there is no type, until
// [hookonce.Source.Key] and [hookonce.Source.Type] say where those are.
package hmac

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/sender"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/signature"
)

// Config describes a sender's signature. Only Header is required.
type Config struct {
	// Header holds the signature, or several with commas, semicolons or spaces between them.
	Header string
	// Prefix comes before each signature, such as "sha256=".
	Prefix string
	// Signed is the text that is signed, in which {body}, {timestamp} and
	// {header:Name} stand for those parts of a delivery. The default is "{body}".
	Signed string
	// Digest is "sha256", the default, "sha1", "sha384" or "sha512".
	Digest string
	// Encoding is the signature's: "hex", the default, "base64" or "base64url".
	Encoding string
	// SecretEncoding is "hex", "base64" or "base64url" if the key is the secret
	// decoded. By default it is the secret as it is written.
	SecretEncoding string
	// Timestamp says where the time of signing is: "header:Name", or "prefix:t="
	// for the entry of Header that starts with "t=".
	Timestamp string
	// TimestampFormat is "seconds", the default, "milliseconds" or "rfc3339".
	TimestampFormat string
}

var (
	digests = map[string]func() hash.Hash{
		"sha1":   sha1.New,
		"sha256": sha256.New,
		"sha384": sha512.New384,
		"sha512": sha512.New,
	}
	encodings = map[string]*signature.Encoding{
		"hex":       signature.Hex,
		"base64":    signature.Base64,
		"base64url": signature.Base64URL,
	}
	timeFormats = map[string]*signature.TimeFormat{
		"seconds":      signature.Seconds,
		"milliseconds": signature.Milliseconds,
		"rfc3339":      signature.RFC3339,
	}
)

// A Provider is the [hookonce.Provider] of one sender. [New] makes one.
type Provider struct{ scheme signature.Scheme }

// New returns the provider that c describes. Its error lists every mistake in c.
func New(c Config) (*Provider, error) {
	digest, errDigest := lookUp("digest", c.Digest, digests)
	encoding, errEncoding := lookUp("encoding", c.Encoding, encodings)
	timeFormat, errTimeFormat := lookUp("timestamp_format", c.TimestampFormat, timeFormats)
	secretEncoding, errSecretEncoding := lookUp("secret_encoding", c.SecretEncoding, encodings)
	timeHeader, timePrefix, errTimestamp := parseTimestampSetting(c.Timestamp)
	signed := signature.Message(cmp.Or(c.Signed, "{body}"))

	err := errors.Join(errDigest, errEncoding, errTimeFormat, errSecretEncoding,
		checkHeader(c.Header), errTimestamp, checkSigned(signed, c.Timestamp != ""))
	if err != nil {
		return nil, err
	}
	return &Provider{scheme: signature.Scheme{
		Header:         c.Header,
		Prefix:         c.Prefix,
		Signed:         signed,
		Hash:           digest,
		Encoding:       encoding,
		SecretEncoding: secretEncoding,
		TimeHeader:     timeHeader,
		TimePrefix:     timePrefix,
		TimeFormat:     timeFormat,
	}}, nil
}

// lookUp returns the choice that a setting's value names, or the zero value if it is not set.
func lookUp[T any](settingName, value string, choices map[string]T) (T, error) {
	choice, ok := choices[strings.ReplaceAll(strings.ToLower(value), "-", "")] // "SHA-256" is "sha256".
	if !ok && value != "" {
		names := slices.Sorted(maps.Keys(choices))
		return choice, setting.Errorf(settingName, "it must be one of: %s", strings.Join(names, ", "))
	}
	return choice, nil
}

// parseTimestampSetting reads [Config.Timestamp]. At most one of header and prefix is set.
func parseTimestampSetting(text string) (header, prefix string, err error) {
	kind, where, _ := strings.Cut(text, ":")
	where = strings.TrimSpace(where)
	switch {
	case text == "":
		return "", "", nil
	case kind == "header" && where != "":
		return where, "", nil
	case kind == "prefix" && where != "":
		return "", where, nil
	default:
		return "", "", setting.Errorf("timestamp", "write header:Name, or prefix:t= for an entry of the signature's header")
	}
}

func checkHeader(name string) error {
	if name == "" || strings.ContainsAny(name, " :") {
		return setting.Errorf("header", "it must name the header that holds the signature, such as X-Signature")
	}
	return nil
}

// checkSigned refuses a message that leaves the body or the timestamp unsigned.
func checkSigned(m signature.Message, hasTime bool) error {
	if err := m.Check(); err != nil {
		return setting.Errorf("signed", "%w", err)
	}
	signsTime := strings.Contains(string(m), "{timestamp}")
	switch {
	case !strings.Contains(string(m), "{body}"):
		return setting.Errorf("signed", "it must hold {body}, or anyone could change a delivery")
	case signsTime && !hasTime:
		return setting.Errorf("signed", "it holds {timestamp}, so timestamp must say where that is")
	case hasTime && !signsTime:
		return setting.Errorf("signed",
			`it must hold {timestamp}, as in "{timestamp}.{body}"; a time that is not signed proves nothing`)
	}
	return nil
}

// Profile implements [hookonce.Provider]. The headers that are signed are kept.
func (p *Provider) Profile() hookonce.Profile {
	return hookonce.Profile{Headers: p.scheme.Signed.Headers()}
}

// Verifier implements [hookonce.Provider].
func (p *Provider) Verifier(secret string) (hookonce.Verifier, error) {
	return p.scheme.Verifier(secret)
}

// Identify implements [hookonce.Provider].
func (*Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	return hookonce.Identity{Key: event.HashKey(d.Body)}
}

// Sign sets the headers with which the sender would send d at the given time.
func (p *Provider) Sign(d hookonce.Delivery, secret string, at time.Time) error {
	return p.scheme.Sign(d, secret, at)
}

// Configure returns the provider that a source in a configuration file describes.
func (*Provider) Configure(s sender.Settings) (hookonce.Provider, error) {
	return New(Config{
		Prefix:          s.Text("prefix"),
		Signed:          s.Pattern("signed"),
		Digest:          s.Text("digest"),
		Encoding:        s.Text("encoding"),
		SecretEncoding:  s.Text("secret_encoding"),
		Timestamp:       s.Selector("timestamp"),
		TimestampFormat: s.Text("timestamp_format"),
		Header:          s.Required("header", "X-Signature"),
	})
}
