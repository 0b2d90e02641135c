package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/internal/wire"
)

// parseFilter reads a filter as people type it into a form. It knows the parameters of the
// API, and also "zone", in which its times are meant.
func parseFilter(query url.Values) (f api.Filter, err error) {
	zone, err := time.LoadLocation(query.Get("zone"))
	if err != nil {
		return f, api.ErrInvalid.Errorf("zone: there is none named %.64q", query.Get("zone"))
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 && !wire.Repeats(f, name) {
			return f, api.ErrInvalid.Errorf("%.40s takes one value", name)
		}
		for _, value := range query[name] {
			if err := setFilter(&f, name, strings.TrimSpace(value), time.Now().In(zone)); err != nil {
				return f, api.ErrInvalid.Errorf("%.40s: %v", name, err)
			}
		}
	}
	if !f.Until.IsZero() && f.Since.After(f.Until) {
		return f, api.ErrInvalid.Errorf("since is later than until")
	}
	return f, nil
}

func setFilter(f *api.Filter, name, value string, now time.Time) (err error) {
	switch {
	case name == "zone":
	case name == "label" && !strings.Contains(value, "="):
		f.LabelValues = append(f.LabelValues, value)
	case name == "since":
		f.Since, err = parseTime(value, now)
	case name == "until":
		f.Until, err = parseTime(value, now)
	default:
		err = wire.Set(f, name, value)
	}
	return err
}

// parseTime reads a time as the commands do, so a day stands for its start. It also knows a few words.
func parseTime(text string, now time.Time) (time.Time, error) {
	switch strings.ToLower(text) {
	case "now":
		return now, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	return units.Time(text, now)
}

// A condition is one part of a filter, in words. At is set if they end in a time.
type condition struct {
	Text string
	At   time.Time
}

// conditionsOf says in words all that f asks of a run and its event.
func conditionsOf(f api.Filter, verb api.Verb) (all []condition) {
	say := func(format, value string) {
		if value != "" {
			all = append(all, condition{Text: fmt.Sprintf(format, value)})
		}
	}
	if len(f.Events) > 0 {
		say("of the %s", units.Count(len(f.Events), "ticked event"))
	}
	say("of the event %s", strings.Join(f.Keys, " or "))
	say("of flow %s", f.Flow)
	say("at step %s", f.Step)
	states := map[api.Verb]string{api.Retry: "waiting or dead", api.Skip: "waiting, running or dead"}
	say("that are %s", cmp.Or(string(f.State), states[verb]))
	say("whose last error holds “%s”", f.Error)
	say("that belong to problem %s", f.Problem)
	if verb == api.Replay && !f.HasRun && f.State == "" {
		say("%s", "whether or not it has run before")
	}
	say("from source %s", f.Source)
	say("of type %s", f.Type)
	say("with the key or label “%s”", f.Search)
	for _, name := range slices.Sorted(maps.Keys(f.Labels)) {
		say("with the label %s", name+"="+f.Labels[name])
	}
	for _, value := range f.LabelValues {
		say("with a label that is “%s”", value)
	}
	for _, path := range slices.Sorted(maps.Keys(f.Match)) {
		say("whose body has %s", path+"="+f.Match[path])
	}
	if !f.Since.IsZero() {
		all = append(all, condition{Text: "received since", At: f.Since})
	}
	if !f.Until.IsZero() {
		all = append(all, condition{Text: "received before", At: f.Until})
	}
	if f.Limit > 0 {
		say("at most the newest %s", units.Count(f.Limit, "run"))
	}
	return all
}
