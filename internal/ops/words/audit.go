package words

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// shownKeys is how many of its keys an entry of the audit shows.
const shownKeys = 5

// Selected says what an entry of the audit was applied to, such as "flow deliver; by label, state".
func Selected(e api.AuditEntry) string {
	if e.Action == api.AuditPause || e.Action == api.AuditResume {
		return api.Scope{Flow: e.Flow, Step: e.Step}.String()
	}
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+value)
		}
	}
	shown := e.Keys[:min(len(e.Keys), shownKeys)]
	keys := strings.Join(shown, ", ")
	if more := len(e.Keys) - len(shown) + e.MoreKeys; more > 0 {
		keys += " and " + units.Count(more, "other")
	}
	add("", keys)
	add("source ", e.Source)
	add("flow ", e.Flow)
	add("step ", e.Step)
	isShown := func(name string) bool {
		return slices.Contains([]string{"key", "event", "source", "flow", "step"}, name)
	}
	add("by ", strings.Join(slices.DeleteFunc(slices.Clone(e.Filters), isShown), ", "))
	if e.Action == api.AuditRetry || e.Action == api.AuditSkip {
		return cmp.Or(strings.Join(parts, "; "), "everything")
	}
	return strings.Join(parts, "; ")
}

// Changed says how much an entry of the audit changed. It is empty for an action that counts nothing.
func Changed(e api.AuditEntry) string {
	switch e.Action {
	case api.AuditRetry, api.AuditReplay, api.AuditSkip:
		return units.Count(e.Changed, "run")
	case api.AuditPause, api.AuditResume:
		return units.Count(e.Changed, "pause")
	case api.AuditImport:
		return units.Count(e.Changed, "key")
	case api.AuditErase:
		return units.Count(e.Changed, "record")
	default:
		return ""
	}
}
