package operations

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/server/admin"
)

var suite = map[string]func(*site){
	"an event comes back as it was published":          eventComesBackAsPublished,
	"any key can be asked for":                         anyKeyCanBeAskedFor,
	"each filter selects":                              eachFilterSelects,
	"an empty value is refused":                        emptyValueIsRefused,
	"match goes on in pages":                           matchGoesOnInPages,
	"a cursor never pages through other events":        cursorNeverPagesThroughOtherEvents,
	"an expectation is met":                            expectationIsMet,
	"an own id is tried again":                         ownIDIsTriedAgain,
	"runs are retried, skipped and replayed":           runsAreChanged,
	"a confirmed change takes only what was counted":   confirmedChangeTakesOnlyWhatWasCounted,
	"a confirmed erasure takes only what was counted":  confirmedErasureTakesOnlyWhatWasCounted,
	"a pause holds work until it is lifted":            pauseHoldsWork,
	"the views show a dead run":                        viewsShowADeadRun,
	"imported keys are known, and the store is intact": importedKeysAreKnown,
	"the audit records each change":                    auditRecordsEachChange,
	"the audit goes on in pages":                       auditGoesOnInPages,
	"a saved file is read from any offset":             savedFileIsRead,
	"a backup is a sound store":                        backupIsASoundStore,
	"a provider is asked for what is missing":          providerIsAsked,
	"a login link leads to the console":                loginLinkLeadsToTheConsole,
}

func runSuite(t *testing.T, connect implementation) {
	for kind, open := range databases {
		for name, test := range suite {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(newSite(t, open, connect))
			})
		}
	}
}

func TestOnTheStore(t *testing.T) {
	t.Parallel()
	runSuite(t, onTheStore)
}

func TestOverHTTP(t *testing.T) {
	t.Parallel()
	contract := loadContract()
	t.Cleanup(func() {
		ranAll := !strings.Contains(flag.Lookup("test.run").Value.String(), "/")
		for _, route := range admin.Routes() {
			if _, seen := contract.seen.Load(strings.ToLower(route.Operation)); !seen && ranAll {
				t.Errorf("no test of the suite calls %s", route.Operation)
			}
		}
	})
	runSuite(t, contract.overHTTP)
}

func TestAnswerOfAnotherServerIsNoVerdict(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := (&api.Client{URL: server.URL}).Event(t.Context(), api.EventRequest{Key: "job"})
	if api.CodeOf(err) != api.ErrUnavailable {
		t.Errorf("a proxy's 404 gave %v, with the code %s", err, api.CodeOf(err))
	}
}

func eventComesBackAsPublished(s *site) {
	const body = `{"total":  12345678901234567890.50, "note": "<é>"}`
	request := api.PublishRequest{Source: "shop", Key: "17", Type: "order.paid", Body: []byte(body)}
	s.equal("the first time", must(s.Publish(s.ctx, request)), api.Published{Source: "shop", Key: "17", Fresh: true})
	s.equal("the second time", must(s.Publish(s.ctx, request)).Fresh, false)
	s.equal("the output", string(s.await("17").Runs[0].Outputs["mail"]), `{"link":"https://example.com/?a=1\u0026b=2"}`)
	s.equal("the body", string(must(s.Body(s.ctx, api.BodyRequest{Key: "17"}))), body)
	s.equal("the input's body", string(must(s.Input(s.ctx, api.InputRequest{Key: "17"})).Body), body)
	s.equal("the story's body", string(must(s.Story(s.ctx, api.StoryRequest{Key: "17"})).Body), body)
	s.refuses("a conflict that it lacks", api.ErrNotFound, errOf(s.Body(s.ctx, api.BodyRequest{Key: "17", Conflict: new("")})))

	request.Body = []byte(`{}, "source": "blog"`)
	s.refuses("a body that is not JSON", api.ErrInvalid, errOf(s.Publish(s.ctx, request)))
	s.refuses("an alert", api.ErrInvalid, errOf(s.Publish(s.ctx, api.PublishRequest{Source: "hookonce", Key: "k", Type: "t"})))
	s.post("17", "{}")
	s.refuses("a key of two sources", api.ErrInvalid, errOf(s.Event(s.ctx, api.EventRequest{Key: "17"})))
	s.refuses("no key", api.ErrInvalid, errOf(s.Event(s.ctx, api.EventRequest{Source: "shop"})))
	s.refuses("a wait in vain", api.ErrNotFound, errOf(s.Event(s.ctx, api.EventRequest{Source: "shop", Key: "18", Wait: time.Millisecond})))
	s.refuses("too long a wait", api.ErrInvalid, errOf(s.Event(s.ctx, api.EventRequest{Key: "18", Wait: time.Hour})))
}

func anyKeyCanBeAskedFor(s *site) {
	for _, key := range []string{"a/b", "..", ".", "-", "a?b=c#d", "100%", "größe x", "{source}", "body", "a//b/../"} {
		s.post(key, "{}")
		s.equal("the event", must(s.Event(s.ctx, api.EventRequest{Source: "blog", Key: key})).Key, key)
		s.equal("the list", s.keys(byKeys(key)), []string{key})
		s.equal("when it came", len(must(s.Received(s.ctx, api.ReceivedRequest{Source: "blog", Keys: []string{key, "other"}})).At), 1)
	}
}

func eachFilterSelects(s *site) {
	s.pay("good", "bad")
	s.post("timeout", `{"error": {"code": "timeout"}, "n": 1}`)
	s.post("quota", `{"error": {"code": "quota"}, "n": 1}`)
	problem := must(s.Problems(s.ctx)).Problems[0].ID
	between := s.await("bad").ReceivedAt
	alert := s.alertAbout("bad")
	for _, c := range []struct {
		filter api.Filter
		want   string
	}{
		{api.Filter{}, "quota timeout " + alert + " bad good"},
		{api.Filter{Limit: 3}, "quota timeout " + alert},
		{api.Filter{Keys: []string{"good", "quota"}}, "quota good"},
		{api.Filter{Events: []string{"shop/bad"}}, "bad"},
		{api.Filter{Search: "order=good"}, "good"},
		{api.Filter{Source: "blog"}, "quota timeout"},
		{api.Filter{Type: "order.paid"}, "bad good"},
		{api.Filter{Labels: map[string]string{"order": "bad"}}, "bad"},
		{api.Filter{LabelValues: []string{"good"}}, "good"},
		{api.Filter{Match: map[string]string{"error.code": "timeout"}}, "timeout"},
		{api.Filter{Match: map[string]string{"error.code": "quota", "n": "1"}}, "quota"},
		{api.Filter{Match: map[string]string{"error.code": "null"}}, alert + " bad good"}, // As in a flow, absent is null.
		{api.Filter{Since: between}, "quota timeout " + alert + " bad"},
		{api.Filter{Until: between}, "good"},
		{api.Filter{Flow: "deliver", State: api.Done}, "good"},
		{api.Filter{Step: "mail"}, "bad"},
		{api.Filter{Error: "customer"}, "bad"},
		{api.Filter{Problem: problem}, "bad"},
	} {
		s.equal(fmt.Sprintf("%+v", c.filter), strings.Join(s.keys(c.filter), " "), c.want)
	}
	s.refuses("a filter that expectations lack", api.ErrInvalid, errOf(s.Expectations(s.ctx, api.ListRequest{Filter: api.Filter{Type: "post"}})))
}

func emptyValueIsRefused(s *site) {
	s.pay("bad")
	for _, f := range []api.Filter{
		{Keys: []string{}}, {Keys: []string{""}}, {Events: []string{"/bad"}}, {Problem: " "}, {LabelValues: []string{""}},
		{Labels: map[string]string{}}, {Labels: map[string]string{"order": ""}}, {Match: map[string]string{"": "null"}}, {Limit: -1},
	} {
		f.Source = "shop"
		what := fmt.Sprintf("%#v", f)
		s.refuses("listing "+what, api.ErrInvalid, errOf(s.Events(s.ctx, api.ListRequest{Filter: f})))
		s.refuses("skipping "+what, api.ErrInvalid, errOf(s.Skip(s.ctx, api.ChangeRequest{Filter: f, Yes: true})))
		s.refuses("erasing "+what, api.ErrInvalid, errOf(s.Erase(s.ctx, api.EraseRequest{Filter: f, Yes: true})))
	}
	s.refuses("skipping all without yes", api.ErrInvalid, errOf(s.Skip(s.ctx, api.ChangeRequest{})))
	s.refuses("erasing all", api.ErrInvalid, errOf(s.Erase(s.ctx, api.EraseRequest{Yes: true})))
	s.refuses("pausing no flow", api.ErrInvalid, errOf(s.Pause(s.ctx, api.PauseRequest{})))
	s.equal("the run", s.await("bad").Runs[0].State, api.Dead)
}

func matchGoesOnInPages(s *site) {
	s.post("old", `{"kind": "rare"}`)
	var bare []string // They have no body, so they are quick to make and never match.
	for i := range 2500 {
		bare = append(bare, fmt.Sprint(i))
	}
	must(s.Import(s.ctx, api.ImportRequest{Source: "blog", Keys: bare}))
	s.post("newer", `{"kind": "rare"}`)
	s.post("newest", `{"kind": "rare"}`)

	rare := api.Filter{Match: map[string]string{"kind": "rare"}}
	first := must(s.Events(s.ctx, api.ListRequest{Filter: rare}))
	s.equal("the first page is short, and not the last", len(first.Events) == 2 && first.NextCursor != "", true)
	s.equal("all pages", s.keys(rare), []string{"newest", "newer", "old"})
	counted := must(s.CountChange(s.ctx, api.CountRequest{Verb: api.Skip, Filter: rare}))
	s.equal("erased", must(s.Erase(s.ctx, api.EraseRequest{Filter: rare, Yes: true})).Events, 3)
	change, _ := s.Change(s.ctx, api.ChangeID{ID: counted.ID})
	s.equal("the values that a change remembers, before and after", []int{len(counted.Filter.Match), len(change.Filter.Match)}, []int{1, 0})
	s.equal("after the erasure", s.keys(rare), []string{})
}

func cursorNeverPagesThroughOtherEvents(s *site) {
	for _, key := range []string{"a", "b", "c"} {
		s.post(key, "{}")
	}
	next := api.ListRequest{Filter: api.Filter{Limit: 1}}
	next.Cursor = must(s.Events(s.ctx, next)).NextCursor
	s.equal("the second page", must(s.Events(s.ctx, next)).Events[0].Key, "b")

	// After a restore, the store first lacks the cursor's row, and then gives its number to another event.
	restored := s.another()
	for _, key := range []string{"a", "x", "c", "z"} {
		restored.post(key, "{}")
		s.refuses("the cursor after "+key, api.ErrStaleCursor, errOf(restored.Events(s.ctx, next)))
	}
	s.refuses("no cursor", api.ErrInvalid, errOf(s.Events(s.ctx, api.ListRequest{Cursor: "2"})))
}

func expectationIsMet(s *site) {
	job := api.Job{Source: "shop", ID: "17"}
	request := api.ExpectRequest{Source: "shop", ID: "17", Context: []byte(`{"to":"a&b"}`), Labels: map[string]string{"who": "ada"}, Within: 90 * time.Minute}
	first := must(s.Expect(s.ctx, request))
	s.equal("the expectation", []any{first.Fresh, first.Job, string(first.Context), first.Deadline.Sub(first.CreatedAt)}, []any{true, job, `{"to":"a&b"}`, 90 * time.Minute})
	s.equal("the same again", must(s.Expect(s.ctx, request)).Fresh, false)
	request.Within = time.Hour
	s.refuses("another", api.ErrConflict, errOf(s.Expect(s.ctx, request)))
	open := api.ListRequest{Filter: api.Filter{State: api.State(api.Open), Labels: request.Labels}}
	s.equal("open", len(must(s.Expectations(s.ctx, open)).Expectations), 1)

	s.pay("17")
	s.equal("its state", must(s.Expectation(s.ctx, api.ExpectationRequest{Job: api.Job{ID: "17"}})).State, api.Met)
	s.equal("the event's", s.await("17").Expectation.Job, job)
	check(s.Withdraw(s.ctx, job))
	s.refuses("withdrawn", api.ErrNotFound, errOf(s.Expectation(s.ctx, api.ExpectationRequest{Job: job})))
	s.refuses("withdrawn twice", api.ErrNotFound, s.Withdraw(s.ctx, job))
}

func ownIDIsTriedAgain(s *site) {
	job := api.Job{Source: "shop", ID: "order/17"}
	first := must(s.Expect(s.ctx, api.ExpectRequest{Source: "shop", ID: job.ID, OwnID: true, Flow: "deliver"}))
	s.equal("the first try", first.Progress, api.Progress{Status: api.JobWaiting, Try: 1, Files: []api.File{}})
	s.equal("after a wait", must(s.Expectation(s.ctx, api.ExpectationRequest{Job: job, Wait: time.Millisecond})).Progress, first.Progress)

	again := api.AgainRequest{Job: job, After: first.IdempotencyKey, Within: time.Hour}
	second := must(s.Again(s.ctx, again))
	s.equal("the second try", []any{second.Progress.Try, second.IdempotencyKey != first.IdempotencyKey}, []any{2, true})
	s.equal("a repeat", must(s.Again(s.ctx, again)), second)
	s.refuses("another key", api.ErrConflict, errOf(s.Again(s.ctx, api.AgainRequest{Job: job, After: "other"})))
	s.refuses("another id", api.ErrNotFound, errOf(s.Again(s.ctx, api.AgainRequest{Job: api.Job{ID: "18"}, After: "other"})))
	s.refuses("another flow", api.ErrInvalid, errOf(s.Expect(s.ctx, api.ExpectRequest{Source: "shop", ID: "18", Flow: "none"})))
}

func runsAreChanged(s *site) {
	s.pay("good", "bad")
	dry := must(s.Skip(s.ctx, api.ChangeRequest{DryRun: true, List: true}))
	s.equal("a dry run", dry.Listed, []api.ListedRun{{Source: "shop", Key: "bad", Flow: "deliver", Step: "mail", State: api.Dead}})

	retried := must(s.Retry(s.ctx, api.ChangeRequest{Filter: byKeys("good", "bad")}))
	s.equal("retried", []any{retried.Runs, retried.PassedOver}, []any{1, map[string]int{"done": 1}})
	s.equal("its attempts", len(s.await("bad").Attempts), 2)
	s.equal("skipped", must(s.Skip(s.ctx, api.ChangeRequest{Yes: true})).Runs, 1)
	s.equal("replayed", must(s.Replay(s.ctx, api.ChangeRequest{Filter: api.Filter{Flow: "deliver", State: api.Done}, Yes: true})).Runs, 1)
	s.equal("its attempts", len(s.await("good").Attempts), 2)
	s.equal("its history", must(s.Story(s.ctx, api.StoryRequest{Key: "good"})).History[0].Verb, api.Replay)
	s.refuses("an unknown key", api.ErrNotFound, errOf(s.Retry(s.ctx, api.ChangeRequest{Filter: byKeys("none")})))
}

func confirmedChangeTakesOnlyWhatWasCounted(s *site) {
	s.pay("bad-1")
	request := api.CountRequest{Verb: api.Skip, Filter: api.Filter{State: api.Dead}, Name: "request-1"}
	counted := must(s.CountChange(s.ctx, request))
	s.equal("counted", []any{counted.State, counted.Total, counted.Filter}, []any{api.ChangeCounted, 1, request.Filter})
	s.pay("bad-2")
	s.equal("the same name again", must(s.CountChange(s.ctx, request)).ID, counted.ID)
	for range 2 {
		s.equal("skipped", must(s.ConfirmChange(s.ctx, api.ConfirmRequest{ID: counted.ID, Wait: time.Minute})).Runs, 1)
	}
	s.equal("still dead", s.keys(request.Filter), []string{"bad-2"})
	s.equal("its state", must(s.Change(s.ctx, api.ChangeID{ID: counted.ID})).State, api.ChangeReported)
	s.refuses("abandoning it", api.ErrInvalid, s.AbandonChange(s.ctx, api.ChangeID{ID: counted.ID}))

	other := must(s.CountChange(s.ctx, api.CountRequest{Verb: api.Skip}))
	check(s.AbandonChange(s.ctx, api.ChangeID{ID: other.ID}))
	s.refuses("an abandoned change", api.ErrNotFound, errOf(s.ConfirmChange(s.ctx, api.ConfirmRequest{ID: other.ID})))
}

func confirmedErasureTakesOnlyWhatWasCounted(s *site) {
	s.pay("good", "bad-1", "bad-2")
	dead := api.Filter{State: api.Dead}
	stale := must(s.Erase(s.ctx, api.EraseRequest{Filter: dead, DryRun: true}))
	must(s.Skip(s.ctx, api.ChangeRequest{Filter: byKeys("bad-1")}))
	s.refuses("a selection that has changed", api.ErrConflict, errOf(s.Erase(s.ctx, api.EraseRequest{Filter: dead, Yes: true, Selection: stale.Selection})))

	counted := must(s.Erase(s.ctx, api.EraseRequest{Filter: dead, DryRun: true, List: true}))
	s.equal("listed", counted.ListedEvents, []api.EventName{{Source: "shop", Key: "bad-2"}, {Source: "hookonce", Key: s.alertAbout("bad-2")}})
	s.pay("bad-3")
	s.equal("erased", must(s.Erase(s.ctx, api.EraseRequest{Filter: dead, Yes: true, Selection: counted.Selection})).Events, 2)
	s.equal("which have a body", []bool{s.await("bad-2").HasBody, s.await("bad-3").HasBody}, []bool{false, true})
}

func pauseHoldsWork(s *site) {
	mail := api.Scope{Flow: "deliver", Step: "mail"}
	s.equal("paused", must(s.Pause(s.ctx, api.PauseRequest{Scope: mail, Reason: "repairs"})), api.Paused{Scope: mail, Paused: true})
	must(s.Pause(s.ctx, api.PauseRequest{All: true}))
	must(s.Publish(s.ctx, api.PublishRequest{Source: "shop", Key: "17", Type: "order.paid"}))
	s.refuses("resuming within a wider pause", api.ErrInvalid, errOf(s.Resume(s.ctx, api.ResumeRequest{Scope: mail})))
	s.equal("lifted", must(s.Resume(s.ctx, api.ResumeRequest{All: true, Only: true})).Lifted, 1)
	backlog := must(s.Backlog(s.ctx))
	s.equal("the backlog", []any{backlog.Pauses[0].Reason, backlog.Steps[0].Paused, backlog.Steps[0].Waiting}, []any{"repairs", true, int64(1)})
	must(s.Resume(s.ctx, api.ResumeRequest{Scope: mail}))
	s.equal("the run", s.await("17").Runs[0].State, api.Done)
	s.refuses("an unknown flow", api.ErrNotFound, errOf(s.Pause(s.ctx, api.PauseRequest{Scope: api.Scope{Flow: "delivr"}})))
}

func viewsShowADeadRun(s *site) {
	s.pay("good", "bad")
	status := must(s.Status(s.ctx))
	s.equal("the status", []int64{status.Events, status.Runs[api.Done], status.Runs[api.Dead]}, []int64{3, 1, 1})
	s.equal("the problem", must(s.Problems(s.ctx)).Problems[0].Keys, []string{"bad"})
	s.equal("the flow", must(s.Cluster(s.ctx)).Flows[0].Steps, []string{"mail"})
	incidents := must(s.Incidents(s.ctx, api.IncidentsRequest{Kind: api.DeadRuns, Since: time.Now().Add(-time.Hour)}))
	s.equal("the incidents", incidents, api.Incidents{Count: 1, Keys: []string{"bad"}})

	// A server records traffic, and an inbox alone does not.
	s.equal("buckets", len(must(s.Activity(s.ctx, api.ActivityRequest{Width: time.Minute, Buckets: 60})).Buckets), 61)
	s.equal("paces", must(s.Paces(s.ctx)).Paces, []api.Pace{})
	s.equal("rejections", must(s.Rejections(s.ctx)).Rejections, []api.Rejection{})
	s.refuses("too many buckets", api.ErrInvalid, errOf(s.Activity(s.ctx, api.ActivityRequest{Width: time.Minute, Buckets: 1 << 30})))
}

func importedKeysAreKnown(s *site) {
	s.pay("17")
	s.equal("imported", must(s.Import(s.ctx, api.ImportRequest{Source: "shop", Keys: []string{"17", "18"}})), api.Imported{New: 1, Known: 1})
	check(s.RebuildIndex(s.ctx))
	s.equal("fresh", must(s.Publish(s.ctx, api.PublishRequest{Source: "shop", Key: "18", Type: "order.paid"})).Fresh, false)
	read := 0
	verdict := must(s.Verify(s.ctx, api.VerifyRequest{Progress: func(events int) { read = events }}))
	s.equal("the verdict", verdict, api.Verdict{Events: 2, Flaws: []api.Flaw{}})
	s.equal("the last progress", read, 2)
}
