package expectations

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/store"
)

// Statuses is for a provider that posts a job many times, each time under the key "id:status".
// It holds every status, and whether it is final. If it is empty, a job has one event,
// whose key is the job's id.
type Statuses map[string]bool

// NewStatuses returns nil if no status is final.
func NewStatuses(ongoing, final []string) Statuses {
	if len(final) == 0 {
		return nil
	}
	statuses := Statuses{}
	for _, status := range ongoing {
		statuses[status] = false
	}
	for _, status := range final {
		statuses[status] = true
	}
	return statuses
}

// keysOf returns the keys that the events of a job may have.
func (s Statuses) keysOf(id string) []string {
	if len(s) == 0 {
		return []string{id}
	}
	var keys []string
	for _, status := range slices.Sorted(maps.Keys(s)) {
		keys = append(keys, id+":"+status)
	}
	return keys
}

// SiblingsOf returns the keys that other events of the same job may have.
func (s Statuses) SiblingsOf(key string) []string {
	id, _, hasStatus := strings.Cut(key, ":")
	if len(s) == 0 || !hasStatus {
		return nil
	}
	return slices.DeleteFunc(s.keysOf(id), func(other string) bool { return other == key })
}

// Sources holds the sources whose jobs can be expected, by name.
type Sources map[string]Source

// A Source is what a node announces about the jobs of one of its sources.
type Source struct {
	Statuses Statuses `json:"statuses,omitempty"`
	CanAsk   bool     `json:"can_ask,omitempty"` // The node has a key to the provider's API.
	// Failed holds the statuses or types of a job that has failed or was canceled.
	Failed []string `json:"failed,omitempty"`
	// ErrorCode is the JSON path of the provider's code in the event of such a job.
	ErrorCode string `json:"error_code,omitempty"`

	// URL and StatusURL are what an expectation's URLs start with. Each is empty if it is not known.
	URL       string `json:"url,omitempty"`
	StatusURL string `json:"status_url,omitempty"`
	KeyPrefix string `json:"key_prefix,omitempty"` // Of idempotency keys.
}

// HasFailed reports whether an event says that its job has failed or was canceled.
func (s Source) HasFailed(key, eventType string) bool {
	_, status, _ := strings.Cut(key, ":")
	return slices.Contains(s.Failed, eventType) || len(s.Statuses) > 0 && slices.Contains(s.Failed, status)
}

// namesOf returns the names of the events of a source that have some keys.
func namesOf(source string, keys []string) []store.Name {
	names := make([]store.Name, len(keys))
	for i, key := range keys {
		names[i] = store.Name{Source: source, Key: key}
	}
	return names
}
