package replicate

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
)

var finalStatuses = []string{"succeeded", "failed", "canceled", "aborted"}

var service = rest.Service{
	Name:      "Replicate",
	BaseURL:   "https://api.replicate.com",
	Version:   "/v1",
	PerSecond: 10,
	MaxReply:  64 << 20, // A page has 100 predictions with their input, and cannot be asked for in parts.
	Explain:   func(body event.JSON) (code, message string) { return "", body.ID("detail") },
	Advice:    map[int]string{http.StatusUnauthorized: "the API key is wrong or was disabled"},
	Wait:      requestedWait,
}

// secondsToWait matches the time in "Your rate limit resets in ~30s." and in the
// older "Expected available in 1 second."
var secondsToWait = regexp.MustCompile(`in ~?(\d+(?:\.\d+)?) ?s`)

func requestedWait(reply rest.Reply) time.Duration {
	if reply.Status != http.StatusTooManyRequests {
		return 0
	}
	found := secondsToWait.FindStringSubmatch(reply.Body.ID("detail"))
	if found == nil {
		return 0
	}
	seconds, _ := strconv.ParseFloat(found[1], 64)
	return rest.Seconds(seconds)
}

// JobsAPI is what lets a source of this provider be reconciled. The inbox calls
// it; a program sets [hookonce.Source.Reconcile].
func (Provider) JobsAPI(c reconcile.Config) (reconcile.API, error) {
	client, err := rest.New(service, c.APIKey, c.BaseURL)
	if err != nil {
		return nil, err
	}
	return predictionsAPI{Client: client, allJobs: c.AllJobs, endpoint: endpointOf(c.WebhookURL)}, nil
}

// ReconcileSettings names the settings that only some providers' reconcilers take.
func (Provider) ReconcileSettings() []string { return []string{reconcile.JobsSetting} }

// predictionsAPI reads the predictions of one account.
type predictionsAPI struct {
	*rest.Client
	allJobs  bool
	endpoint string // That of the source's URL, or empty if it is not known.
}

func (a predictionsAPI) Profile() reconcile.Profile {
	scope := "each prediction in the whole account, but for those made on the website"
	if a.allJobs {
		scope = "each prediction in the whole account"
	}
	if a.endpoint != "" {
		scope += "; one with a webhook to another URL than this source's is passed over"
	}
	return reconcile.Profile{
		Noun:     "prediction",
		Scope:    scope,
		Every:    time.Minute,
		Grace:    30 * time.Second,
		Lookback: time.Hour,

		KeepsOutput:  time.Hour,
		ShowsTickets: true,
	}
}

func (a predictionsAPI) List(ctx context.Context, q reconcile.Query) iter.Seq2[[]reconcile.Job, error] {
	list := rest.List{
		Of:      "predictions",
		Path:    "/predictions",
		Query:   url.Values{"created_after": {q.CreatedSince.UTC().Format(time.RFC3339)}},
		Entries: "results",
		Next:    nextPage,
	}
	return reconcile.Describe(a.Pages(ctx, list), func(entry event.JSON) reconcile.Job {
		job := a.describe(entry)
		job.Partial = true // The list leaves out a prediction's logs, which its webhook has.
		return job
	})
}

func nextPage(reply rest.Reply, _ []event.JSON) (url.Values, error) {
	link := reply.Body.ID("next")
	if link == "" {
		return nil, nil
	}
	return rest.QueryOf(link)
}

// Job takes a key too, and returns the prediction as it is now, whatever status the key has.
func (a predictionsAPI) Job(ctx context.Context, idOrKey string) (reconcile.Job, error) {
	id, _, _ := strings.Cut(idOrKey, ":")
	reply, err := a.Get(ctx, "/predictions/"+url.PathEscape(id), nil)
	if rest.IsNotFound(err, "") {
		return reconcile.Job{}, reconcile.NoJob("the account of this API key has no such prediction")
	}
	if err != nil {
		return reconcile.Job{}, err
	}
	job := a.describe(reply.Body)
	if job.ID != id || id == "" {
		return reconcile.Job{}, a.Unexpected("the prediction that was asked for")
	}
	return job, nil
}

// describe reads a prediction, which is also the body of its webhook.
func (a predictionsAPI) describe(raw event.JSON) reconcile.Job {
	timeAt := func(field string) time.Time {
		t, _ := time.Parse(time.RFC3339, raw.Get(field).Str)
		return t
	}
	status := raw.ID("status")
	job := reconcile.Job{
		ID:        raw.ID("id"),
		Status:    status,
		CreatedAt: timeAt("created_at"),
		EndedAt:   timeAt("completed_at"),
		// A prediction that names no webhook may still have one, since the field is not
		// documented. Only the website's are known to have none.
		HasWebhook: raw.ID("source") != "web",
		Foreign:    a.isForeign(raw.ID("webhook")),
		WebhookURL: raw.ID("webhook"),
		Succeeded:  status == "succeeded",
		LostOutput: status == "succeeded" && raw.Get("data_removed").Bool(),
		Body:       func() []byte { return raw },
	}
	// Until it ends it has no key: that of a progress update would make it look settled.
	if slices.Contains(finalStatuses, status) {
		identity := Provider{}.Identify(hookonce.Delivery{Body: raw})
		job.Key = identity.Key
		job.Type = identity.Type
	}
	return job
}

// isForeign reports whether a prediction's webhook is known to go to another deployment.
// A source also takes the paths below its own.
func (a predictionsAPI) isForeign(webhook string) bool {
	endpoint := endpointOf(webhook)
	return a.endpoint != "" && endpoint != "" && !strings.HasPrefix(endpoint, a.endpoint)
}

// endpointOf returns the host and path of a URL, in one spelling that ends in a slash.
// It returns "" if there is no host.
func endpointOf(link string) string {
	link, _, _ = strings.Cut(link, "?")
	u, err := url.Parse(link)
	if err != nil || u.Host == "" {
		return ""
	}
	host := strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":80")
	return path.Join(strings.ToLower(host), u.Path) + "/"
}
