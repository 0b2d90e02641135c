// Package sume receives the webhooks of Sume, an AI media API.
//
// Sume posts one event when a job ends, and repeats it up to ten times over about
// three hours until it gets a 2xx. The key is the body's job_id.
package sume

import (
	"net/http"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
)

// The event types of a job.
const (
	JobCompleted = "job.completed"
	JobFailed    = "job.failed"
	JobCanceled  = "job.canceled"
)

// Provider is the [hookonce.Provider] for Sume. Its secret is the workspace's
// webhook signing secret, whole, with any "whsec_" before it.
type Provider struct{}

// Profile implements [hookonce.Provider].
func (Provider) Profile() hookonce.Profile {
	return hookonce.Profile{
		Status:    http.StatusNoContent,
		Failed:    []string{JobFailed, JobCanceled},
		ErrorCode: "error.code",
	}
}

// Identify implements [hookonce.Provider].
func (Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	body := event.ParseJSON(d.Body)
	return hookonce.Identity{Key: body.ID("job_id"), Type: body.ID("event")}
}
