package hookonce

import (
	"errors"
	"net/http"
	"net/url"
	"time"
)

// A Provider knows how one sender signs, and where its key and event type are.
// It holds no secrets and needs no clock: the inbox tries each secret of a source
// in turn, and checks the time of signing against the source's tolerance.
type Provider interface {
	// Profile describes the sender. It is asked once.
	Profile() Profile
	// Verifier prepares the check of signatures made with secret. It fails if the
	// secret is malformed, with an error that does not quote it.
	Verifier(secret string) (Verifier, error)
	// Identify reads a delivery whose signature has been verified.
	Identify(Delivery) Identity
}

// A Verifier checks a delivery's signature, in constant time, and returns when it
// was signed, or the zero time if the sender signs no time. Its error says what
// is wrong, and must not hold the secret or the expected signature.
type Verifier func(Delivery) (signedAt time.Time, err error)

// ErrUnsigned is wrapped by a [Verifier]'s error when a request has no signature
// at all. That tells a passing scanner from a sender whose secret is wrong.
var ErrUnsigned = errors.New("it is not signed")

// ErrCannotVerify is wrapped by a [Verifier]'s error when it cannot tell yet whether a signature
// is right, as when the sender's keys cannot be fetched. The answer is 503, so that it comes again.
var ErrCannotVerify = errors.New("its signature cannot be checked now")

// A Delivery is one HTTP request from a provider.
type Delivery struct {
	// URL holds the path and query that the handler was given. It is nil if they are not known.
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// An Identity says what a delivery is.
type Identity struct {
	// Key is the provider's idempotency key. If it is empty, the event is stored
	// under the hash of its body, and starts only flows that name its type exactly.
	Key string
	// Type is the event type, such as "job.completed".
	Type string
	// Reply, if not nil, marks a handshake. It is sent back as plain text with
	// status 200, and nothing is stored.
	Reply []byte
}

// A Profile holds what a sender expects of its receiver. Any field may be zero.
type Profile struct {
	// Status acknowledges a delivery. The default is 200.
	Status int
	// Answer, if set, is the body of the acknowledgement, and AnswerType its content type.
	Answer, AnswerType string
	// Tolerance is the default of [Source.Tolerance], itself 5 minutes by default.
	Tolerance time.Duration
	// Patience is how long the sender waits for an answer. A commit that has taken
	// 70% of it is answered with 503. The default, and the most, is 10 s.
	Patience time.Duration
	// MaxBody is the default of [Source.MaxBody], itself 5 MiB by default.
	MaxBody int64
	// Headers names the request headers that are stored with an event.
	Headers []string
	// SecretParameter names a parameter of the URL that holds a secret. It does not become
	// a label, and where the body repeats it, as name=value, the value is stored as "hidden".
	SecretParameter string
	// Failed is the default of [Source.Failed].
	Failed []string
	// ErrorCode is the JSON path of the sender's code for why a job has failed. Browsers get to see it.
	ErrorCode string
}
