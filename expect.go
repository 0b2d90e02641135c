package hookonce

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/status"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// An Expectation is the application's word that it has submitted a job. Any field may be zero.
type Expectation struct {
	// Context is what a [Context] step outputs for the job's event. As JSON, it must
	// be an object of at most 64 KiB.
	Context any
	// Labels join those of the job's event, and win over the URL's. They may have 2 KiB.
	Labels map[string]string
	// Within is how long the event may take. After that the source "hookonce" gets
	// one event of the type "job.overdue". The default is 30 minutes.
	Within time.Duration
}

// ErrExpectationDiffers is wrapped by the error of [Inbox.Expect] when the job has another expectation.
var ErrExpectationDiffers = expect.ErrDiffers

// Expect records that the job with an id has been submitted to a source's provider.
// It may be called before or after the job's event comes, on any node. When it returns
// nil the expectation is on disk. The same one again changes nothing, so after an error
// it is safe to call again.
//
// To expect a job under your own id before you submit it, use Expect of [Inbox.Operations].
func (in *Inbox) Expect(ctx context.Context, source, id string, e Expectation) error {
	s, err := in.current.Load().source(source)
	if err != nil {
		return err
	}
	if s.builtIn {
		return fmt.Errorf("the source %q is built in, and has no jobs to expect", source)
	}
	text, err := marshalContext(e.Context)
	if err != nil {
		return fmt.Errorf("the context cannot be written as JSON: %w", err)
	}
	request := expect.Request{Source: source, ID: id, Context: text, Labels: e.Labels, Within: e.Within}
	checked, err := request.Check(s.expectable)
	if err != nil {
		return err
	}
	_, _, err = expect.Record(ctx, in.store, checked)
	return err
}

// marshalContext leaves < and & as they are, so that they count as one byte each.
func marshalContext(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// Withdraw removes the expectation of a job, which is then never overdue. It reports whether there was one.
func (in *Inbox) Withdraw(ctx context.Context, source, id string) (found bool, err error) {
	if _, err := in.current.Load().source(source); err != nil {
		return false, err
	}
	return expectations.Withdraw(ctx, in.store, expectations.Job{Source: source, ID: event.Key(id)})
}

// expectable returns the sources whose jobs can be expected.
func (snap *snapshot) expectable() expectations.Sources {
	all := expectations.Sources{}
	for name, s := range snap.sources {
		if !s.builtIn {
			all[name] = s.expectable
		}
	}
	return all
}

// compileExpectable checks what s says of its jobs.
func (s Source) compileExpectable(profile Profile, check checker) expectations.Source {
	if len(s.Final) > 0 && len(s.Key) != 2 {
		check.addf("final", `final needs a key of the job's id and its status, such as key: ["body:id", "body:status"]`)
	}
	for _, status := range s.Final {
		if status == "" || strings.ContainsAny(status, ":%*,") {
			check.addf("final", "%.60q is not a status; list each one whole, as in final: [completed, failed]", status)
		}
	}
	for _, status := range s.Failed {
		if len(s.Final) > 0 && !slices.Contains(s.Final, status) {
			check.addf("failed", "%.60q is not in final; a job that has failed has ended too", status)
		}
	}
	for _, link := range []string{s.URL, s.StatusURL} {
		if u, err := url.Parse(link); link != "" && (err != nil || u.Host == "" || u.Fragment != "") {
			check.addf("url", "%.200q is not a URL such as https://hooks.example.com/sume", link)
		}
	}

	source := expectations.Source{
		Statuses:  expectations.NewStatuses(nil, s.Final),
		Failed:    profile.Failed,
		ErrorCode: profile.ErrorCode,
		URL:       s.URL,
		StatusURL: strings.TrimSuffix(s.StatusURL, "/"),
	}
	if provider, ok := s.Provider.(StatusProvider); ok && len(s.Key) == 0 {
		source.Statuses = expectations.NewStatuses(provider.Statuses())
	}
	if len(s.Failed) > 0 {
		source.Failed = slices.Clone(s.Failed)
	}
	if s.Reconcile != nil {
		source.KeyPrefix = s.Reconcile.IdempotencyKeyPrefix
	}
	return source
}

// StatusHandler returns the handler of the status URLs of expectations. It needs no token, and answers
// on any path. Mount it below [Source.StatusURL]. Its streams end when the context of [Inbox.Run] does.
func (in *Inbox) StatusHandler() http.Handler {
	return status.Handler{Ops: in.operations(), Waiters: in.waiters, Signer: in.signer}
}
