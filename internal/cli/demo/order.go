package demo

import (
	"bytes"
	"context"
	"encoding/json"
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
	flakyOrder
	refusedOrder
)

// prompts holds the words that make the fake Sume misbehave for an order.
var prompts = map[int]string{earlyOrder: "early", lostOrder: "lost", endlessOrder: "never"}

func customerOf(order int) string { return fmt.Sprintf("customer-%d@example.com", order) }

// place does the application's part: it submits an order's job, and expects it.
func (s story) place(ctx context.Context, order int, within time.Duration) (job string, err error) {
	job, err = s.submit(ctx, order)
	if err != nil {
		return "", err
	}
	_, err = s.Ops.Expect(ctx, api.ExpectRequest{
		Source:  "sume",
		ID:      job,
		Context: fmt.Appendf(nil, `{"email": %q}`, customerOf(order)),
		Labels:  map[string]string{"order": strconv.Itoa(order)},
		Within:  within,
	})
	return job, err
}

func (s story) submit(ctx context.Context, order int) (job string, err error) {
	body := fmt.Appendf(nil, `{"model": "demo", "prompt": %q, "webhook_url": %q}`, "ripples "+prompts[order], s.URL)
	url := s.Sume.URL + "/v1/video-router/generate"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+s.Sume.APIKey)
	req.Header.Set("Idempotency-Key", strconv.Itoa(order))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusAccepted {
		return "", fmt.Errorf("the fake Sume answered %s", resp.Status)
	}
	var answer struct {
		Data struct {
			RequestID string `json:"request_id"`
		} `json:"data"`
	}
	err = json.NewDecoder(resp.Body).Decode(&answer)
	return answer.Data.RequestID, err
}

// mailOf returns the email of an order's customer, once there is any.
func (s story) mailOf(ctx context.Context, order int) ([]mailbox.Message, error) {
	return s.Mail.Await(ctx, customerOf(order), 1), ctx.Err()
}
