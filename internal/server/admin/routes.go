package admin

import (
	"context"
	"net/http"
	"reflect"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/wire"
)

// Routes returns a route for each method of [api.Operations]. docs/openapi.yaml is generated from them.
func Routes() []Route {
	type o = api.Operations
	return []Route{
		routeWithDefaults("Events", "GET /events", o.Events, api.ListRequest{Filter: api.Filter{Limit: 50}}),
		route("Event", "GET /events/{source}/{key}", o.Event).forApps(),
		route("Body", "GET /events/{source}/{key}/body", o.Body).forApps(),
		route("Story", "GET /events/{source}/{key}/story", o.Story),
		route("Received", "GET /received", o.Received),
		route("Publish", "POST /events", o.Publish).forApps(),

		route("Expect", "PUT /expectations/{source}/{id}", o.Expect).forApps(),
		route("Expectation", "GET /expectations/{source}/{id}", o.Expectation),
		route("Expectations", "GET /expectations", o.Expectations),
		route("Withdraw", "DELETE /expectations/{source}/{id}", withoutAnswer(o.Withdraw)).forApps(),

		route("Retry", "POST /retry", o.Retry),
		route("Replay", "POST /replay", o.Replay),
		route("Skip", "POST /skip", o.Skip),
		route("CountChange", "POST /changes", o.CountChange),
		route("ConfirmChange", "POST /changes/{id}/confirm", o.ConfirmChange),
		route("AbandonChange", "DELETE /changes/{id}", withoutAnswer(o.AbandonChange)),
		route("Change", "GET /changes/{id}", o.Change),
		route("Pause", "POST /pause", o.Pause),
		route("Resume", "POST /resume", o.Resume),

		route("Status", "GET /status", withoutRequest(o.Status)),
		route("Backlog", "GET /backlog", withoutRequest(o.Backlog)),
		route("Problems", "GET /problems", withoutRequest(o.Problems)),
		route("Cluster", "GET /cluster", withoutRequest(o.Cluster)),
		route("Activity", "GET /activity", o.Activity),
		route("Paces", "GET /paces", withoutRequest(o.Paces)),
		route("Rejections", "GET /rejections", withoutRequest(o.Rejections)),
		route("Incidents", "GET /incidents", o.Incidents),

		// A caller that hangs up must not leave a customer half erased.
		route("Erase", "POST /erase", withoutCancel(o.Erase)),
		route("Import", "POST /import", o.Import),
		route("Verify", "POST /verify", o.Verify),
		route("RebuildIndex", "POST /rebuild-index", withoutEither(o.RebuildIndex)),
	}
}

// A Route serves one method of [api.Operations].
type Route struct {
	Operation string // The name of the method.
	Pattern   string // The HTTP method, and the path under [wire.Prefix].
	ForApps   bool   // An app token opens it too.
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
	return Route{
		Operation: name,
		Pattern:   pattern,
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

func (r Route) forApps() Route {
	r.ForApps = true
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
