package progress

import (
	"regexp"
	"slices"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// Read returns the progress of expectations by their random ids, and leaves out those that do not exist.
// It takes a few round trips, however many they are. Own has the sources and flows of the caller's
// inbox, which it may not have announced.
func Read(v store.View, own nodes.Node, uids ...string) (map[string]Progress, error) {
	all, err := readJobs(v, uids)
	if err != nil {
		return nil, err
	}
	ended := slices.DeleteFunc(slices.Clone(all), func(f *facts) bool { return len(f.jobs) == 0 })
	if len(ended) > 0 {
		if err := readSources(v, own, ended); err != nil {
			return nil, err
		}
		if err := readWork(v, ended); err != nil {
			return nil, err
		}
	}
	found := make(map[string]Progress, len(all))
	for _, f := range all {
		found[f.uid] = f.progress()
	}
	return found, nil
}

type tryRow struct {
	UID string `db:"uid"`
	Try int    `db:"try"`
}

var findBoundJobs = store.NewLookup[tryRow](`SELECT e.id, e.key, e.type
	FROM bindings b JOIN events e ON e.id = b.event_id
	WHERE b.uid = :uid AND b.try = :try AND b.ended_at IS NOT NULL ORDER BY b.ended_at, b.event_id`)

// readJobs reads expectations, each with the event that has met it and those that were bound to the same try later.
func readJobs(v store.View, uids []string) ([]*facts, error) {
	var all, met []*facts
	var tries []tryRow
	v.SendIn(`SELECT x.uid, x.source, x.state, x.try, x.flow, x.event_id, coalesce(e.key, ''), coalesce(e.type, '')
		FROM expectations x LEFT JOIN events e ON e.id = x.event_id WHERE x.uid`, uids, func(row store.Row) error {
		f := new(facts)
		var first job
		err := row.Scan(&f.uid, store.SourceInto(&f.sourceName), &f.state, &f.try, &f.flow,
			&first.event, &first.key, &first.kind)
		all = append(all, f)
		if first.event != 0 {
			f.jobs = []job{first}
			met = append(met, f)
			tries = append(tries, tryRow{UID: f.uid, Try: f.try})
		}
		return err
	})
	if err := v.Flush(); err != nil {
		return nil, err
	}
	findBoundJobs.Send(v, tries, func(i int, row store.Row) error {
		var j job
		err := row.Scan(&j.event, &j.key, &j.kind)
		if j != met[i].jobs[0] {
			met[i].jobs = append(met[i].jobs, j)
		}
		return err
	})
	return all, v.Flush()
}

func readSources(v store.View, own nodes.Node, all []*facts) error {
	published, err := nodes.ReadPublished(v)
	sources := published.Expectable(own.Expectable)
	flows := append(published.Flows(), own.Flows...)
	for _, f := range all {
		f.source = sources[f.sourceName]
		f.sourceHasFlows = slices.ContainsFunc(flows, func(flow routing.Flow) bool { return flow.HasSource(f.sourceName) })
	}
	return err
}

var (
	findRuns = store.NewLookup[store.EventID](`SELECT r.flow, r.step, r.state, coalesce(CASE WHEN r.state = 'dead' THEN
			(SELECT a.error FROM attempts a WHERE a.event_id = r.event_id AND a.flow = r.flow ORDER BY a.token DESC LIMIT 1)
		END, '') FROM runs r WHERE r.event_id = :event_id ORDER BY r.flow`)
	countSavedFiles = store.NewLookup[store.EventID](
		`SELECT count(*) FROM files WHERE event_id = :event_id AND state = 'saved'`)
	// A large body is left unread, since this may be asked many times a second.
	findSmallBodies = store.NewLookup[store.EventID](
		`SELECT body FROM bodies WHERE event_id = :event_id AND octet_length(body) <= 65536`)
)

// isCode matches what can be shown to a stranger as an error's code. Free text may quote a customer's input.
var isCode = regexp.MustCompile(`^[\w.-]{1,64}$`)

// readWork reads what has become of the job that decides each expectation.
func readWork(v store.View, all []*facts) error {
	var events, failedEvents []store.EventID
	var failed []*facts
	for _, f := range all {
		job, hasFailed := f.decidingJob()
		events = append(events, store.EventID{Event: job.event})
		if hasFailed && f.source.ErrorCode != "" {
			failed = append(failed, f)
			failedEvents = append(failedEvents, store.EventID{Event: job.event})
		}
	}
	history, err := v.History()
	if err != nil {
		return err
	}
	findRuns.Send(v, events, func(i int, row store.Row) error {
		var r run
		err := row.Scan(&r.flow, &r.step, &r.state, &r.err)
		r.step = history.Steps(r.flow).Present(r.step)
		all[i].runs = append(all[i].runs, r)
		return err
	})
	countSavedFiles.Send(v, events, func(i int, row store.Row) error { return row.Scan(&all[i].savedFiles) })
	findSmallBodies.Send(v, failedEvents, func(i int, row store.Row) error {
		var body []byte
		err := row.Scan(&body)
		if code := event.ParseJSON(body).ID(failed[i].source.ErrorCode); isCode.MatchString(code) {
			failed[i].errorCode = code
		}
		return err
	})
	return v.Flush()
}
