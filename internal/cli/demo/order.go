package demo

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/fake/mailbox"
)

// The orders that the story is about.
const (
	usualOrder = 17 + iota
	earlyOrder
	lostOrder
	endlessOrder
	resubmittedOrder
	flakyOrder
	refusedOrder
)

// prompts holds the words that make the fake Sume misbehave for an order.
var prompts = map[int]string{earlyOrder: "early", lostOrder: "lost", endlessOrder: "never", resubmittedOrder: "flaky"}

func customerOf(order int) string { return fmt.Sprintf("customer-%d@example.com", order) }

func idOf(order int) string { return fmt.Sprint("order-", order) }

// place does the application's part: it expects a job under the order's own id, and then submits it.
func (s story) place(ctx context.Context, order int, within time.Duration) error {
	expected, err := s.Ops.Expect(ctx, api.ExpectRequest{
		ID:      idOf(order),
		OwnID:   true,
		Context: fmt.Appendf(nil, `{"email": %q}`, customerOf(order)),
		Labels:  map[string]string{"order": strconv.Itoa(order)},
		Within:  within,
	})
	if err != nil {
		return err
	}
	return s.submit(ctx, order, expected)
}

func (s story) submit(ctx context.Context, order int, expected api.Expected) error {
	prompt := "ripples " + prompts[order]
	body := fmt.Appendf(nil, `{"model": "demo", "prompt": %q, "webhook_url": %q}`, prompt, expected.WebhookURL)
	url := s.Sume.URL + "/v1/video-router/generate"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+s.Sume.APIKey)
	req.Header.Set("Idempotency-Key", expected.IdempotencyKey)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("the fake Sume answered %s", resp.Status)
	}
	return nil
}

// await returns an order once its progress is final.
func (s story) await(ctx context.Context, order int) (api.Expected, error) {
	return s.Ops.Expectation(ctx, api.ExpectationRequest{Job: api.Job{ID: idOf(order)}, Wait: api.MaxWait})
}

// mailOf returns the email of an order's customer, once there is any.
func (s story) mailOf(ctx context.Context, order int) ([]mailbox.Message, error) {
	return s.Mail.Await(ctx, customerOf(order), 1), ctx.Err()
}
