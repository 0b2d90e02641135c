package console

import (
	"net/url"

	"github.com/hookonce/hookonce/api"
)

// A timelineEntry is an entry with the addresses that it leads to.
type timelineEntry struct {
	api.Entry
	BodyLink   string // That of a conflict's body.
	OutputLink string
	// Files stands in place of the output of a step that saves.
	Files []savedFile
}

// withLinks prepares the timeline of an event for its page.
func withLinks(timeline []api.Entry, of api.EventName, files []savedFile) []timelineEntry {
	linked := make([]timelineEntry, len(timeline))
	for i, e := range timeline {
		linked[i].Entry = e
		if e.Conflict != nil {
			query := url.Values{"source": {of.Source}, "key": {of.Key}, "conflict": {*e.Conflict}}
			linked[i].BodyLink = "body?" + query.Encode()
		}
		if e.Step != "" && e.Output != nil {
			linked[i].Files = filesIn(e.Output, e.Step, files)
			linked[i].OutputLink = link("output",
				"source", of.Source, "key", of.Key, "flow", e.Flow, "step", e.Step, "before", e.ReplacedBy)
		}
	}
	return linked
}
