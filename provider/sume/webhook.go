package sume

import (
	"errors"
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce/internal/event"
)

// A Webhook is the body of a delivery. Whatever Sume leaves out or sends as null is zero.
type Webhook struct {
	Event     string `json:"event"`
	RequestID string `json:"request_id,omitempty"`
	JobID     string `json:"job_id"`
	// Status is "OK" for a completed job, and "ERROR" for a failed or canceled one.
	Status  string    `json:"status"`
	Payload Result    `json:"payload,omitzero"`
	Error   *JobError `json:"error,omitempty"`
}

// A Result is what a completed job made.
type Result struct {
	Artifacts []Artifact `json:"artifacts"`
}

// An Artifact is one file of a job.
type Artifact struct {
	ID string `json:"id"`
	// Type is "image", "video", "audio", "model" or "file".
	Type        string `json:"type"`
	URL         string `json:"url"`
	ContentType string `json:"content_type,omitempty"`
	SizeBytes   int64  `json:"size_bytes,omitempty"`
	// SHA256 is the file's checksum in hex.
	SHA256     string  `json:"checksum_sha256,omitempty"`
	Width      int     `json:"width,omitempty"`
	Height     int     `json:"height,omitempty"`
	DurationMS float64 `json:"duration_ms,omitempty"`
	// Stage, such as "poster", marks some intermediate files.
	Stage string `json:"stage,omitempty"`
}

// A JobError says why a job failed or was canceled.
type JobError struct {
	Code         string `json:"code,omitempty"`
	Message      string `json:"message,omitempty"`
	Category     string `json:"category,omitempty"`
	Stage        string `json:"stage,omitempty"`
	Retryable    bool   `json:"retryable"`
	PublicReason string `json:"public_reason,omitempty"`
	NextAction   string `json:"next_action,omitempty"`
}

// Parse reads the body of a delivery. It ignores fields that it does not know, and takes a
// number however it is spelled: 5, 5.0 or "5". One odd field never costs a job its files.
func Parse(body []byte) (Webhook, error) {
	text := event.ParseJSON(body)
	if !text.Get("@this").IsObject() {
		return Webhook{}, errors.New("the body is not a JSON object")
	}
	webhook := Webhook{
		Event:     text.ID("event"),
		RequestID: text.ID("request_id"),
		JobID:     text.ID("job_id"),
		Status:    text.ID("status"),
		Error:     parseError(text.Get("error")),
	}
	for _, artifact := range text.Get("payload.artifacts").Array() {
		if !artifact.IsObject() {
			return Webhook{}, errors.New("the body is not a Sume webhook: payload.artifacts is not a list of objects")
		}
		webhook.Payload.Artifacts = append(webhook.Payload.Artifacts, parseArtifact(artifact))
	}
	return webhook, nil
}

func parseArtifact(v gjson.Result) Artifact {
	return Artifact{
		ID:          v.Get("id").String(),
		Type:        v.Get("type").String(),
		URL:         v.Get("url").String(),
		ContentType: v.Get("content_type").String(),
		SizeBytes:   int64(number(v.Get("size_bytes"))),
		SHA256:      v.Get("checksum_sha256").String(),
		Width:       int(number(v.Get("width"))),
		Height:      int(number(v.Get("height"))),
		DurationMS:  number(v.Get("duration_ms")),
		Stage:       v.Get("stage").String(),
	}
}

// number returns the number that v is or spells. For anything else it returns 0, which means unknown.
func number(v gjson.Result) float64 {
	n, err := strconv.ParseFloat(v.String(), 64)
	if err != nil || math.IsNaN(n) || math.Abs(n) >= math.MaxInt64 {
		return 0
	}
	return n
}

func parseError(v gjson.Result) *JobError {
	switch {
	case v.Type == gjson.Null:
		return nil
	case !v.IsObject():
		return &JobError{Message: v.String()}
	}
	return &JobError{
		Code:         v.Get("code").String(),
		Message:      v.Get("message").String(),
		Category:     v.Get("category").String(),
		Stage:        v.Get("stage").String(),
		Retryable:    v.Get("retryable").Bool(),
		PublicReason: v.Get("public_reason").String(),
		NextAction:   v.Get("next_action").String(),
	}
}
