package fakeapi

import (
	"cmp"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
)

// Replicate is the predictions API of one account.
type Replicate struct {
	*Server
	predictions []Prediction // Newest first.
}

// A Prediction is one of Replicate's. Source is "api" by default.
type Prediction struct {
	ID          string     `json:"id"`
	Status      string     `json:"status"`
	Source      string     `json:"source"`
	Webhook     string     `json:"webhook,omitempty"`
	CreatedAt   time.Time  `json:"created_at"`
	CompletedAt *time.Time `json:"completed_at"`
	Output      []string   `json:"output"`
	DataRemoved bool       `json:"data_removed"`
	Logs        string     `json:"logs,omitempty"` // Not in the list.
}

type replicatePage struct {
	Next     *string      `json:"next"`
	Previous *string      `json:"previous"`
	Results  []Prediction `json:"results"`
}

func (p Prediction) time() time.Time { return p.CreatedAt }

// NewReplicate starts a fake with no predictions. It stops when the test ends.
func NewReplicate(t testing.TB) *Replicate {
	s := &Replicate{Server: start(t, "r8_fake", func(message string) any { return map[string]string{"detail": message} })}
	s.route("/v1/predictions", s.list, "created_after", "cursor")
	s.route("/v1/predictions/{id}", s.get)
	return s
}

// Put adds a prediction or replaces the one with its id. It returns the webhook, which
// is neither signed nor sent.
func (s *Replicate) Put(p Prediction) hookonce.Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Source = cmp.Or(p.Source, "api")
	s.predictions = slices.DeleteFunc(s.predictions, func(old Prediction) bool { return old.ID == p.ID })
	s.predictions = insert(s.predictions, p, Prediction.time)
	header := http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {"msg_" + p.ID}}
	return hookonce.Delivery{Header: header, Body: encode(p)}
}

// Add is [Replicate.Put] for a prediction that took no time.
func (s *Replicate) Add(id, status string, at time.Time) hookonce.Delivery {
	return s.Put(Prediction{ID: id, Status: status, CreatedAt: at, CompletedAt: &at, Output: []string{"hi"}, Logs: "ran"})
}

// asOfNow takes the data from an API prediction that ended over an hour ago.
func (s *Replicate) asOfNow(p Prediction) Prediction {
	if p.Source == "api" && p.CompletedAt != nil && s.now().Sub(*p.CompletedAt) > time.Hour {
		p.Output = nil
		p.Logs = ""
		p.DataRemoved = true
	}
	return p
}

func (s *Replicate) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	since, err := time.Parse(time.RFC3339, cmp.Or(query.Get("created_after"), "2000-01-01T00:00:00Z"))
	from := 0
	if cursor := query.Get("cursor"); cursor != "" {
		from = slices.IndexFunc(s.predictions, func(p Prediction) bool { return "p="+p.ID == cursor })
	}
	if err != nil || from < 0 {
		s.reject(w, r, "a parameter is wrong")
		return
	}
	page := replicatePage{Results: []Prediction{}}
	for _, p := range s.predictions[from:] {
		if p.CreatedAt.Before(since) {
			break
		}
		if len(page.Results) == 100 {
			query.Set("cursor", "p="+p.ID)
			page.Next = new(s.URL + "/v1/predictions?" + query.Encode())
			break
		}
		p.Logs = ""
		page.Results = append(page.Results, s.asOfNow(p))
	}
	reply(w, http.StatusOK, page)
}

func (s *Replicate) get(w http.ResponseWriter, r *http.Request) {
	for _, p := range s.predictions {
		if p.ID == r.PathValue("id") {
			reply(w, http.StatusOK, s.asOfNow(p))
			return
		}
	}
	s.refuse(w, http.StatusNotFound, "Not found.")
}
