package stripe

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
	"github.com/hookonce/hookonce/internal/setting"
)

// maxTypes is the most types by which Stripe filters its list.
const maxTypes = 20

const useSecretKey = `use a secret or restricted key, which starts with "sk_" or "rk_"`

var service = rest.Service{
	Name:      "Stripe",
	BaseURL:   "https://api.stripe.com",
	Version:   "/v1",
	PerSecond: 5, // A fifth of Stripe's limit for one endpoint.
	MaxReply:  16 << 20,
	Explain: func(body event.JSON) (code, message string) {
		return body.ID("error.code"), body.ID("error.message")
	},
	Advice: map[int]string{
		http.StatusUnauthorized: "the API key is wrong or has expired; " + useSecretKey,
		http.StatusForbidden:    "the API key may not read events; give it that permission",
	},
}

// JobsAPI is what lets a source of this provider be reconciled. The inbox calls
// it; a program sets [hookonce.Source.Reconcile].
func (Provider) JobsAPI(c reconcile.Config) (reconcile.API, error) {
	client, err := rest.New(service, c.APIKey, c.BaseURL)
	if err := errors.Join(err, checkKind(c.APIKey)); err != nil {
		return nil, err
	}
	return eventsAPI{Client: client, inTestMode: strings.Contains(c.APIKey, "k_test_")}, nil
}

// ReconcileSettings names the settings that only some providers' reconcilers take. Stripe's takes none.
func (Provider) ReconcileSettings() []string { return nil }

// checkKind refuses the key that Stripe's dashboard shows beside the right one.
func checkKind(key string) error {
	if strings.HasPrefix(strings.TrimSpace(key), "pk_") {
		return setting.Errorf("api_key", "is a publishable key; %s", useSecretKey)
	}
	return nil
}

// eventsAPI reads the events of one account.
type eventsAPI struct {
	*rest.Client
	inTestMode bool
}

func (a eventsAPI) Profile() reconcile.Profile {
	scope := "each event of the account whose type a flow wants"
	if a.inTestMode {
		scope += ", in test mode"
	}
	return reconcile.Profile{
		Noun:     "event",
		Scope:    scope,
		Every:    15 * time.Minute, // A small account may make only 10,000 reads a month.
		Grace:    2 * time.Minute,
		Lookback: time.Hour,

		OldestFirst:     true,
		OnlyWantedTypes: true,
		WholeSeconds:    true,
		KeepsJobs:       30 * 24 * time.Hour,
	}
}

// List yields the oldest event first, so that the events of one subscription are accepted
// in the order in which they happened. Stripe's list starts with the newest, so this
// reads back to the last page, and then forward again if there was more than one.
//
// It does not filter by delivery_success: an event that was delivered may still be
// missing, as it is from a store that was restored from a backup.
func (a eventsAPI) List(ctx context.Context, q reconcile.Query) iter.Seq2[[]reconcile.Job, error] {
	pages := func(yield func([]event.JSON, error) bool) {
		oldest, isAll, err := a.lastPage(ctx, q)
		if !yield(reversed(oldest), err) || err != nil || isAll {
			return
		}
		forward := listOf(q, "ending_before", func(page []event.JSON) event.JSON { return page[0] })
		forward.Query.Set("ending_before", oldest[0].ID("id"))
		for page, err := range a.Pages(ctx, forward) {
			if !yield(reversed(page), err) {
				return
			}
		}
	}
	return reconcile.Describe(pages, describe)
}

// lastPage returns the oldest page that has events, and whether it is the only one.
func (a eventsAPI) lastPage(ctx context.Context, q reconcile.Query) (last []event.JSON, isAll bool, err error) {
	backward := listOf(q, "starting_after", func(page []event.JSON) event.JSON { return page[len(page)-1] })
	count := 0
	for page, err := range a.Pages(ctx, backward) {
		if err != nil {
			return nil, false, err
		}
		if len(page) > 0 {
			last = page
			count++
		}
	}
	return last, count <= 1, nil
}

// listOf returns the list in one direction. The named cursor is the id of a page's edge.
func listOf(q reconcile.Query, cursor string, edge func(page []event.JSON) event.JSON) rest.List {
	query := url.Values{"created[gte]": {strconv.FormatInt(max(q.CreatedSince.Unix(), 0), 10)}}
	// Stripe's filter takes whole names. With patterns, the reconciler does the choosing.
	isPattern := func(eventType string) bool { return strings.ContainsAny(eventType, `*?\`) }
	if len(q.Types) <= maxTypes && !slices.ContainsFunc(q.Types, isPattern) {
		query["types[]"] = q.Types
	}
	next := func(reply rest.Reply, page []event.JSON) (url.Values, error) {
		if !reply.Body.Get("has_more").Bool() {
			return nil, nil
		}
		if len(page) == 0 || edge(page).ID("id") == "" {
			return nil, errors.New("the list has more events, and none by which to ask for them")
		}
		return url.Values{cursor: {edge(page).ID("id")}}, nil
	}
	return rest.List{Of: "events", Path: "/events", Query: query, SizeParameter: "limit", Entries: "data", Next: next}
}

func reversed(page []event.JSON) []event.JSON {
	page = slices.Clone(page)
	slices.Reverse(page)
	return page
}

func (a eventsAPI) Job(ctx context.Context, id string) (reconcile.Job, error) {
	reply, err := a.Get(ctx, "/events/"+url.PathEscape(id), nil)
	if rest.IsNotFound(err, "resource_missing") {
		return reconcile.Job{}, reconcile.NoJob("the account and mode of this API key have no such event in the last 30 days")
	}
	if err != nil {
		return reconcile.Job{}, err
	}
	job := describe(reply.Body)
	if job.ID != id {
		return reconcile.Job{}, a.Unexpected("the event that was asked for")
	}
	return job, nil
}

// describe reads an event, which is also the body of its webhook.
func describe(raw event.JSON) reconcile.Job {
	identity := Provider{}.Identify(hookonce.Delivery{Body: raw})
	job := reconcile.Job{
		ID:         identity.Key,
		Key:        identity.Key,
		Type:       identity.Type,
		HasWebhook: true,
		Body:       func() []byte { return raw },
	}
	if created := raw.Get("created").Int(); created > 0 {
		job.CreatedAt = time.Unix(created, 0).UTC()
		job.EndedAt = job.CreatedAt
	}
	return job
}
