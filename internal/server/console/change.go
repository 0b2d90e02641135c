package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
)

// One page shows a change from its count to its result. It confirms the list of runs in
// the store, so the filter is not evaluated again, and pressing the button twice does no harm.

const (
	// A change that takes longer than this goes on in the background, and its page shows the progress.
	countWait   = 100 * time.Millisecond
	confirmWait = time.Second

	// The retry of one run has no progress to show, so its button waits even for a slow commit.
	retryWait = 10 * time.Second
)

// refuseEmptyValues guards a page that changes something. A parameter that was
// ignored because it is empty would make the change wider than it was meant.
func refuseEmptyValues(next page) page {
	return func(w http.ResponseWriter, r *http.Request) (*view, error) {
		if err := r.ParseForm(); err != nil {
			return nil, api.ErrInvalid.Errorf("%v", err)
		}
		for name, values := range r.Form {
			if name != "back" && slices.ContainsFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" }) {
				return nil, api.ErrInvalid.Errorf("%.40s is empty; give it a value, or leave it out", name)
			}
		}
		return next(w, r)
	}
}

// A changePage is the data of the page of a change.
type changePage struct {
	api.Change
	Conditions []condition
}

// RunsWithListedErrors returns how many of the runs have one of the errors that the page lists.
func (p changePage) RunsWithListedErrors() (runs int) {
	for _, e := range p.Errors {
		runs += e.Runs
	}
	return runs
}

// Done returns how many of the runs have been looked at.
func (p changePage) Done() int { return p.Total - p.Left }

// IsBusy reports whether the change moves on by itself.
func (p changePage) IsBusy() bool {
	return p.State == api.ChangeCounting || p.State == api.ChangeConfirmed
}

func (c console) change(w http.ResponseWriter, r *http.Request) (*view, error) {
	if !r.URL.Query().Has("id") {
		return nil, c.count(w, r)
	}
	counted, err := c.ops.Change(r.Context(), api.ChangeID{ID: r.FormValue("id")})
	if err != nil {
		return nil, err
	}
	data := changePage{Change: counted, Conditions: conditionsOf(counted.Filter, counted.Verb)}
	return &view{name: "change", Title: "Change", Data: data}, nil
}

// count starts to list the runs of a change, and leads to its page. The query is a filter, with
// either a verb or, for a replay, the flow to run.
func (c console) count(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter, err := parseFilter(withoutBlanks(query, "verb", "replay", "back"))
	if err != nil {
		return err
	}
	request := api.CountRequest{Verb: api.Verb(query.Get("verb")), Filter: filter, Wait: countWait}
	if flow := query.Get("replay"); flow != "" {
		request.Verb = api.Replay
		request.HasRun = filter.Flow != "" // A list of a flow's events has only those that it has run for.
		request.Flow = flow
	}
	change, err := c.ops.CountChange(r.Context(), request)
	if err != nil {
		return err
	}
	to := link("change", "id", change.ID, "back", query.Get("back"))
	if change.Resumed {
		to += "&resumed=1"
	}
	Redirect(w, to)
	return nil
}

// confirm starts a change, which goes on if the browser leaves.
func (c console) confirm(w http.ResponseWriter, r *http.Request) (*view, error) {
	request := api.ConfirmRequest{ID: r.FormValue("id"), Wait: confirmWait}
	if _, err := c.ops.ConfirmChange(context.WithoutCancel(r.Context()), request); err != nil {
		return nil, err
	}
	Redirect(w, Here(r))
	return nil, nil
}

// retry retries one run without asking. Its address holds the run's version when the button was
// drawn, and that is part of the change's name, so the same button changes the run only once.
func (c console) retry(w http.ResponseWriter, r *http.Request) (*view, error) {
	ctx := context.WithoutCancel(r.Context())
	query := r.URL.Query()
	filter := api.Filter{
		Keys: []string{query.Get("key")}, Source: query.Get("source"), Flow: query.Get("flow"), Step: query.Get("step"),
	}
	name := link("retry", "key", filter.Keys[0], "source", filter.Source, "flow", filter.Flow, "seen", query.Get("seen"))
	counted, err := c.ops.CountChange(ctx, api.CountRequest{Verb: api.Retry, Filter: filter, Name: name})
	if err != nil {
		return nil, err
	}
	change, err := c.ops.ConfirmChange(ctx, api.ConfirmRequest{ID: counted.ID, Wait: retryWait})
	switch {
	case err != nil:
		return nil, err
	case change.Runs > 0:
		Redirect(w, Page(query.Get("back"))) // The timeline shows it.
	default:
		Redirect(w, link("change", "id", change.ID, "back", query.Get("back")))
	}
	return nil, nil
}

// pause pauses a step, a flow, or everything if it is given neither. To resume lifts that one pause.
func (c console) pause(w http.ResponseWriter, r *http.Request) (*view, error) {
	scope := scopeOf(r)
	all := scope == api.Scope{}
	var err error
	switch verb := r.FormValue("verb"); verb {
	case "pause", "":
		_, err = c.ops.Pause(r.Context(), api.PauseRequest{Scope: scope, All: all})
	case "resume":
		_, err = c.ops.Resume(r.Context(), api.ResumeRequest{Scope: scope, All: all, Only: true})
	default:
		err = api.ErrInvalid.Errorf("the verb is %.32q; it must be pause or resume", verb)
	}
	if err != nil {
		return nil, err
	}
	Redirect(w, Page(r.FormValue("back")))
	return nil, nil
}

func scopeOf(r *http.Request) api.Scope {
	return api.Scope{Flow: r.FormValue("flow"), Step: r.FormValue("step")}
}

// offerAgain is where a login leads if the session had ended before an action. It only asks.
func offerAgain(_ http.ResponseWriter, r *http.Request) (*view, error) {
	scope := scopeOf(r).String()
	var action string
	switch {
	case r.URL.Path == "/ask":
		action = fmt.Sprintf("Ask the provider of %s for %s", r.FormValue("source"), r.FormValue("key"))
	case r.URL.Path == "/retry":
		action = fmt.Sprintf("Retry %s at %s", r.FormValue("key"), scope)
	case r.FormValue("verb") == "resume":
		action = "Resume " + scope
	default:
		action = "Pause " + scope
	}
	return &view{name: "again", Title: "Not done yet", Data: action}, nil
}
