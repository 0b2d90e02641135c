package stats

import (
	"regexp"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/errorkind"
)

const (
	// MaxCauses is how many causes are kept for each source and status. That way a flood
	// of one sort of request pushes out only causes of the same sort.
	MaxCauses = 20
	// keepRejections is how long a cause is remembered after its last request.
	keepRejections = 30 * 24 * time.Hour
)

// A Rejection is the requests that were refused for one kind of cause. Its texts
// are those of the last, and come from strangers.
type Rejection struct {
	At     time.Time `db:"at"`
	Source string    `db:"source"` // Empty if no source has the request's path.
	Status int       `db:"status"`
	Cause  string    `db:"cause"`
	Sender string    `db:"sender"` // An address.
	Count  int64     `db:"count"`
}

// A RejectionClass is a source and the status that it answered with.
type RejectionClass struct {
	Source string
	Status int
}

// Class returns the source and status of r.
func (r Rejection) Class() RejectionClass { return RejectionClass{Source: r.Source, Status: r.Status} }

// sendersText matches the parts of a cause that repeat what the sender wrote.
var sendersText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|method is \S+`)

// Kind returns what r shares with the other rejections of its group.
func (r Rejection) Kind() string {
	if r.Source == "" {
		return r.Cause // It names a path. Paths are kept apart, so that a sender's wrong URL can be seen.
	}
	return errorkind.Of(sendersText.ReplaceAllString(r.Cause, ""))
}

// groupRejections merges rejections of one kind, keeps the latest of each class, and puts the newest first.
func groupRejections(all []Rejection) []Rejection {
	slices.SortStableFunc(all, func(a, b Rejection) int { return b.At.Compare(a.At) })
	groups := []Rejection{}
	places := map[RejectionClass]map[string]int{}
	for _, r := range all {
		if places[r.Class()] == nil {
			places[r.Class()] = map[string]int{}
		}
		placeOf := places[r.Class()]
		kind := r.Kind()
		if i, known := placeOf[kind]; known {
			groups[i].Count += r.Count
		} else if len(placeOf) < MaxCauses {
			placeOf[kind] = len(groups)
			groups = append(groups, r)
		}
	}
	return groups
}

var insertRejections = store.InsertInto[Rejection]("rejections")

// addRejections rewrites the whole table, which has only a few dozen rows.
func (report Report) addRejections(tx store.Tx) error {
	if len(report.Rejections) == 0 {
		return nil
	}
	// Rows from before the clock was put back would crowd out all that follow.
	_, err := tx.Exec(`DELETE FROM rejections WHERE at NOT BETWEEN ? AND ?`,
		tx.Now().Add(-keepRejections).UnixMicro(), tx.Now().Add(time.Hour).UnixMicro())
	if err != nil {
		return err
	}
	known, err := Rejections(store.View{Tx: tx})
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM rejections`); err != nil {
		return err
	}
	insertRejections.Send(tx, groupRejections(append(known, report.Rejections...)), nil)
	return nil
}

// Rejections returns the rejections by cause, the latest first.
func Rejections(v store.View) ([]Rejection, error) {
	all, err := store.Select(v, `SELECT at, source, status, cause, sender, count FROM rejections`, nil,
		func(r *Rejection) []any {
			return []any{store.Time(&r.At), &r.Source, &r.Status, &r.Cause, &r.Sender, &r.Count}
		})
	return groupRejections(all), err
}
