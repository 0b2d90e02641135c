package reconcile

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
)

// A Provider is a provider whose missed webhooks can be found. It is an optional
// interface of hookonce.Provider.
type Provider interface {
	// JobsAPI returns a client with the given settings, and makes no request. Its
	// error holds a setting.Error for each setting that is wrong.
	JobsAPI(Config) (API, error)
	// ReconcileSettings names the settings that it takes besides those that all do.
	// Any but [JobsSetting] and [PrefixSetting] reach it in [Config.Options].
	ReconcileSettings() []string
}

// An API reads the jobs of one account. It is safe for concurrent use, and its
// errors hold no credential.
type API interface {
	// Profile describes the API. It is asked once.
	Profile() Profile
	// List yields at least one page of jobs, newest first unless the profile says
	// otherwise. It ends with an error unless it has yielded every job that the query
	// asks for. It may yield more than those.
	List(context.Context, Query) iter.Seq2[[]Job, error]
	// Job returns the job with an id or key, or an error that wraps [ErrNoJob] if there is no such job.
	Job(ctx context.Context, id string) (Job, error)

	// An API has these by embedding a [rest.Client].
	Name() string
	Host() string
	Pacer() *rest.Pacer
	Skew() time.Duration
}

// Describe turns the pages of a provider's list into those that [API.List] yields.
func Describe(pages iter.Seq2[[]event.JSON, error], describe func(event.JSON) Job) iter.Seq2[[]Job, error] {
	return func(yield func([]Job, error) bool) {
		for entries, err := range pages {
			jobs := make([]Job, len(entries))
			for i, entry := range entries {
				jobs[i] = describe(entry)
			}
			if !yield(jobs, err) {
				return
			}
		}
	}
}

// ErrNoJob means that the provider itself, and not a proxy, denies having a job.
var ErrNoJob = errors.New("no such job")

// NoJob returns an error that wraps [ErrNoJob], and says so in the provider's words.
func NoJob(text string) error { return noJobError(text) }

type noJobError string

func (e noJobError) Error() string { return string(e) }
func (noJobError) Unwrap() error   { return ErrNoJob }

// A Profile holds what is particular to one provider's API.
type Profile struct {
	// Noun is the provider's word for a job, for messages.
	Noun string
	// Scope tells an operator which jobs are taken. It follows the word "reconciling".
	Scope string

	// Every, Grace and Lookback are the defaults of the settings in [Config].
	Every, Grace, Lookback time.Duration

	// OldestFirst says that the list starts at the time in the query and goes forward.
	OldestFirst bool
	// OnlyWantedTypes says that the list holds far more than the webhook is sent, so
	// a job is taken only if some flow wants its type.
	OnlyWantedTypes bool
	// ShowsTickets says that jobs have [Job.IdempotencyKey] or [Job.WebhookURL].
	ShowsTickets bool
	// WholeSeconds says that the times of jobs are rounded down to the second.
	WholeSeconds bool
	// KeepsJobs is how long a job stays in the list, and KeepsOutput how long it has
	// its output. Each is zero if no limit is known.
	KeepsJobs, KeepsOutput time.Duration

	// JobID is set if a webhook may come before its job's files do. It returns the id
	// of the job that a webhook's body is about.
	JobID func(body []byte) (string, error)
	// FilesWait is how long after its end a job may still get its files. A caller
	// who waits for them asks again up to Rereads times, RereadEvery apart.
	FilesWait   time.Duration
	Rereads     int
	RereadEvery time.Duration
}

// A Query says which jobs a pass needs, for an API that can filter its list.
type Query struct {
	// CreatedSince is the creation time of the oldest job of interest.
	CreatedSince time.Time
	// Types holds the patterns of the event types that start a flow of the source, on
	// any running node. It is set only for a profile with OnlyWantedTypes.
	Types []string
}

// A Job is anything that a provider sends a webhook about: a job, a prediction,
// an event or a delivery. What the provider does not say is zero.
type Job struct {
	// ID is what [API.Job] takes.
	ID string
	// Key and Type are what the provider's Identify makes of the job's webhook.
	// Type is empty until the job has ended.
	Key, Type string
	// Status is the provider's own word for the job's state, for messages.
	Status             string
	CreatedAt, EndedAt time.Time

	HasWebhook bool // The provider sends a webhook for it.
	Foreign    bool // The settings say that it belongs to another deployment.
	Succeeded  bool // It has ended well.
	LacksFiles bool // It has succeeded, and its files may be yet to come.
	LostOutput bool // It has succeeded, and the provider has since removed its output.
	Partial    bool // It seems abridged. If it came from the list, it is fetched before it is taken.

	// IdempotencyKey and WebhookURL are those that it was submitted with. Either may name an expectation.
	IdempotencyKey, WebhookURL string
	// MayBeRefusal says that it has failed, and may be all that a refused submit has left.
	MayBeRefusal bool

	// Labels and Headers are stored with the event.
	Labels, Headers map[string]string
	// Body returns the JSON body of an ended job's webhook. It is a function
	// because most jobs in a list are known, and their bodies are never needed.
	Body func() []byte
}
