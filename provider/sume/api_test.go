package sume

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
)

const (
	testKey = "sume_test_s3cret"
	noJobs  = `{"data":{"jobs":[]}}`
)

// serve returns a client, in a hurry, of a server on loopback.
func serve(t *testing.T, handler http.HandlerFunc) jobsAPI {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c := newAPI(t, server.URL)
	c.Pacer().Pace = rate.NewLimiter(rate.Inf, 0)
	c.Pacer().FirstRetry = time.Microsecond
	return c
}

func newAPI(t *testing.T, baseURL string) jobsAPI {
	client, err := rest.New(service, testKey, baseURL)
	if err != nil {
		t.Fatal(err)
	}
	return jobsAPI{Client: client}
}

// A direct is a transport with no socket, so that synctest's clock can run.
type direct http.HandlerFunc

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d(w, r)
	return w.Result(), nil
}

func inMemory(t *testing.T, handler direct) jobsAPI {
	c := newAPI(t, "https://sume.invalid")
	c.SetTransport(handler)
	return c
}

func list(t *testing.T, c jobsAPI) (all []reconcile.Job, err error) {
	for jobs, err := range c.List(t.Context(), reconcile.Query{}) {
		if err != nil {
			return all, err
		}
		all = append(all, jobs...)
	}
	return all, nil
}

func TestRefusalsSayWhatToDoAndHoldNoKey(t *testing.T) {
	var elsewhere atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) }))
	defer other.Close()
	for _, test := range []struct {
		status     int
		body, want string
		tries      int32
	}{
		{401, `{"error":{"code":"unauthorized","message":"Bad key ` + testKey + `\u001b[2J."}}`, "the API key is wrong", 1},
		{403, `{"error":{"code":"insufficient_scope"}}`, "may not read jobs", 1},
		{404, `<html>`, "check base_url", 1},
		{404, `{"error":{"code":"not_found"}}`, "check base_url", 1},
		{307, ``, "a redirect to " + other.URL + ",", 1},
		{200, `<html>`, "not Sume's JSON; check base_url", rest.Tries},
		{200, `{"data":{"jobs":null}}`, "list of jobs", 1},
		{502, `<html>`, "502 with a page", rest.Tries},
		{503, `{"error":{"code":"database_busy","message":"` + strings.Repeat(testKey, 1000) + `"}}`, "database_busy", rest.Tries},
	} {
		var asked atomic.Int32
		_, err := list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			asked.Add(1)
			w.Header().Set("Location", other.URL+"/?key="+testKey)
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}))
		text := fmt.Sprint(err)
		if !strings.Contains(text, test.want) || strings.Contains(text, "s3cret") || strings.Contains(text, "\x1b") || len(text) > 600 || asked.Load() != test.tries {
			t.Errorf("%d %.40s: got %q after %d tries; want %q after %d", test.status, test.body, text, asked.Load(), test.want, test.tries)
		}
	}
	if elsewhere.Load() > 0 {
		t.Error("a redirect was followed")
	}
}

func TestReplyThatIsNotHTTPDoesNotLeakTheKey(t *testing.T) {
	_, err := list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, testKey+"\r\n\r\n")
		}
	}))
	if text := fmt.Sprint(err); !strings.Contains(text, "cannot reach 127.0.0.1") || strings.Contains(text, testKey) {
		t.Errorf("got %q", text)
	}
}

func TestClientWaitsAsItIsAsked(t *testing.T) {
	for name, test := range map[string]struct {
		status int
		header http.Header
		body   string
		want   time.Duration
	}{
		"in the body":     {429, nil, `{"error":{"code":"rate_limited","retry_after_seconds":12}}`, 12 * time.Second},
		"the header wins": {429, http.Header{"Retry-After": {"7"}}, `{"error":{"retry_after_seconds":12}}`, 7 * time.Second},
		"by a proxy":      {503, http.Header{"Retry-After": {"30"}}, `<html>`, 30 * time.Second},
		"the allowance runs low": {200, http.Header{"Ratelimit-Limit": {"4800"}, "Ratelimit-Remaining": {"400"}, "Ratelimit-Reset": {"20"}},
			`{"data":{"jobs":[],"next_cursor":"more"}}`, 20 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, first := time.Now(), true
			_, err := list(t, inMemory(t, func(w http.ResponseWriter, _ *http.Request) {
				if !first {
					fmt.Fprint(w, noJobs)
					return
				}
				first = false
				maps.Copy(w.Header(), test.header)
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			}))
			if err != nil || time.Since(start) != test.want {
				t.Errorf("%s: got %v after %v; want a wait of %v", name, err, time.Since(start), test.want)
			}
		})
	}
}

func TestLongWaitFailsRequestsWithoutSendingThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		c := inMemory(t, func(w http.ResponseWriter, _ *http.Request) {
			asked++
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		for range 2 {
			if _, err := list(t, c); !strings.Contains(fmt.Sprint(err), "another 1h") || asked != 1 || c.Pacer().HoldOff() != time.Hour {
				t.Errorf("got %v after %d requests, and a hold-off of %v", err, asked, c.Pacer().HoldOff())
			}
		}
	})
}

func TestBusyDayIsReadFarBelowTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, pages := time.Now(), 0
		_, err := list(t, inMemory(t, func(w http.ResponseWriter, _ *http.Request) {
			if pages++; pages == 500 {
				fmt.Fprint(w, noJobs)
				return
			}
			fmt.Fprintf(w, `{"data":{"jobs":[{"id":"%d"}],"next_cursor":"%[1]d"}}`, pages)
		}))
		if perMinute := 500 / time.Since(start).Minutes(); err != nil || perMinute > 4800/7 {
			t.Errorf("got %v at %.0f requests a minute", err, perMinute)
		}
	})
}

func TestListThatGoesRoundEnds(t *testing.T) {
	for page, complete := range map[string]bool{
		`{"data":{"jobs":[{"id":"%d"}],"next_cursor":"same"}}`: false,
		`{"data":{"jobs":[{"id":"same"}],"next_cursor":"%d"}}`: false,
		`{"data":{"jobs":[],"next_cursor":"%d"}}`:              false,
		`{"data":{"jobs":[],"next_cursor":"same","n":%d}}`:     true,
	} {
		var n atomic.Int32
		_, err := list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, page, n.Add(1)) }))
		if (err == nil) != complete {
			t.Errorf("%s: got %v", page, err)
		}
	}
}

func TestPageThatIsTooLargeIsAskedForInParts(t *testing.T) {
	jobs, err := list(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.FormValue("limit") == "100" {
			if _, err := w.Write(make([]byte, 1<<20)); err != nil {
				return
			}
		}
		fmt.Fprint(w, `{"data":{"jobs":[{"id":"a"}]}}`)
	}))
	if len(jobs) != 1 || err != nil {
		t.Errorf("got %v, %v", jobs, err)
	}
}

func TestJobsAreReadOneByOneAndKeepUnknownMembers(t *testing.T) {
	jobs, err := list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":{"next_cursor":null,"jobs":[7,
			{"id":17,"status":"completed","created_at":{},"webhook_delivery":{},"input":{"prompt":"private"},
			 "result":{"artifacts": [{"id":"a b"}], "poster_url":"p?a&b"}},
			{"id":"b","status":"completed","result":null,"completed_at":"2026-11-02T09:04:10.300Z","webhook_delivery":null},
			{"id":"c","status":"canceled","error":{"code":"canceled","details":{"by":"user"}}}]}}`)
	}))
	if err != nil || len(jobs) != 4 || jobs[0].ID != "" || jobs[1].ID != "17" || !jobs[1].HasWebhook || jobs[2].HasWebhook || jobs[2].EndedAt.Nanosecond() != 3e8 {
		t.Fatalf("got %+v, %v", jobs, err)
	}
	for i, want := range []string{
		`{"event":"job.completed","request_id":17,"job_id":17,"status":"OK","payload":{"artifacts":[{"id":"a b"}],"poster_url":"p?a&b"}}`,
		`{"event":"job.completed","request_id":"b","job_id":"b","status":"OK","payload":{"artifacts":[]}}`,
		`{"event":"job.canceled","request_id":"c","job_id":"c","status":"ERROR","error":{"code":"canceled","details":{"by":"user"}}}`,
	} {
		if got := string(jobs[i+1].Body()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnswerAboutAnotherJobIsRefused(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":{"job":{"id":"other"}}}`) })
	if job, err := c.Job(t.Context(), "job"); err == nil || errors.Is(err, reconcile.ErrNoJob) {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestOnlySumesOwnCodesMeanThatThereIsNoSuchJob(t *testing.T) {
	for code, want := range map[string]bool{"not_found": true, "job_not_found": true, "no_route": false} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprintf(w, `{"error":{"code":%q}}`, code)
		})
		if _, err := c.Job(t.Context(), "job"); errors.Is(err, reconcile.ErrNoJob) != want {
			t.Errorf("%s gave %v", code, err)
		}
	}
}
