package sumetest

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// serveAPI writes a reply only once the lock is released, so that a slow client does not hold it.
func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	if s.config.Other != nil && !strings.HasPrefix(r.URL.Path, "/v1/") {
		s.config.Other.ServeHTTP(w, r)
		return
	}
	answer, admitted := s.admit(w.Header(), r)
	switch {
	case !admitted:
	case r.Method == http.MethodPost && submitRoutes[r.URL.Path] != "":
		answer = s.submit(r)
	default:
		answer = s.read(r)
	}
	answer.write(w)
}

// admit records a request, and refuses it if it meets a fault, lacks the key or is over the rate limit.
func (s *Server) admit(h http.Header, r *http.Request) (refusal reply, admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.URL.RequestURI())
	h.Set("Date", s.now().UTC().Format(http.TimeFormat))
	h.Set("X-Sume-Request-Id", "req_"+strings.ToLower(rand.Text()[:8]))

	if f := s.takeFault(r.URL.RequestURI()); f != nil {
		return f.reply(), false
	}
	if !s.authorized(r.Header) {
		return refuse(http.StatusUnauthorized, "unauthorized", "The API key is missing or invalid."), false
	}
	if f := s.checkRateLimit(h); f != nil {
		return f.reply(), false
	}
	return reply{}, true
}

// read answers a request about jobs.
func (s *Server) read(r *http.Request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, isJobRoute := strings.CutPrefix(r.URL.EscapedPath(), "/v1/jobs/")
	switch {
	case r.Method == http.MethodGet && path == "/v1/jobs":
		return s.listJobs(r.URL.Query())
	case r.Method == http.MethodGet && isJobRoute:
		return s.getJob(path)
	default:
		return refuse(http.StatusNotFound, "not_found", "There is no such route.")
	}
}

// authorized reports whether the API key is in exactly one of the two headers that can hold it.
func (s *Server) authorized(h http.Header) bool {
	bearer := h.Get("Authorization")
	key := h.Get("X-Api-Key")
	if bearer != "" {
		return bearer == "Bearer "+s.APIKey && key == ""
	}
	return key == s.APIKey
}

func (s *Server) listJobs(query url.Values) reply {
	for name, values := range query {
		if !slices.Contains([]string{"limit", "status", "type", "starting_after"}, name) {
			return refuse(http.StatusBadRequest, "unknown_parameter", "There is no parameter "+name+".")
		}
		if len(values) > 1 || values[0] == "" {
			return refuse(http.StatusBadRequest, "invalid_request", name+" takes one value.")
		}
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "20"))
	if err != nil || limit < 1 || limit > 100 {
		return refuse(http.StatusBadRequest, "invalid_request", "limit must be from 1 to 100.")
	}
	limit = min(limit, cmp.Or(s.quirks.PageSize, limit))
	status := query.Get("status")
	if !slices.Contains([]string{"", "queued", "processing", "completed", "failed", "canceled"}, status) {
		return refuse(http.StatusBadRequest, "invalid_request", "There is no such status.")
	}
	cursor := query.Get("starting_after")
	end := len(s.list)
	if cursor != "" {
		end = slices.Index(s.list, s.cursors[cursor])
		if end < 0 {
			return refuse(http.StatusBadRequest, "invalid_request", "starting_after is not a cursor.")
		}
	}

	p := s.page(s.list[:end], status, query.Get("type"), limit)
	if s.quirks.RepeatCursor && cursor != "" {
		p.NextCursor = cursor
	}
	return data(p)
}

// page returns the newest of jobs that have the given status and type. An empty one matches all.
func (s *Server) page(jobs []*job, status, jobType string, limit int) page {
	p := page{Jobs: []jobView{}}
	var lastCursor string
	for _, j := range slices.Backward(jobs) {
		forgotten := s.jobs[j.ID] != j
		wrongStatus := status != "" && j.status() != status
		wrongType := jobType != "" && j.Type != jobType
		if forgotten || wrongStatus || wrongType {
			continue
		}
		if len(p.Jobs) == limit {
			p.NextCursor = lastCursor
			break
		}
		v := j.view()
		if s.quirks.SlimList {
			v.Result = nil
			v.Error = nil
		}
		p.Jobs = append(p.Jobs, v)
		lastCursor = j.cursor
	}
	return p
}

// getJob answers a request about one job. The path is what follows /v1/jobs/.
func (s *Server) getJob(path string) reply {
	escaped, route, _ := strings.Cut(path, "/")
	id, _ := url.PathUnescape(escaped)
	j := s.jobs[id]
	switch {
	case j == nil:
		return refuse(http.StatusNotFound, "not_found", "There is no such job.")
	case route == "":
		return data(detail{Job: j.view()})
	case route == "status":
		return data(j.progress())
	case route != "result":
		return refuse(http.StatusNotFound, "not_found", "There is no such route.")
	case j.end == nil:
		return refuse(http.StatusConflict, "job_not_completed", "The job has not ended.")
	case j.result() == nil:
		return refuse(http.StatusConflict, "job_"+j.status(), "The job has no result.")
	default:
		return data(result{RequestID: j.ID, JobID: j.ID, Status: "COMPLETED", Result: j.result(), Job: j.view()})
	}
}
