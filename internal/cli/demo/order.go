package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/cli/demo/stage"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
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

// plan decides what the fake Sume does with an order's job.
func plan(job sumetest.Submission) sumetest.Plan {
	order, _ := strconv.Atoi(job.IdempotencyKey)
	timings := map[int]sumetest.Timing{
		earlyOrder:   sumetest.Early,
		lostOrder:    sumetest.Lost,
		endlessOrder: sumetest.Never,
	}
	return sumetest.Plan{Timing: timings[order]}
}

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
	body := fmt.Appendf(nil, `{"model": "demo", "prompt": "ripples", "webhook_url": %q}`, s.URL)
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

// A mailbox holds the customers' email.
type mailbox struct {
	mu   sync.Mutex
	mail []stage.Mail
}

func (b *mailbox) add(m stage.Mail) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mail = append(b.mail, m)
}

// await returns the email of an order's customer, once there is any.
func (b *mailbox) await(ctx context.Context, order int) (found []stage.Mail, err error) {
	for found == nil && err == nil {
		sleep.For(ctx, 20*time.Millisecond)
		err = ctx.Err()
		b.mu.Lock()
		for _, m := range b.mail {
			if m.To[0] == customerOf(order) {
				found = append(found, m)
			}
		}
		b.mu.Unlock()
	}
	return found, err
}
