package admin

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/store"
)

func TestNoChangeIsMadeWithoutItsEntryInTheAudit(t *testing.T) {
	f := newFixture(t)
	asAdmin := []string{"Authorization", bearer}
	f.want(http.StatusOK, "POST /api/v1/pause", `{"flow": "deliver"}`, asAdmin...)
	f.want(http.StatusOK, "POST /api/v1/skip", `{"keys": ["job_2"]}`, asAdmin...)
	state := func() string {
		return f.want(http.StatusOK, "GET /api/v1/events", "", asAdmin...).Body.String() +
			f.want(http.StatusOK, "GET /api/v1/backlog", "", asAdmin...).Body.String()
	}
	before := state()
	f.must(store.DriverOf(f.store).Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`CREATE TRIGGER refuse BEFORE INSERT ON audit BEGIN SELECT raise(ABORT, 'no entry'); END`)
		return err
	}))

	for route, body := range map[string]string{
		"retry":  `{"keys": ["job_1"]}`,
		"skip":   `{"keys": ["job_1"]}`,
		"replay": `{"keys": ["job_1"], "flow": "deliver"}`,
		"pause":  `{"all": true}`,
		"resume": `{"all": true}`,
		"erase":  `{"keys": ["job_2"]}`,
		"import": `{"source": "sume", "keys": ["job_3"]}`,
	} {
		if got := f.want(http.StatusServiceUnavailable, "POST /api/v1/"+route, body, asAdmin...).Body.String(); !strings.Contains(got, "no entry") {
			t.Errorf("%s failed with %s", route, got)
		}
		if after := state(); after != before {
			t.Fatalf("%s changed\n%s\nto\n%s", route, before, after)
		}
	}
	f.logIn("POST /login", "token="+token) // An operator has to get in when the store takes no writes.
}
