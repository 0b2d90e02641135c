package sume

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
)

// eventTypes maps each final status to the type of its webhook.
var eventTypes = map[string]string{"completed": JobCompleted, "failed": JobFailed, "canceled": JobCanceled}

// describe reads a job as Sume's API gives it. What is missing or unreadable is zero.
func (a jobsAPI) describe(raw event.JSON) reconcile.Job {
	timeAt := func(path string) time.Time {
		t, _ := time.Parse(time.RFC3339, raw.Get(path).Str)
		return t
	}
	id := raw.ID("id") // As Identify reads job_id, so that the keys agree.
	status := raw.ID("status")
	eventType := eventTypes[status]
	idempotencyKey := raw.Get("idempotency_key").String()
	isCompleted := eventType == JobCompleted
	lacksFiles := isCompleted && !raw.Get("result.artifacts.0").Exists()
	lacksError := !isCompleted && !raw.Get("error").IsObject()

	job := reconcile.Job{
		ID:        id,
		Key:       id,
		Type:      eventType,
		Status:    status,
		CreatedAt: timeAt("created_at"),
		// Even an ended job may lack both. updated_at cannot stand in, since it moves later too.
		EndedAt:    cmp.Or(timeAt("completed_at"), timeAt("canceled_at")),
		HasWebhook: raw.ID("communication_mode") == "webhook" || raw.Get("webhook_delivery").Type != gjson.Null,
		Foreign:    !strings.HasPrefix(idempotencyKey, a.prefix),
		Succeeded:  isCompleted,
		LacksFiles: lacksFiles,
		Partial:    lacksFiles || lacksError,
		Body:       func() []byte { return webhookOf(raw, eventType) },

		IdempotencyKey: idempotencyKey,
		MayBeRefusal:   eventType == JobFailed,
	}
	if idempotencyKey != "" {
		job.Labels = map[string]string{"idempotency_key": idempotencyKey}
	}
	return job
}

// webhookOf returns the body that Sume sends for an ended job. The result or the
// error is passed on as it came, with the members that Hookonce does not know.
func webhookOf(job event.JSON, eventType string) []byte {
	status := "ERROR"
	outcome := ""
	if eventType == JobCompleted {
		status = "OK"
		outcome = `,"payload":{"artifacts":[]}`
		if result := job.Get("result|@ugly"); result.IsObject() {
			outcome = `,"payload":` + result.Raw
		}
	} else if cause := job.Get("error|@ugly"); cause.IsObject() {
		outcome = `,"error":` + cause.Raw
	}
	return fmt.Appendf(nil, `{"event":%q,"request_id":%s,"job_id":%[2]s,"status":%q%s}`,
		eventType, job.Get("id").Raw, status, outcome)
}
