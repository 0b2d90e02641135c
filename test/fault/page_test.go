package fault

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

// A page is a customer's browser, for which the application waits until a job has ended.
type page struct {
	t      *testing.T
	key    string
	answer chan history.Wait
}

// A waitAnswer is what a page reads of an event's JSON.
type waitAnswer struct {
	Key  string `json:"key"`
	Runs []struct {
		State   rig.State       `json:"state"`
		Outputs history.Outputs `json:"outputs"`
	} `json:"runs"`
}

// openPages opens a page for each key, and returns once the node has had time to look up their events.
func (r *trial) openPages(node *rig.Server, keys []string) []page {
	r.t.Helper()
	var pages []page
	for _, key := range keys {
		p := page{t: r.t, key: key, answer: make(chan history.Wait, 1)}
		pages = append(pages, p)
		go p.wait(node)
	}
	app := rig.Caller{T: r.t, Base: node.URL + "/hookonce/api/v1", Token: appToken}
	app.Want(http.StatusNotFound, "GET /events/sume/never_sent?wait=500ms", "")
	return pages
}

// wait asks until it is shown an event whose run is done. Like an application, it asks again after any other answer.
func (p page) wait(node *rig.Server) {
	for ctx := p.t.Context(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		event, err := p.ask(ctx, node)
		if err == nil && len(event.Runs) == 1 && event.Runs[0].State == rig.Done {
			p.answer <- history.Wait{Key: p.key, GotKey: event.Key, Outputs: event.Runs[0].Outputs}
			return
		}
	}
}

func (p page) ask(ctx context.Context, node *rig.Server) (event waitAnswer, err error) {
	// The wait outlasts the test's patience, so one that misses its event fails the test.
	url := node.URL + "/hookonce/api/v1/events/sume/" + p.key + "?wait=5m"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return event, err
	}
	req.Header.Set("Authorization", "Bearer "+appToken)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return event, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&event)
	return event, err
}

// await returns what the page was shown.
func (p page) await() history.Wait {
	p.t.Helper()
	rig.Eventually(p.t, "the wait for "+p.key+" to be answered", func() bool { return len(p.answer) > 0 })
	return <-p.answer
}
