package fakeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
)

// The paths at which the fake GitHub has its one webhook.
const (
	RepoHook = "repos/acme/site/hooks/123"
	OrgHook  = "orgs/acme/hooks/123"
)

// GitHub is the deliveries API of one webhook.
type GitHub struct {
	*Server
	attempts []githubAttempt // Newest first.
}

type githubAttempt struct {
	ID          int64          `json:"id"`
	GUID        string         `json:"guid"`
	DeliveredAt time.Time      `json:"delivered_at"`
	Redelivery  bool           `json:"redelivery"`
	Status      string         `json:"status"`
	StatusCode  int            `json:"status_code"`
	Event       string         `json:"event"`
	Action      *string        `json:"action"`
	Request     *githubRequest `json:"request,omitempty"` // Not in the list.
}

type githubRequest struct {
	Headers map[string]string `json:"headers"`
	Payload json.RawMessage   `json:"payload"`
}

func (a githubAttempt) time() time.Time { return a.DeliveredAt }
func (a githubAttempt) cursor() string  { return fmt.Sprint("v1_", a.ID) }

// NewGitHub starts a fake with no deliveries. It stops when the test ends.
func NewGitHub(t testing.TB) *GitHub {
	g := &GitHub{Server: start(t, "github_pat_fake", func(message string) any {
		return map[string]string{"message": message}
	})}
	for _, hook := range []string{RepoHook, OrgHook} {
		g.route("/"+hook+"/deliveries", g.list, "per_page", "cursor")
		g.route("/"+hook+"/deliveries/{id}", g.get)
	}
	return g
}

// Add adds a failed attempt at a delivery of a type such as "push" or "issues.opened". It
// returns the webhook, which is neither signed nor sent. A guid's second is a redelivery.
func (g *GitHub) Add(guid, eventType string, at time.Time) hookonce.Delivery {
	g.mu.Lock()
	defer g.mu.Unlock()
	event, action, hasAction := strings.Cut(eventType, ".")
	attempt := githubAttempt{
		ID:          1<<62 + 1 + int64(len(g.attempts)), // A float cannot hold it.
		GUID:        guid,
		DeliveredAt: at.UTC().Truncate(time.Second),
		Redelivery:  slices.ContainsFunc(g.attempts, func(a githubAttempt) bool { return a.GUID == guid }),
		Status:      "Invalid HTTP Response: 502",
		StatusCode:  http.StatusBadGateway,
		Event:       event,
		Request: &githubRequest{
			Headers: map[string]string{
				"Content-Type":      "application/json",
				"X-GitHub-Delivery": guid,
				"X-GitHub-Event":    event,
				"X-GitHub-Hook-ID":  "123",
			},
			Payload: json.RawMessage(`{"repository":{"name":"site"}}`),
		},
	}
	if hasAction {
		attempt.Action = &action
		attempt.Request.Payload = fmt.Appendf(nil, `{"action":%q,"repository":{"name":"site"}}`, action)
	}
	g.attempts = insert(g.attempts, attempt, githubAttempt.time)

	webhook := hookonce.Delivery{Header: http.Header{}, Body: attempt.Request.Payload}
	for name, value := range attempt.Request.Headers {
		webhook.Header.Set(name, value)
	}
	return webhook
}

func (g *GitHub) remembered() []githubAttempt {
	isForgotten := func(a githubAttempt) bool { return g.now().Sub(a.DeliveredAt) > 3*24*time.Hour }
	return slices.DeleteFunc(slices.Clone(g.attempts), isForgotten)
}

func (g *GitHub) list(w http.ResponseWriter, r *http.Request) {
	size, sizeOK := pageSize(r, "per_page", 30)
	attempts := g.remembered()
	from := 0
	if cursor := r.FormValue("cursor"); cursor != "" {
		from = slices.IndexFunc(attempts, func(a githubAttempt) bool { return a.cursor() == cursor })
	}
	if !sizeOK || from < 0 || r.UserAgent() == "" {
		g.reject(w, r, "a parameter is wrong, or there is no User-Agent")
		return
	}

	// As GitHub's do, the links name the repository by its number, which is a path that this fake lacks.
	var links []string
	addLink := func(at int, rel string) {
		const format = `<%s/repositories/7/hooks/123/deliveries?per_page=%d&cursor=%s>; rel=%q`
		links = append(links, fmt.Sprintf(format, g.URL, size, attempts[at].cursor(), rel))
	}
	to := min(from+size, len(attempts))
	if from > 0 {
		addLink(max(from-size, 0), "prev")
	}
	if to < len(attempts) {
		addLink(to, "next")
	}
	if links != nil {
		w.Header().Set("Link", strings.Join(links, ", "))
	}
	page := []githubAttempt{}
	for _, attempt := range attempts[from:to] {
		attempt.Request = nil
		page = append(page, attempt)
	}
	reply(w, http.StatusOK, page)
}

func (g *GitHub) get(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		g.reject(w, r, "the id is not a number")
		return
	}
	for _, attempt := range g.remembered() {
		if attempt.ID == id {
			reply(w, http.StatusOK, attempt)
			return
		}
	}
	g.refuse(w, http.StatusNotFound, "Not Found")
}
