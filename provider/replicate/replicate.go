// Package replicate receives the webhooks of Replicate.
//
// The body is a prediction, which is posted several times as it progresses. So
// the key is its id and its status, as in "ufawqhfy:succeeded": no progress update
// can stand in for the result. The type is the status.
package replicate

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/provider/standard"
)

// Provider is the [hookonce.Provider] for Replicate, which signs as package
// standard describes. Its secret is the account's default webhook secret.
type Provider struct{}

// Profile implements [hookonce.Provider]. The body limit is high because a prediction
// holds its log and its input, which may be a file.
func (Provider) Profile() hookonce.Profile {
	return hookonce.Profile{
		Patience: 5 * time.Second,
		MaxBody:  16 << 20,
		Failed:   []string{"failed", "canceled", "aborted"},
	}
}

// Verifier implements [hookonce.Provider].
func (Provider) Verifier(secret string) (hookonce.Verifier, error) {
	return standard.Provider{}.Verifier(secret)
}

// Identify implements [hookonce.Provider].
func (Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	body := event.ParseJSON(d.Body)
	status := body.ID("status")
	return hookonce.Identity{Key: event.JoinKey(body.ID("id"), status), Type: status}
}

// Statuses returns those of a prediction that goes on, and those of one that has ended.
func (Provider) Statuses() (ongoing, final []string) {
	return []string{"starting", "processing"}, slices.Clone(finalStatuses)
}

// Sign sets the headers with which d, which must have a webhook-id, would be sent at the given time.
func (Provider) Sign(d hookonce.Delivery, secret string, at time.Time) error {
	return standard.Provider{}.Sign(d, secret, at)
}
