package ops

import (
	"maps"
	"regexp"
	"slices"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/views"
)

// The text of a search may be a job's id or key, the value of a label, or a label's name and
// value. Events and expectations are both searched by all of these readings at once.

// labelInWords matches the ways in which people write a label: order=17, ?order=17, order: 17 and order 17.
var labelInWords = regexp.MustCompile(`^[?&]?([^=:\s]+)\s*[=:\s]\s*(.*)$`)

// withLabelIn returns labels together with the one that text names. It reports
// false if text names none, or gives one of them another value.
func withLabelIn(text string, labels map[string]string) (map[string]string, bool) {
	words := labelInWords.FindStringSubmatch(text)
	if words == nil {
		return nil, false
	}
	name, value := words[1], words[2]
	all := map[string]string{name: value}
	maps.Copy(all, labels)
	return all, all[name] == value
}

// withSearchText narrows s to the events that text finds.
func withSearchText(v store.View, s views.Search, text string) (views.Search, error) {
	byLabel := s
	byLabel.LabelValues = append([]string{text}, s.LabelValues...)
	if labels, ok := withLabelIn(text, s.Labels); ok {
		byName := s
		byName.Labels = labels
		byLabel.Or = &byName
	}

	ids, err := eventsOfJob(v, text)
	if s.IDs != nil {
		ids = slices.DeleteFunc(ids, func(id int64) bool { return !slices.Contains(s.IDs, id) })
	}
	if len(ids) == 0 {
		return byLabel, err
	}
	byKey := s
	byKey.IDs = views.NewestFirst(ids)
	byKey.Or = &byLabel
	return byKey, err
}

// eventsOfJob returns the events, of any source, that have id as their key, that tell one
// status of the job with that id, or that belong to an expectation with that id.
func eventsOfJob(v store.View, id string) (ids []int64, err error) {
	published, err := nodes.ReadPublished(v)
	if err != nil {
		return nil, err
	}
	key := event.TypedKey(id)
	keys := []string{key}
	isStatusOfJob := map[store.Name]bool{}
	for _, node := range published.Nodes {
		for name, source := range node.Expectable {
			for status := range source.Statuses {
				withStatus := store.Name{Source: name, Key: event.Key(event.JoinKey(id, status))}
				isStatusOfJob[withStatus] = true
				keys = append(keys, withStatus.Key)
			}
		}
	}
	found, err := v.Find(keys...)
	if err != nil {
		return nil, err
	}
	for _, ref := range found {
		if ref.Key == key || isStatusOfJob[ref.Name] {
			ids = append(ids, ref.ID)
		}
	}
	jobs, err := expectations.WithID(v, key)
	for _, job := range jobs {
		bound, err := expectations.BoundEvents(v, job.UID)
		if err != nil {
			return nil, err
		}
		ids = append(ids, bound...)
		if job.State == expectations.Met && !slices.Contains(bound, job.Event) {
			ids = append(ids, job.Event)
		}
	}
	return ids, err
}

// expectationReadings returns f narrowed by each reading of text.
func expectationReadings(f expectations.Filter, text string) []expectations.Filter {
	if text == "" {
		return []expectations.Filter{f}
	}
	byID, byValue, byName := f, f, f
	byID.ID = text
	byValue.LabelValue = text
	labels, namesLabel := withLabelIn(text, f.Labels)
	if !namesLabel {
		return []expectations.Filter{byID, byValue}
	}
	byName.Labels = labels
	return []expectations.Filter{byID, byValue, byName}
}
