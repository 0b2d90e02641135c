package events

import (
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
)

// An event's labels are stored twice: as JSON in its row, and as rows of the table labels, which is their index.

type eventLabelsRow struct {
	Event  int64  `db:"event_id"`
	Labels string `db:"labels"`
}

type labelRow struct {
	Value string `db:"value"`
	Name  string `db:"name"`
	Event int64  `db:"event_id"`
}

// A changedLabelRow gives a label in the index another value.
type changedLabelRow struct {
	labelRow
	Old string `db:"old"`
}

var (
	lockEventLabels = store.NewLookup[store.EventID](`SELECT labels FROM events WHERE id = :event_id FOR UPDATE`)
	setEventLabels  = store.UpdateIn[eventLabelsRow]("events", `labels = :labels`, `id = :event_id`)

	insertLabels = store.InsertInto[labelRow]("labels")
	changeLabels = store.UpdateIn[changedLabelRow]("labels", `value = :value`,
		`value = :old AND event_id = :event_id AND name = :name`)
	deleteLabels = store.DeleteFrom[labelRow]("labels", `value = :value AND event_id = :event_id AND name = :name`)
)

func labelRows(event int64, labels map[string]string) []labelRow {
	var rows []labelRow
	for name, value := range labels {
		rows = append(rows, labelRow{Value: value, Name: name, Event: event})
	}
	return rows
}

// mergeLabels returns the labels of both. Where they have the same name, that of more wins.
func mergeLabels(own, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, own)
	maps.Copy(all, more)
	return all
}

// lockLabels locks events, and returns their labels by id.
func lockLabels(t *store.Txn, ids []int64) (map[int64]map[string]string, error) {
	byEvent := map[int64]map[string]string{}
	lockEventLabels.Send(t, store.EventIDs(ids), func(i int, row store.Row) error {
		var labels map[string]string
		err := row.Scan(store.JSON(&labels))
		byEvent[ids[i]] = labels
		return err
	})
	return byEvent, t.Flush()
}

// AddLabels gives events, by id, more labels. They replace any that have the same names.
func AddLabels(t *store.Txn, more map[int64]map[string]string) error {
	if len(more) == 0 {
		return nil
	}
	existing, err := lockLabels(t, slices.Sorted(maps.Keys(more)))
	if err != nil {
		return err
	}
	var merged []eventLabelsRow
	var added []labelRow
	var changed []changedLabelRow
	for id, own := range existing {
		merged = append(merged, eventLabelsRow{Event: id, Labels: store.EncodeMap(mergeLabels(own, more[id]))})
		for _, label := range labelRows(id, more[id]) {
			if old, had := own[label.Name]; !had {
				added = append(added, label)
			} else if old != label.Value {
				changed = append(changed, changedLabelRow{labelRow: label, Old: old})
			}
		}
	}
	setEventLabels.Send(t, merged, nil)
	changeLabels.Send(t, changed, nil)
	insertLabels.Send(t, added, nil)
	return nil
}

// removeLabels takes the labels of events out of the index.
func removeLabels(t *store.Txn, ids []int64) error {
	existing, err := lockLabels(t, ids)
	var rows []labelRow
	for id, labels := range existing {
		rows = append(rows, labelRows(id, labels)...)
	}
	deleteLabels.Send(t, rows, nil)
	return err
}
