package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/sume"
)

func TestSearchHidesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deliver("sume?order=1042", completed("job_a"))
	s.deliver("other", completed("1042"))
	s.deliver("sume?order=17", completed("job_b"))

	s.open("events?search=1042").says("other", "job_a")
	for _, typed := range []string{"17", " 17 ", "order=17", "?order=17", "order 17"} {
		s.open("events?search="+url.QueryEscape(typed)).says("job_b", "Timeline")
	}
	s.open("events?search=17&state=dead").says("The filters hide “17”").lacks("No key").follow("without them").says("job_b")
	s.open("events?search=18").says("No key or label is “18”")
}

func TestFiltersTakeWhatPeopleType(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deliver("sume?order=17", completed("job_1"))
	event, err := s.ops.Event(t.Context(), api.EventRequest{Key: "job_1"})
	s.must(err)
	// These zones are 25 hours apart, so they are never on the same day.
	east, err := time.LoadLocation("Pacific/Kiritimati")
	s.must(err)
	day := event.ReceivedAt.In(east).Format(time.DateOnly)
	nextDay := event.ReceivedAt.In(east).AddDate(0, 0, 1).Format(time.DateOnly)
	sameDay := "events?since=" + day + "&until=" + nextDay
	s.open("events?zone=Pacific/Kiritimati&until=" + day).says("No events match") // As in the commands.
	s.open(sameDay+"&zone=Pacific/Kiritimati").says("Pacific/Kiritimati", "job_1")
	s.open(sameDay + "&zone=Pacific/Pago_Pago").says("No events match")

	for _, query := range []string{"since=Yesterday", "until=Now", "label=17", "type=job.completed+", "label=order%3D17+"} {
		s.open("events?" + query).is(http.StatusOK).says("job_1")
	}
	mistaken := s.open("events?since=whenever&type=job.x").is(http.StatusBadRequest).says("Filter", "since: write how long ago")
	testbed.Contains(t, mistaken.Body.String(), `value="whenever"`, `value="job.x"`)
	s.open("events?zone=Nowhere&since=1h").is(http.StatusBadRequest).says("zone: there is none")

	lost := s.open("no/such/page").is(http.StatusNotFound).says("Flows", "There is no such page")
	testbed.Contains(t, lost.Body.String(), `href="../../static/console.css"`)
}

func TestFormKeepsEveryFilter(t *testing.T) {
	t.Parallel()
	p := newSite(t).open("events?source=renamed&label=a%3D1&label=b%3D2&limit=5&problem=abc")
	testbed.Contains(t, p.Body.String(), "<option selected>renamed", `name="label" value="a=1"`, `name="label" value="b=2"`,
		`name="limit" value="5"`, `name="problem" value="abc"`)
}

func TestPagerAndBreadcrumbLeadBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.complete(jobs("job_", 101)...)
	last := s.open("events?source=sume").lacks("Newer").follow("Older").follow("Older").says("job_0").lacks("Older")
	middle := last.follow("Newer").says("job_50", "job_1 ")
	middle.follow("Newer").says("job_100").lacks("Newer")
	if back := middle.follow("job_50").target(anchor, `<a href="">Events`); back != middle.address {
		t.Errorf("the breadcrumb leads to %s, want %s", back, middle.address)
	}
	s.open("events?limit=2").says("job_100", "job_99").lacks("job_98", "Older")
}

func TestExpectedJobIsFoundBeforeAndAfterItsEvent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	expectation := hookonce.Expectation{Context: map[string]string{"email": "a@example.com"}, Labels: map[string]string{"order": "17"}, Within: time.Millisecond}
	s.must(s.inbox.Expect(t.Context(), "sume", "job_1", expectation))
	s.must(s.inbox.Expect(t.Context(), "sume", "job_2", hookonce.Expectation{}))

	s.open("./").until("1 job overdue").follow("See which").says("job_1", "overdue").lacks("job_2").
		follow("job_1").says("There is no event with this id", "Expected", "a@example.com", "Overdue")
	s.open("events?search=job_2").is(http.StatusOK).says("job_2", "open", "Expected within 30m")
	s.open("event?key=job_3").is(http.StatusNotFound).says("There is no event with this id").lacks("Ask the provider")

	s.complete("job_1")
	s.open("event?source=sume&key=job_1").says("Timeline", "Expected", "Overdue", "Delivered")
	s.open("./").lacks("overdue")
}

func TestFilterIsHonouredOrRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", refuse)))
	s.complete("job_1", "job_2")
	s.await(2, store.Dead)
	s.open("events?match=job_id%3Djob_2").says("job_2").lacks("job_1")
	s.open("change?verb=skip&match=job_id%3Djob_2").until("skip 1 run?").says("whose body has job_id=job_2")
	s.open("change?verb=skip&state=dead&state=waiting").is(http.StatusBadRequest).says("state takes one value")
	s.open("expected?type=job.completed").is(http.StatusBadRequest).says("expectations cannot be selected by type")
}

func TestNewerGoesBackOnePageHoweverFarTheListHasGone(t *testing.T) {
	t.Parallel()
	const pages = 54
	s := newSite(t)
	_, err := s.ops.Import(t.Context(), api.ImportRequest{Source: "sume", Keys: jobs("job_", pages*50)})
	s.must(err)
	p := s.open("events")
	for range pages - 1 {
		p = p.follow("Older")
	}
	for page := 1; page < pages; page++ {
		p = p.follow("Newer").says(fmt.Sprint("job_", page*50, " "))
	}
}

func TestOneSearchFindsEventsAndExpectedJobsAlike(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	expect := func(id string, labels map[string]string) {
		s.must(s.inbox.Expect(t.Context(), "sume", id, hookonce.Expectation{Labels: labels}))
	}
	expect("job_late", map[string]string{"order": "A-1"})
	expect("A-1", nil)
	s.deliver("sume?order=A-1", completed("job_here"))
	for _, typed := range []string{"order A-1", "order=A-1", "order: A-1", " A-1 "} {
		s.open("events?search="+url.QueryEscape(typed)).says("Expected, with no event yet", "job_late", "job_here")
	}
	s.open("event?key=job_late").follow("<span>order").says("job_late", "job_here")
	s.open("events?label=A-1").says("job_late", "job_here")
	s.open("events?search=+job_late+").says("job_late", "Expected within")

	for _, id := range jobs("many_", 12) {
		expect(id, map[string]string{"shop": "x"})
	}
	s.open("events?search=shop+x").says("These are the newest").lacks("many_0").follow("See all").says("many_11", "many_0")
}

func TestSearchFindsEveryStatusOfAJobByItsID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sources := []hookonce.Source{
		{Name: "sume", Provider: sume.Provider{}, Secrets: []string{signingSecret}},
		{Name: "replicate", Provider: replicate.Provider{}, Secrets: []string{"whsec_c2VjcmV0LW9mLXRoZS10ZXN0cw=="}},
	}
	s.must(s.inbox.Reconfigure(sources, nil))
	_, err := s.ops.Import(t.Context(), api.ImportRequest{Source: "replicate", Keys: []string{"abc:processing", "abc:succeeded"}})
	s.must(err)
	s.complete("abc:failed") // This source has no statuses, so that is another job.
	s.open("events?search=abc").until("abc:succeeded").says("abc:processing").lacks("abc:failed")
}
