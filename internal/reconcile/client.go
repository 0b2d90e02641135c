package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// A Client asks a provider about jobs. It needs no store, and is safe for concurrent use.
type Client struct {
	api      API
	profile  Profile
	config   Config // With the provider's defaults filled in.
	statuses expectations.Statuses
}

// NewClient returns a client of the provider's API, and makes no request. Its
// error holds a setting.Error for each setting that is wrong.
func NewClient(provider Provider, c Config) (*Client, error) {
	api, err := provider.JobsAPI(c)
	if err := errors.Join(err, c.checkTimes(), c.checkUnderstood(provider)); err != nil {
		return nil, err
	}
	profile := api.Profile()
	c.Every = cmp.Or(c.Every, profile.Every)
	c.Grace = cmp.Or(c.Grace, profile.Grace)
	c.Lookback = cmp.Or(c.Lookback, profile.Lookback)
	if err := c.checkInTime(profile); err != nil {
		return nil, err
	}
	client := &Client{api: api, profile: profile, config: c}
	if p, ok := provider.(interface {
		Statuses() (ongoing, final []string)
	}); ok { // It is a hookonce.StatusProvider.
		client.statuses = expectations.NewStatuses(p.Statuses())
	}
	return client, nil
}

// ExpectNoWebhooks is for a source that takes no deliveries: no job is then put off
// to give its webhook the first chance. Call it before the client is used.
func (c *Client) ExpectNoWebhooks() { c.config.Grace = 0 }

// ProviderName returns the provider's name, for messages.
func (c *Client) ProviderName() string { return c.api.Name() }

// Noun returns the provider's word for a job.
func (c *Client) Noun() string { return c.profile.Noun }

// plural returns the provider's word for jobs.
func (c *Client) plural() string { return english.PluralWord(2, c.profile.Noun, "") }

// Count returns a number of jobs in the provider's words: "1 job", "6,000 deliveries".
func (c *Client) Count(n int) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, c.profile.Noun, "")
}

// HoldOff returns how much longer the provider has asked to be left alone.
func (c *Client) HoldOff() time.Duration { return c.api.Pacer().HoldOff() }

// CanRefetch reports whether the provider's files may come later than its webhook.
func (c *Client) CanRefetch() bool { return c.profile.JobID != nil }

// Refetch returns the present form of a webhook's body, for an event that came
// before its files did. It fails unless the job still counts as a success.
func (c *Client) Refetch(ctx context.Context, body []byte) ([]byte, error) {
	id, err := c.profile.JobID(body)
	if err != nil {
		return nil, err
	}
	job, err := c.fetch(ctx, id, true)
	if err != nil {
		return nil, err
	}
	if !job.Succeeded {
		return nil, fmt.Errorf("its status is now %.32q", job.Status)
	}
	return job.Body(), nil
}

// fetch asks for one job. With awaitFiles, it gives a job that has just succeeded
// a few seconds to get its files.
func (c *Client) fetch(ctx context.Context, id string, awaitFiles bool) (Job, error) {
	for rereads := 0; ; rereads++ {
		job, err := c.api.Job(ctx, id)
		if err != nil {
			return Job{}, err
		}
		justEnded := job.EndedAt.IsZero() || c.within(c.profile.FilesWait, job.EndedAt)
		if !awaitFiles || !job.LacksFiles || !justEnded || rereads == c.profile.Rereads {
			return job, nil
		}
		if !sleep.For(ctx, c.profile.RereadEvery) {
			return Job{}, ctx.Err()
		}
	}
}

// now reads the provider's clock, which the times of jobs go by.
func (c *Client) now() time.Time { return time.Now().Add(c.api.Skew()) }

// within reports whether t is less than d away, on either side: a job with a time
// far in the future must not be put off until then.
func (c *Client) within(d time.Duration, t time.Time) bool { return c.now().Sub(t).Abs() < d }
