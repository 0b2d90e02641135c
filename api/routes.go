package api

import (
	"context"
	"io"
	"net/http"
)

var _ Operations = (*Client)(nil)

// Events implements [Operations].
func (c *Client) Events(ctx context.Context, r ListRequest) (EventPage, error) {
	return call[EventPage](ctx, c, "GET /events", r)
}

// Event implements [Operations].
func (c *Client) Event(ctx context.Context, r EventRequest) (*EventDetail, error) {
	return call[*EventDetail](ctx, c, "GET /events/{source}/{key}", r)
}

// Body implements [Operations].
func (c *Client) Body(ctx context.Context, r BodyRequest) (body []byte, err error) {
	read := func(response *http.Response) (err error) {
		body, err = io.ReadAll(response.Body)
		return err
	}
	err = c.do(ctx, exchange{route: "GET /events/{source}/{key}/body", request: r, read: read})
	return body, err
}

// Input implements [Operations].
func (c *Client) Input(ctx context.Context, r InputRequest) (Input, error) {
	return call[Input](ctx, c, "GET /events/{source}/{key}/input", r)
}

// Story implements [Operations].
func (c *Client) Story(ctx context.Context, r StoryRequest) (Story, error) {
	return call[Story](ctx, c, "GET /events/{source}/{key}/story", r)
}

// Received implements [Operations].
func (c *Client) Received(ctx context.Context, r ReceivedRequest) (Received, error) {
	return call[Received](ctx, c, "GET /received", r)
}

// Publish implements [Operations].
func (c *Client) Publish(ctx context.Context, r PublishRequest) (Published, error) {
	return call[Published](ctx, c, "POST /events", r)
}

// Expect implements [Operations].
func (c *Client) Expect(ctx context.Context, r ExpectRequest) (x Expected, err error) {
	read := func(response *http.Response) error {
		x.Fresh = response.StatusCode == http.StatusCreated
		return readJSON(response.Body, &x)
	}
	err = c.do(ctx, exchange{route: "PUT /expectations/{source}/{id}", request: r, read: read})
	return x, err
}

// Expectation implements [Operations].
func (c *Client) Expectation(ctx context.Context, r ExpectationRequest) (Expected, error) {
	return call[Expected](ctx, c, "GET /expectations/{source}/{id}", r)
}

// Again implements [Operations].
func (c *Client) Again(ctx context.Context, r AgainRequest) (Expected, error) {
	return call[Expected](ctx, c, "POST /expectations/{source}/{id}/again", r)
}

// Expectations implements [Operations].
func (c *Client) Expectations(ctx context.Context, r ListRequest) (ExpectationPage, error) {
	return call[ExpectationPage](ctx, c, "GET /expectations", r)
}

// Withdraw implements [Operations].
func (c *Client) Withdraw(ctx context.Context, r Job) error {
	return c.send(ctx, "DELETE /expectations/{source}/{id}", r)
}

// Retry implements [Operations].
func (c *Client) Retry(ctx context.Context, r ChangeRequest) (Report, error) {
	return call[Report](ctx, c, "POST /retry", r)
}

// Replay implements [Operations].
func (c *Client) Replay(ctx context.Context, r ChangeRequest) (Report, error) {
	return call[Report](ctx, c, "POST /replay", r)
}

// Skip implements [Operations].
func (c *Client) Skip(ctx context.Context, r ChangeRequest) (Report, error) {
	return call[Report](ctx, c, "POST /skip", r)
}

// CountChange implements [Operations].
func (c *Client) CountChange(ctx context.Context, r CountRequest) (Change, error) {
	return call[Change](ctx, c, "POST /changes", r)
}

// ConfirmChange implements [Operations].
func (c *Client) ConfirmChange(ctx context.Context, r ConfirmRequest) (Change, error) {
	return call[Change](ctx, c, "POST /changes/{id}/confirm", r)
}

// AbandonChange implements [Operations].
func (c *Client) AbandonChange(ctx context.Context, r ChangeID) error {
	return c.send(ctx, "DELETE /changes/{id}", r)
}

// Change implements [Operations].
func (c *Client) Change(ctx context.Context, r ChangeID) (Change, error) {
	return call[Change](ctx, c, "GET /changes/{id}", r)
}

// Pause implements [Operations].
func (c *Client) Pause(ctx context.Context, r PauseRequest) (Paused, error) {
	return call[Paused](ctx, c, "POST /pause", r)
}

// Resume implements [Operations].
func (c *Client) Resume(ctx context.Context, r ResumeRequest) (Paused, error) {
	return call[Paused](ctx, c, "POST /resume", r)
}

// Status implements [Operations].
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "GET /status", struct{}{})
}

// Backlog implements [Operations].
func (c *Client) Backlog(ctx context.Context) (Backlog, error) {
	return call[Backlog](ctx, c, "GET /backlog", struct{}{})
}

// Problems implements [Operations].
func (c *Client) Problems(ctx context.Context) (ProblemList, error) {
	return call[ProblemList](ctx, c, "GET /problems", struct{}{})
}

// Cluster implements [Operations].
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, "GET /cluster", struct{}{})
}

// Activity implements [Operations].
func (c *Client) Activity(ctx context.Context, r ActivityRequest) (Activity, error) {
	return call[Activity](ctx, c, "GET /activity", r)
}

// Paces implements [Operations].
func (c *Client) Paces(ctx context.Context) (PaceList, error) {
	return call[PaceList](ctx, c, "GET /paces", struct{}{})
}

// Rejections implements [Operations].
func (c *Client) Rejections(ctx context.Context) (RejectionList, error) {
	return call[RejectionList](ctx, c, "GET /rejections", struct{}{})
}

// Incidents implements [Operations].
func (c *Client) Incidents(ctx context.Context, r IncidentsRequest) (Incidents, error) {
	return call[Incidents](ctx, c, "GET /incidents", r)
}

// Erase implements [Operations].
func (c *Client) Erase(ctx context.Context, r EraseRequest) (EraseReport, error) {
	return follow[EraseReport](ctx, c, "POST /erase", r, nil)
}

// Import implements [Operations].
func (c *Client) Import(ctx context.Context, r ImportRequest) (Imported, error) {
	return call[Imported](ctx, c, "POST /import", r)
}

// Verify implements [Operations].
func (c *Client) Verify(ctx context.Context, r VerifyRequest) (Verdict, error) {
	return follow(ctx, c, "POST /verify", r, func(soFar Verdict) {
		if r.Progress != nil {
			r.Progress(soFar.Events)
		}
	})
}

// RebuildIndex implements [Operations].
func (c *Client) RebuildIndex(ctx context.Context) error {
	return c.send(ctx, "POST /rebuild-index", struct{}{})
}

// Reconcile implements [Operations].
func (c *Client) Reconcile(ctx context.Context, r ReconcileRequest) (ReconcileReport, error) {
	return follow(ctx, c, "POST /reconcile", r, r.Progress)
}

// Audit implements [Operations].
func (c *Client) Audit(ctx context.Context, r AuditRequest) (AuditPage, error) {
	return call[AuditPage](ctx, c, "GET /audit", r)
}

// LoginLink implements [Operations].
func (c *Client) LoginLink(ctx context.Context, r LoginRequest) (LoginLink, error) {
	return call[LoginLink](ctx, c, "POST /login-links", r)
}

// GeneratedToken implements [Operations].
func (c *Client) GeneratedToken(ctx context.Context) (GeneratedToken, error) {
	return call[GeneratedToken](ctx, c, "GET /generated-token", struct{}{})
}
