package pull

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	maxWait = 5 * time.Minute
	// deliverWithin is how long a worker has to receive its tasks.
	deliverWithin = 2 * time.Minute
)

func (rs *routes) claim(c *call) error {
	claim, err := c.readClaim()
	if err != nil {
		return err
	}
	// The server's own limit on the time for an answer is shorter than a claim may wait.
	_ = http.NewResponseController(c.ResponseWriter).SetWriteDeadline(time.Time{})
	delivered := false
	err = c.dispatcher.Claim(c.request.Context(), c.queue, claim, func(tasks []runs.Task) error {
		if !rs.admits(c) { // Its token was withdrawn while it waited.
			return errWrongToken
		}
		delivered = true
		return rs.deliver(c, tasks)
	})
	if err != nil || delivered {
		return err
	}
	return rs.deliver(c, nil)
}

func (c *call) readClaim() (ClaimOptions, error) {
	var body Claim
	if err := c.read(&body); err != nil {
		return ClaimOptions{}, err
	}
	address, _, _ := net.SplitHostPort(c.request.RemoteAddr)
	claim := ClaimOptions{Worker: cmp.Or(body.Worker, address, "unnamed"), Max: 1, Wait: time.Duration(body.Wait)}
	if body.Max != nil {
		claim.Max = min(*body.Max, lane.MaxLease)
	}
	switch err := CheckName(body.Worker); {
	case err != nil:
		return claim, badRequest(err)
	case claim.Max < 1:
		return claim, badRequest(errors.New(`"max" must be 1 or more`))
	case claim.Wait > maxWait:
		return claim, badRequest(fmt.Errorf(`"wait" must be %.0fm at most`, maxWait.Minutes()))
	}
	return claim, nil
}

// deliver answers a claim, and fails unless all of the answer has left.
func (rs *routes) deliver(c *call, tasks []runs.Task) error {
	answer := Tasks{Tasks: make([]Task, len(tasks))}
	for i, t := range tasks {
		task, err := rs.Describe(c.request.Context(), t)
		if err != nil {
			return err
		}
		task.Lease = formatLease(LeaseIDOf(t))
		answer.Tasks[i] = task
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(answer); err != nil {
		return err
	}

	connection := http.NewResponseController(c.ResponseWriter)
	_ = connection.SetWriteDeadline(time.Now().Add(deliverWithin))
	c.Header().Set("Content-Type", "application/json")
	c.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	if _, err := body.WriteTo(c); err != nil {
		return errHungUp
	}
	if err := connection.Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return errHungUp
	}
	return nil
}

func renew(c *call) error {
	var body Renewal
	if err := c.read(&body); err != nil {
		return err
	}
	lease, err := parseLease(c.queue, body.Lease)
	if err != nil {
		return err
	}
	return c.confirm(c.dispatcher.Renew(c.request.Context(), lease))
}

func done(c *call) error {
	var body Success
	if err := c.read(&body); err != nil {
		return err
	}
	lease, err := parseLease(c.queue, body.Lease)
	if err != nil {
		return err
	}
	output, err := plan.EncodeOutput(body.Output)
	if err != nil {
		return tooLarge(fmt.Errorf("%w; send a smaller one, or fail the task", err))
	}
	return c.confirm(c.dispatcher.Done(c.request.Context(), lease, output))
}

func (rs *routes) fail(c *call) error {
	var body Failure
	if err := c.read(&body); err != nil {
		return err
	}
	lease, err := parseLease(c.queue, body.Lease)
	if err != nil {
		return err
	}
	cause := &retry.Failure{Err: errors.New(body.Error), Permanent: body.Permanent, After: time.Duration(body.RetryAfter)}
	return c.confirm(c.dispatcher.Fail(c.request.Context(), lease, rs.Secrets.HideInError(cause)))
}

// confirm answers 204 unless there is an error, which it returns.
func (c *call) confirm(err error) error {
	if err == nil {
		c.WriteHeader(http.StatusNoContent)
	}
	return err
}
