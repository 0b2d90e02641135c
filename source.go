package hookonce

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// A Source is a provider with secrets. Keys are scoped by source.
type Source struct {
	// Name is up to 64 letters, digits, '_', '-' and '.'.
	Name string
	// Was is the name that the source had before. It keeps its keys, events and expectations.
	// A new source in place of a known one of the same provider is refused, unless Was
	// names that one or is "none".
	Was      string
	Provider Provider
	// Secrets holds every signing secret that is live; a delivery needs to match one.
	// A source that has Reconcile and no secrets only polls, and takes no deliveries.
	// The source of a [PublicKeyProvider] has none.
	Secrets []string
	// Tolerance is how far the time of signing may be from now, either way.
	// The default is the provider's, which for most is 5 minutes.
	Tolerance time.Duration
	// MaxBody is the largest body, in bytes; a larger one gets 413. The default is
	// the provider's.
	MaxBody int64

	// Key and Type, if set, say where a delivery's key and type are, in place of
	// the provider's choice. Each entry is "header:Name", "body:json.path", or
	// "hash" for the body's hash. A key's are joined by ':', and a type's by '.'.
	Key, Type []string
	// KeyWas confirms that Key or Each has changed, and still gives the same keys. Without it
	// the change is refused, with an error that gives the value to set here.
	KeyWas string

	// Final is for a sender that posts a job at each status. Key must then have two entries,
	// the job's id and its status. An expectation names the id, and one of these statuses meets it.
	Final []string
	// Failed names the statuses in Final, or else the event types, that say that a job has failed
	// or was canceled. An expectation's progress goes by it. The default is the provider's.
	Failed []string

	// URL is where the world reaches the source's [Inbox.Handler], and StatusURL where it reaches
	// [Inbox.StatusHandler]. The webhook URL and the status URL of an expectation start with them.
	URL, StatusURL string

	// Each, if set, is the JSON path of a list in the body, or "@this" for the whole body.
	// Each member of the list is an event of its own, and all are stored before the answer.
	// Key and Type are read from the member, and the default key is the member's hash.
	// A list may have 10,000 members. A body without the list is stored whole, with no key.
	Each string

	// ChallengeToken, if set, has the source answer the GET with which Meta checks an
	// endpoint, provided that its hub.verify_token is this.
	ChallengeToken string

	// Reconcile, if set, has [Inbox.Run] ask the provider for the jobs whose webhooks
	// never came. The provider must have an API for that, as [Reconcile] says.
	Reconcile *Reconcile
}

const (
	defaultMaxBody = 5 << 20
	maxPatience    = 10 * time.Second
)

// A source is a [Source] that has been checked and has its defaults. Like the
// snapshot that holds it, it never changes.
type source struct {
	name     string
	declared rename.Source
	builtIn  bool
	provider Provider // Nil for the built-in source.
	maxBody  int64
	// expectable describes its jobs to expectations.
	expectable expectations.Source

	// The three ways in. Each is zero if the source takes no events that way.
	verifiers []Verifier        // Deliveries: one for each secret.
	jobs      *reconcile.Client // Polls.
	publishAs store.Origin      // Publish.

	reconcileWith Reconcile // What jobs was made of.

	// How deliveries are read and answered.
	reader             deliveryReader
	challengeToken     string
	answer, answerType string
	status             int
	commitWithin       time.Duration
	tolerance          time.Duration
	logs               *deliveryLogs
}

// compile checks s and fills in its defaults.
func (s Source) compile(check checker) *source {
	if s.isApp() {
		return s.compileApp(check)
	}
	check.add("name", setting.CheckName(s.Name))
	compiled := &source{name: s.Name, provider: s.Provider, logs: new(deliveryLogs)}
	var profile Profile
	var err error
	if s.Provider == nil {
		check.addf("provider", "it has no provider")
	} else {
		profile = s.Provider.Profile()
		if onlyPolls := s.Reconcile != nil && len(s.Secrets) == 0; !onlyPolls {
			compiled.verifiers, err = newVerifiers(s.Provider, s.Secrets)
			for _, err := range setting.Split(err) {
				check.add("secrets", err)
			}
		}
		compiled.jobs = s.compileReconcile(check)
	}
	if s.Reconcile != nil {
		compiled.reconcileWith = *s.Reconcile
	}
	compiled.status = cmp.Or(profile.Status, http.StatusOK)
	compiled.answer = profile.Answer
	compiled.answerType = profile.AnswerType
	compiled.challengeToken = s.ChallengeToken
	compiled.commitWithin = min(cmp.Or(profile.Patience, maxPatience), maxPatience) * 7 / 10

	compiled.reader = s.compileReader(profile, check)
	compiled.expectable = s.compileExpectable(profile, check)
	compiled.expectable.CanAsk = compiled.jobs != nil
	compiled.tolerance = cmp.Or(s.Tolerance, profile.Tolerance, 5*time.Minute)
	if compiled.tolerance < 0 {
		check.addf("tolerance", "its tolerance is negative")
	}
	compiled.maxBody = cmp.Or(s.MaxBody, profile.MaxBody, defaultMaxBody)
	if compiled.maxBody < 0 || compiled.maxBody > setting.MaxBody {
		check.addf("max_body", "its body limit must be between 1 byte and %d MiB", setting.MaxBody>>20)
	}
	return compiled
}

// newVerifiers returns a verifier for each secret. Its error names every secret that is wrong.
func newVerifiers(provider Provider, secrets []string) ([]Verifier, error) {
	public, hasPublicKeys := provider.(PublicKeyProvider)
	switch {
	case hasPublicKeys && len(secrets) > 0:
		return nil, errors.New("its provider takes no secret, since the sender publishes its keys")
	case hasPublicKeys:
		return []Verifier{public.Verify}, nil
	case len(secrets) == 0:
		return nil, errors.New("it has no secret")
	}
	verifiers := make([]Verifier, len(secrets))
	var errs []error
	for i, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			errs = append(errs, fmt.Errorf("secret %d is empty", i+1))
			continue
		}
		verifier, err := provider.Verifier(secret)
		if err != nil {
			errs = append(errs, fmt.Errorf("secret %d: %w", i+1, err))
		}
		verifiers[i] = verifier
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return verifiers, nil
}

func (s *source) takesDeliveries() bool { return len(s.verifiers) > 0 }

var errNoSecret = errors.New("its source has no secret")

// verify returns which of the source's secrets signed d, from 1, and an error
// unless one did so recently.
func (s *source) verify(d Delivery) (secret int, err error) {
	cause := errNoSecret
	for i, verify := range s.verifiers {
		signedAt, err := verify(d)
		if err == nil {
			return i + 1, cmp.Or(s.checkTime(signedAt), s.reader.checkHeaders(d.Header))
		}
		if !errors.Is(cause, event.ErrSecretText) { // That says more than another secret's mismatch.
			cause = err
		}
	}
	return 0, cause
}

// storableType holds a type to the rules for a key, since it is shown and stored in the same places.
func storableType(eventType string) string {
	if eventType == "" {
		return ""
	}
	return event.Key(eventType)
}

func headerText(s string) string { return safetext.Clip(safetext.Storable(s), 1024) }

func (s *source) checkTime(signedAt time.Time) error {
	now := time.Now()
	age := now.Sub(signedAt)
	skew := signedAt.Unix() - now.Unix() // In seconds, since a Duration holds only 292 years.
	switch {
	case signedAt.IsZero() || age.Abs() <= s.tolerance:
		return nil
	case now.Sub(time.UnixMilli(signedAt.Unix())).Abs() < 24*time.Hour:
		return fmt.Errorf("its timestamp is %ds ahead, so it seems to be in milliseconds; it must be in seconds", skew)
	case age > 0:
		return fmt.Errorf("its timestamp is %ds old and the limit is %v; check this machine's clock", -skew, s.tolerance)
	default:
		return fmt.Errorf("its timestamp is %ds ahead and the limit is %v; check this machine's clock", skew, s.tolerance)
	}
}
