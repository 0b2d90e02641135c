// Package makers has each provider's own client read the fake of its API, so that a fake
// cannot merely agree with Hookonce. The clients are large, so no other package imports them.
package makers

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"
	"github.com/replicate/replicate-go"
	"github.com/stripe/stripe-go/v85"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
)

// fill adds three pages of entries, ten seconds apart, and returns their ids, newest first.
func fill(add func(id, eventType string, at time.Time) hookonce.Delivery, eventType string) (ids []string) {
	for i := range 250 {
		ids = append(ids, fmt.Sprint("id", i))
		add(ids[i], eventType, time.Now().Add(-time.Duration(i+1)*10*time.Second))
	}
	return ids
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStripesClientReadsTheFake(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewStripe(t)
	newestFirst := fill(fake.Add, "invoice.paid")
	fake.Add("other", "charge.failed", time.Now())
	fake.Add("older", "invoice.paid", time.Now().Add(-2*time.Hour))
	backends := stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL:           &fake.URL,
		LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull},
	})
	events := stripe.NewClient(fake.Key, stripe.WithBackends(backends)).V1Events

	list := func(endingBefore *string) (ids []string) {
		params := &stripe.EventListParams{
			ListParams:   stripe.ListParams{Limit: stripe.Int64(100), EndingBefore: endingBefore},
			CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: time.Now().Add(-time.Hour).Unix()},
			Types:        stripe.StringSlice([]string{"invoice.paid"}),
		}
		for e, err := range events.List(t.Context(), params).All(t.Context()) {
			check(t, err)
			ids = append(ids, e.ID)
		}
		return ids
	}
	if got := list(nil); !slices.Equal(got, newestFirst) {
		t.Errorf("backward, the events are %q", got)
	}
	forward := list(stripe.String("older"))
	slices.Reverse(forward)
	if !slices.Equal(forward, newestFirst) {
		t.Errorf("forward and then reversed, the events are %q", forward)
	}

	e, err := events.Retrieve(t.Context(), "id0", nil)
	check(t, err)
	if e.Type != stripe.EventTypeInvoicePaid || e.GetObjectValue("customer") != "cus_1" || e.Created == 0 {
		t.Errorf("the event is %+v", e)
	}
	_, err = events.Retrieve(t.Context(), "none", nil)
	if refusal, ok := errors.AsType[*stripe.Error](err); !ok || refusal.Code != stripe.ErrorCodeResourceMissing {
		t.Errorf("an unknown event gave %v", err)
	}
}

func TestGitHubsClientReadsTheFake(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewGitHub(t)
	newestFirst := fill(fake.Add, "issues.opened")
	baseURL := fake.URL + "/"
	client, err := github.NewClient(github.WithAuthToken(fake.Key), github.WithURLs(&baseURL, &baseURL))
	check(t, err)

	var guids []string
	options := &github.ListCursorOptions{PerPage: 100}
	for more := true; more; more = options.Cursor != "" {
		page, resp, err := client.Repositories.ListHookDeliveries(t.Context(), "acme", "site", 123, options)
		check(t, err)
		for _, delivery := range page {
			guids = append(guids, delivery.GetGUID())
		}
		options.Cursor = resp.Cursor
	}
	if !slices.Equal(guids, newestFirst) {
		t.Errorf("the deliveries are %q", guids)
	}

	page, _, err := client.Organizations.ListHookDeliveries(t.Context(), "acme", 123, nil)
	check(t, err)
	delivery, _, err := client.Organizations.GetHookDelivery(t.Context(), "acme", 123, page[0].GetID())
	check(t, err)
	payload, err := delivery.ParseRequestPayload()
	check(t, err)
	issue, ok := payload.(*github.IssuesEvent)
	if !ok || issue.GetAction() != "opened" || delivery.Request.GetHeader("X-GitHub-Delivery") != "id0" ||
		delivery.GetDeliveredAt().IsZero() {
		t.Errorf("the delivery is %v", delivery)
	}
	_, _, err = client.Repositories.GetHookDelivery(t.Context(), "acme", "site", 123, 1)
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); !ok || refusal.Message != "Not Found" {
		t.Errorf("an unknown delivery gave %v", err)
	}
}

func TestReplicatesClientReadsTheFake(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewReplicate(t)
	newestFirst := fill(fake.Add, "succeeded")
	client, err := replicate.NewClient(replicate.WithToken(fake.Key), replicate.WithBaseURL(fake.URL+"/v1"),
		replicate.WithHTTPClient(&http.Client{Transport: unjoin(fake.URL + "/v1/")}))
	check(t, err)

	first, err := client.ListPredictions(t.Context())
	check(t, err)
	var ids []string
	pages, errs := replicate.Paginate(t.Context(), client, first)
	for more := true; more; {
		select {
		case page := <-pages:
			for _, prediction := range page {
				ids = append(ids, prediction.ID)
			}
		case err, more = <-errs:
			check(t, err)
		}
	}
	if !slices.Equal(ids, newestFirst) {
		t.Errorf("the predictions are %q", ids)
	}

	p, err := client.GetPrediction(t.Context(), "id0")
	check(t, err)
	if output, _ := p.Output.([]any); p.Status != replicate.Succeeded || p.Source != replicate.SourceAPI ||
		len(output) != 1 || p.Logs == nil || p.CompletedAt == nil {
		t.Errorf("the prediction is %s", p.RawJSON())
	}
	_, err = client.GetPrediction(t.Context(), "none")
	if refusal, ok := errors.AsType[*replicate.APIError](err); !ok || refusal.Status != http.StatusNotFound {
		t.Errorf("an unknown prediction gave %v", err)
	}
}

// unjoin makes up for a fault of replicate-go, which puts its base URL before the link to the
// next page, though Replicate gives that as a whole URL.
type unjoin string

func (base unjoin) RoundTrip(r *http.Request) (*http.Response, error) {
	link := strings.TrimPrefix(r.URL.String(), string(base))
	if !strings.HasPrefix(link, string(base)) {
		return http.DefaultTransport.RoundTrip(r)
	}
	next, err := http.NewRequestWithContext(r.Context(), r.Method, link, nil)
	if err != nil {
		return nil, err
	}
	next.Header = r.Header
	return http.DefaultTransport.RoundTrip(next)
}
