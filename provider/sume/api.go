package sume

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
	"github.com/hookonce/hookonce/internal/setting"
)

var service = rest.Service{
	Name:      "Sume",
	BaseURL:   "https://api.sume.com",
	Version:   "/v1",
	PerSecond: 10,       // An eighth of Sume's lowest limit.
	MaxReply:  16 << 20, // Jobs carry their input, which may be large.
	Explain: func(body event.JSON) (code, message string) {
		return body.ID("error.code"), body.ID("error.message")
	},
	Advice: map[int]string{
		http.StatusUnauthorized: "the API key is wrong, or is for Sume's other host; " +
			"keys of sume.com need the base_url https://api.sume.com, and those of Sume Open https://api.open.sume.com",
		http.StatusForbidden: "the API key may not read jobs; use one that may",
	},
	Wait: requestedWait,
}

func requestedWait(reply rest.Reply) time.Duration {
	if seconds := reply.Body.Get("error.retry_after_seconds").Float(); seconds > 0 {
		return rest.Seconds(seconds)
	}
	if rest.AllowanceIsLow(reply.Header, "Ratelimit-") {
		reset, _ := strconv.Atoi(reply.Header.Get("Ratelimit-Reset"))
		return min(rest.Seconds(float64(reset)), time.Minute)
	}
	return 0
}

// JobsAPI is what lets a source of this provider be reconciled. The inbox calls
// it; a program sets [hookonce.Source.Reconcile].
func (Provider) JobsAPI(c reconcile.Config) (reconcile.API, error) {
	client, err := rest.New(service, c.APIKey, c.BaseURL)
	if err := errors.Join(err, checkPrefix(c.IdempotencyKeyPrefix)); err != nil {
		return nil, err
	}
	return jobsAPI{Client: client, allJobs: c.AllJobs, prefix: c.IdempotencyKeyPrefix}, nil
}

// ReconcileSettings names the settings that only some providers' reconcilers take.
func (Provider) ReconcileSettings() []string {
	return []string{reconcile.JobsSetting, reconcile.PrefixSetting}
}

// checkPrefix refuses a prefix that no job could have, since every job would be passed over in silence.
func checkPrefix(prefix string) error {
	switch {
	case strings.Contains(prefix, "{{"):
		return setting.Errorf(reconcile.PrefixSetting, "cannot be a template; write the text itself, such as prod-")
	case strings.ContainsFunc(prefix, func(r rune) bool { return r < ' ' || r > '~' }):
		return setting.Errorf(reconcile.PrefixSetting, "has a character that Sume allows in no idempotency key")
	}
	return nil
}

// jobsAPI reads the jobs of one workspace.
type jobsAPI struct {
	*rest.Client
	allJobs bool
	prefix  string
}

func (a jobsAPI) Profile() reconcile.Profile {
	return reconcile.Profile{
		Noun:     "job",
		Scope:    a.scope(),
		Every:    5 * time.Minute,
		Grace:    2 * time.Minute,
		Lookback: 24 * time.Hour,

		ShowsTickets: true,

		JobID:       jobIDOf,
		FilesWait:   2 * time.Minute,
		Rereads:     5, // As many as Sume's own command line makes.
		RereadEvery: 1500 * time.Millisecond,
	}
}

func (a jobsAPI) scope() string {
	jobs := "each job with a webhook"
	if a.allJobs {
		jobs = "each job"
	}
	if a.prefix != "" {
		return jobs + " whose idempotency_key has the prefix"
	}
	return jobs + " in the whole workspace; if another deployment shares it, set idempotency_key_prefix"
}

func jobIDOf(body []byte) (string, error) {
	id := event.ParseJSON(body).ID("job_id")
	if id == "" {
		return "", errors.New("the body has no job_id")
	}
	return id, nil
}

// List has no use for the query: it reads on until the reconciler has seen enough.
func (a jobsAPI) List(ctx context.Context, _ reconcile.Query) iter.Seq2[[]reconcile.Job, error] {
	list := rest.List{Of: "jobs", Path: "/jobs", SizeParameter: "limit", Entries: "data.jobs", Next: nextPage}
	return reconcile.Describe(a.Pages(ctx, list), a.describe)
}

func nextPage(reply rest.Reply, _ []event.JSON) (url.Values, error) {
	cursor := reply.Body.ID("data.next_cursor")
	if cursor == "" {
		return nil, nil
	}
	return url.Values{"starting_after": {cursor}}, nil
}

func (a jobsAPI) Job(ctx context.Context, id string) (reconcile.Job, error) {
	reply, err := a.Get(ctx, "/jobs/"+url.PathEscape(id), nil)
	if rest.IsNotFound(err, "not_found") || rest.IsNotFound(err, "job_not_found") {
		return reconcile.Job{}, reconcile.NoJob("the workspace of this API key has no such job")
	}
	if err != nil {
		return reconcile.Job{}, err
	}
	job := a.describe(event.JSON(reply.Body.Get("data.job").Raw))
	if job.ID != id {
		return reconcile.Job{}, a.Unexpected("the job that was asked for")
	}
	return job, nil
}
