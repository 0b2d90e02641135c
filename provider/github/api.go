package github

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
	"github.com/hookonce/hookonce/internal/setting"
)

const hookSetting = "hook"

var (
	// hookPath matches a webhook's path in the API. No name in it can be "." or "..".
	hookPath   = regexp.MustCompile(`^(repos/[\w-]+/\.*[\w-][\w.-]*|orgs/[\w-]+)/hooks/\d+$`)
	deliveryID = regexp.MustCompile(`^\d+$`)
	nextLink   = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next\b`)
)

var service = rest.Service{
	Name:      "GitHub",
	BaseURL:   "https://api.github.com",
	Header:    http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}},
	PerSecond: 5,        // A third of GitHub's limit for a minute. Wait keeps to its limit for an hour.
	MaxReply:  48 << 20, // A payload alone may be 25 MB.
	Explain:   func(body event.JSON) (code, message string) { return "", body.ID("message") },
	Advice: map[int]string{
		http.StatusMovedPermanently: "the repository was renamed or moved; give its present name in hook",
		http.StatusUnauthorized:     "the API key is wrong or has expired",
		http.StatusForbidden:        "the API key may not read webhooks; give it that permission",
		http.StatusNotFound:         "there is no such hook, or the API key may not read it; check hook and base_url",
	},
	Wait:        requestedWait,
	IsThrottled: isThrottled,
}

// isThrottled tells a rate limit from a lack of permission: both can be a 403.
func isThrottled(reply rest.Reply) bool {
	saysSo := reply.Header.Get("X-Ratelimit-Remaining") == "0" || reply.Header.Get("Retry-After") != "" ||
		strings.Contains(reply.Body.ID("message"), "rate limit")
	return reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusForbidden && saysSo
}

func requestedWait(reply rest.Reply) time.Duration {
	if rest.AllowanceIsLow(reply.Header, "X-Ratelimit-") {
		reset, _ := strconv.ParseInt(reply.Header.Get("X-Ratelimit-Reset"), 10, 64)
		now, err := http.ParseTime(reply.Header.Get("Date")) // The reset is by GitHub's clock.
		if err != nil {
			now = time.Now()
		}
		if wait := time.Unix(reset, 0).Sub(now); wait > 0 {
			return min(wait, time.Hour)
		}
	}
	if isThrottled(reply) {
		return time.Minute // What GitHub asks for when it gives no time.
	}
	return 0
}

// JobsAPI is what lets a source of this provider be reconciled. The inbox calls
// it; a program sets [hookonce.Source.Reconcile], with the option "hook".
func (Provider) JobsAPI(c reconcile.Config) (reconcile.API, error) {
	client, err := rest.New(service, c.APIKey, c.BaseURL)
	hook := strings.Trim(c.Options[hookSetting], "/")
	if !hookPath.MatchString(hook) {
		err = errors.Join(err, setting.Errorf(hookSetting, "must name the webhook, as in repos/OWNER/REPO/hooks/ID or "+
			"orgs/ORG/hooks/ID; the ID ends the address of the webhook's settings page"))
	}
	if err != nil {
		return nil, err
	}
	return deliveriesAPI{Client: client, hook: hook}, nil
}

// ReconcileSettings names the settings that only some providers' reconcilers take.
func (Provider) ReconcileSettings() []string { return []string{hookSetting} }

// deliveriesAPI reads the deliveries of one webhook. Each attempt at a delivery has
// an id of its own, and all have the same guid, which is the key.
type deliveriesAPI struct {
	*rest.Client
	hook string
}

func (a deliveriesAPI) Profile() reconcile.Profile {
	return reconcile.Profile{
		Noun:     "delivery",
		Scope:    "each delivery of " + a.hook,
		Every:    5 * time.Minute,
		Grace:    30 * time.Second, // GitHub makes one attempt, of 10 seconds.
		Lookback: time.Hour,

		WholeSeconds: true,
		KeepsJobs:    3 * 24 * time.Hour,
	}
}

// List has no use for the query: it reads on until the reconciler has seen enough.
// It takes no notice of a delivery's status: one that GitHub counts as a success may
// still be missing, as it is from a store that was restored from a backup.
func (a deliveriesAPI) List(ctx context.Context, _ reconcile.Query) iter.Seq2[[]reconcile.Job, error] {
	list := rest.List{Of: "deliveries", Path: a.path(), SizeParameter: "per_page", Entries: "@this", Next: nextPage}
	return reconcile.Describe(a.Pages(ctx, list), describeEntry)
}

func (a deliveriesAPI) path() string { return "/" + a.hook + "/deliveries" }

func nextPage(reply rest.Reply, _ []event.JSON) (url.Values, error) {
	link := nextLink.FindStringSubmatch(strings.Join(reply.Header.Values("Link"), ","))
	if link == nil {
		return nil, nil
	}
	return rest.QueryOf(link[1])
}

var errNoDelivery = reconcile.NoJob("the hook has no such delivery in the last 3 days, or the API key may not read it")

// Job takes a guid too, which it has to look for in the list.
func (a deliveriesAPI) Job(ctx context.Context, id string) (reconcile.Job, error) {
	if deliveryID.MatchString(id) {
		return a.attempt(ctx, id)
	}
	for jobs, err := range a.List(ctx, reconcile.Query{}) {
		if err != nil {
			return reconcile.Job{}, err
		}
		for _, job := range jobs {
			if job.Key == id {
				return a.attempt(ctx, job.ID)
			}
		}
	}
	return reconcile.Job{}, errNoDelivery
}

// attempt returns one attempt at a delivery, with its payload.
func (a deliveriesAPI) attempt(ctx context.Context, id string) (reconcile.Job, error) {
	reply, err := a.Get(ctx, a.path()+"/"+url.PathEscape(id), nil)
	if rest.IsNotFound(err, "") {
		return reconcile.Job{}, errNoDelivery
	}
	if err != nil {
		return reconcile.Job{}, err
	}
	job := describeEntry(reply.Body)
	if job.ID != id {
		return reconcile.Job{}, a.Unexpected("the delivery that was asked for")
	}
	payload := reply.Body.Get("request.payload")
	if !payload.IsObject() {
		return reconcile.Job{}, errors.New("GitHub gives the delivery without its payload")
	}

	body := []byte(payload.Raw)
	header := http.Header{"X-Github-Event": {reply.Body.ID("event")}}
	job.Type = Provider{}.Identify(hookonce.Delivery{Header: header, Body: body}).Type
	job.Partial = false
	job.Headers = map[string]string{
		"X-Github-Delivery": job.Key,
		"X-Github-Event":    reply.Body.ID("event"),
		"X-Github-Hook-Id":  path.Base(a.hook),
	}
	job.Body = func() []byte { return body }
	return job, nil
}

// describeEntry reads what the list says of an attempt. Its type lacks the payload's action.
func describeEntry(raw event.JSON) reconcile.Job {
	if raw.ID("guid") == "" {
		return reconcile.Job{} // With no key, it counts as unreadable.
	}
	deliveredAt, _ := time.Parse(time.RFC3339, raw.Get("delivered_at").Str)
	return reconcile.Job{
		ID:         raw.ID("id"), // As it is written: it may be too large for a float.
		Key:        raw.ID("guid"),
		Type:       raw.ID("event"),
		CreatedAt:  deliveredAt,
		EndedAt:    deliveredAt,
		HasWebhook: true,
		Partial:    true,
	}
}
