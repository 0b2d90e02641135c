package admin

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/wire"
)

// Routes returns a route for each method of [api.Operations]. docs/openapi.yaml is generated from them.
// Unless it says otherwise, a GET is for readers and any other route is for writers.
func Routes() []Route {
	type o = api.Operations
	return []Route{
		routeWithDefaults("Events", "GET /events", o.Events, api.ListRequest{Filter: api.Filter{Limit: 50}}),
		route("Event", "GET /events/{source}/{key}", o.Event).to(ForApps),
		route("Body", "GET /events/{source}/{key}/body", o.Body).to(ForApps),
		route("Input", "GET /events/{source}/{key}/input", o.Input),
		route("OpenFile", "GET /events/{source}/{key}/file", downloadFile),
		route("Story", "GET /events/{source}/{key}/story", o.Story),
		route("Received", "GET /received", o.Received),
		route("Publish", "POST /events", o.Publish).to(ForApps),

		route("Expect", "PUT /expectations/{source}/{id}", o.Expect).to(ForApps),
		route("Expectation", "GET /expectations/{source}/{id}", o.Expectation).to(ForApps),
		route("Again", "POST /expectations/{source}/{id}/again", o.Again).to(ForApps),
		route("Expectations", "GET /expectations", o.Expectations),
		route("Withdraw", "DELETE /expectations/{source}/{id}", withoutAnswer(o.Withdraw)).to(ForApps).once(),

		route("Retry", "POST /retry", o.Retry).once(),
		route("Replay", "POST /replay", o.Replay).once(),
		route("Skip", "POST /skip", o.Skip).once(),
		route("CountChange", "POST /changes", o.CountChange).once(),
		route("ConfirmChange", "POST /changes/{id}/confirm", o.ConfirmChange),
		route("AbandonChange", "DELETE /changes/{id}", withoutAnswer(o.AbandonChange)).once(),
		route("Change", "GET /changes/{id}", o.Change),
		route("Pause", "POST /pause", o.Pause).once(),
		route("Resume", "POST /resume", o.Resume).once(),

		route("Status", "GET /status", withoutRequest(o.Status)),
		route("Backlog", "GET /backlog", withoutRequest(o.Backlog)),
		route("Problems", "GET /problems", withoutRequest(o.Problems)),
		route("Cluster", "GET /cluster", withoutRequest(o.Cluster)),
		route("Activity", "GET /activity", o.Activity),
		route("Paces", "GET /paces", withoutRequest(o.Paces)),
		route("Rejections", "GET /rejections", withoutRequest(o.Rejections)),
		route("Incidents", "GET /incidents", o.Incidents),

		// A caller that hangs up must not leave a customer half erased.
		route("Erase", "POST /erase", withoutCancel(o.Erase)).once().withLines(),
		route("Import", "POST /import", o.Import).once(),
		route("Verify", "POST /verify", o.Verify).to(ForReaders).withLines(),
		route("RebuildIndex", "POST /rebuild-index", withoutEither(o.RebuildIndex)).once(),
		route("Backup", "POST /backup", downloadBackup),
		route("Reconcile", "POST /reconcile", o.Reconcile).withLines(),

		route("Audit", "GET /audit", o.Audit),
		route("LoginLink", "POST /login-links", o.LoginLink).to(ForReaders).withoutSessions(),
		route("GeneratedToken", "GET /generated-token", withoutRequest(o.GeneratedToken)).to(ForAdmin).withoutSessions(),
	}
}

// A Route serves one method of [api.Operations].
type Route struct {
	Operation string // The name of the method.
	Pattern   string // The HTTP method, and the path under [wire.Prefix].
	Access    Access
	// NeedsToken keeps sessions out, which could otherwise get from it what outlasts them.
	NeedsToken bool
	// IsMadeOnce means that a repeat of a request gets the first answer.
	IsMadeOnce bool
	// HasLines means that it answers with [wire.Lines] when it is asked to.
	HasLines bool
	// Defaults is the request before anything is read into it.
	Defaults any
	Answer   reflect.Type

	decode func(*http.Request) (request any, err error)
	call   func(o api.Operations, ctx context.Context, request any) (answer any, err error)
}

// Nothing stands for the request or the answer of an operation that has none.
type Nothing struct{}

// A method is a method expression of [api.Operations].
type method[Request, Answer any] = func(api.Operations, context.Context, Request) (Answer, error)

func route[Request, Answer any](name, pattern string, call method[Request, Answer]) Route {
	var zero Request
	return routeWithDefaults(name, pattern, call, zero)
}

func routeWithDefaults[Request, Answer any](name, pattern string, call method[Request, Answer], start Request) Route {
	access := ForWriters
	if strings.HasPrefix(pattern, "GET ") {
		access = ForReaders
	}
	return Route{
		Operation: name,
		Pattern:   pattern,
		Access:    access,
		Defaults:  start,
		Answer:    reflect.TypeFor[Answer](),
		decode: func(r *http.Request) (any, error) {
			request := start
			err := wire.Decode(r, pattern, &request)
			return request, err
		},
		call: func(o api.Operations, ctx context.Context, request any) (any, error) {
			return call(o, ctx, request.(Request))
		},
	}
}

func (r Route) to(access Access) Route {
	r.Access = access
	return r
}

func (r Route) withoutSessions() Route {
	r.NeedsToken = true
	return r
}

func (r Route) once() Route {
	r.IsMadeOnce = true
	return r
}

func (r Route) withLines() Route {
	r.HasLines = true
	return r
}

func withoutRequest[Answer any](call func(api.Operations, context.Context) (Answer, error)) method[Nothing, Answer] {
	return func(o api.Operations, ctx context.Context, _ Nothing) (Answer, error) { return call(o, ctx) }
}

func withoutAnswer[Request any](call func(api.Operations, context.Context, Request) error) method[Request, Nothing] {
	return func(o api.Operations, ctx context.Context, r Request) (Nothing, error) {
		return Nothing{}, call(o, ctx, r)
	}
}

func withoutCancel[Request, Answer any](call method[Request, Answer]) method[Request, Answer] {
	return func(o api.Operations, ctx context.Context, r Request) (Answer, error) {
		return call(o, context.WithoutCancel(ctx), r)
	}
}

func withoutEither(call func(api.Operations, context.Context) error) method[Nothing, Nothing] {
	return func(o api.Operations, ctx context.Context, _ Nothing) (Nothing, error) {
		return Nothing{}, call(o, ctx)
	}
}
