package pull

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

// The JSON of this file's types is promised to users. docs/openapi.yaml is generated from them.

// A Claim asks for tasks of a pulled step, and waits for the first if need be.
type Claim struct {
	// Max is the most tasks to take. The default is 1, and over 128 is 128.
	Max *int `json:"max,omitempty"`
	// Wait may be up to 5 minutes.
	Wait Duration `json:"wait,omitempty"`
	// Worker is a name of up to 64 bytes, for attempts and the status. The default is the worker's address.
	Worker string `json:"worker,omitempty"`
}

// Tasks is the answer to a claim. It is empty if the wait is over, or the node is stopping.
type Tasks struct {
	Tasks []Task `json:"tasks"`
}

// A Task is one attempt of a step, for a worker to make.
type Task struct {
	// Lease is to be sent back as it came.
	Lease   string `json:"lease"`
	Attempt int    `json:"attempt"`
	// IdempotencyKey is the same for every attempt at the same work.
	IdempotencyKey string `json:"idempotency_key"`
	// Timeout is the step's, in seconds, such as "600s". It is absent if the step has none.
	Timeout Duration `json:"timeout,omitempty"`
	// Envelope holds the event and the earlier steps' outputs, as with input: envelope.
	Envelope    json.RawMessage `json:"envelope"`
	ContentType string          `json:"content_type"`
	// Body is the exact bytes, which the envelope's body is not.
	Body []byte `json:"body_base64"`
	// SavesFiles is set if the step takes files from its workers.
	SavesFiles bool `json:"saves_files,omitempty"`
}

// A Renewal makes a task's lease last for 20 seconds from now.
type Renewal struct {
	Lease string `json:"lease" api:"required"`
}

// A Success says that a task is done. It is safe to send again.
type Success struct {
	Lease string `json:"lease" api:"required"`
	// Output is the step's output: any JSON of up to 256 KiB. If it is too large, the lease stands.
	Output json.RawMessage `json:"output,omitempty"`
}

// A Failure says that a task has failed.
type Failure struct {
	Lease string `json:"lease" api:"required"`
	Error string `json:"error"`
	// Permanent makes the run dead at once, with no retry.
	Permanent  bool     `json:"permanent,omitempty"`
	RetryAfter Duration `json:"retry_after,omitempty"`
}

// A Duration is written as in the configuration, or as a number of seconds.
type Duration time.Duration

// MarshalJSON writes seconds with their unit, as in "600s", which any language can read.
func (d Duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(strconv.FormatFloat(time.Duration(d).Seconds(), 'f', -1, 64) + "s")
}

// UnmarshalJSON reads "30s" or 30.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	var seconds float64
	if json.Unmarshal(data, &seconds) == nil {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	} else if json.Unmarshal(data, &text) != nil {
		text = ""
	}
	parsed, err := units.Duration(text)
	if err != nil {
		return fmt.Errorf("%.40s is no duration: %w", data, err)
	}
	*d = Duration(parsed)
	return nil
}

// maxName is the most bytes in a worker's name.
const maxName = 64

// CheckName returns an error unless name will do for a worker.
func CheckName(name string) error {
	if len(name) > maxName || !safetext.IsLine(name) {
		return fmt.Errorf("a worker's name must be printable text on one line, of %d bytes at most", maxName)
	}
	return nil
}

// A lease needs no signature. Its flow and step come from the route, which the
// token opens, and the store knows whether a worker holds that run at that step.
const leaseFormat = "%d.%d"

func formatLease(r LeaseID) string {
	return fmt.Sprintf(leaseFormat, r.Event, r.Token)
}

func parseLease(q store.Queue, text string) (LeaseID, error) {
	if text == "" {
		return LeaseID{}, badRequest(errors.New(`send the task's "lease"`))
	}
	r := LeaseID{Step: q.Step}
	r.Flow = q.Flow
	_, err := fmt.Sscanf(text, leaseFormat, &r.Event, &r.Token)
	if err != nil || formatLease(r) != text {
		return r, badRequest(fmt.Errorf(`%.60q is no lease; send the task's "lease" as it came`, text))
	}
	return r, nil
}
