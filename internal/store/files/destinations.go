package files

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A Destination is a folder or a bucket that files have been saved to. It has all that is
// needed to link to them and remove them, but for a bucket's keys. So a command can do
// that with no configuration, and so can a node whose steps no longer save there.
type Destination struct {
	// Location is an absolute path, or s3://bucket/prefix.
	Location  string `json:"location"`
	Endpoint  string `json:"endpoint,omitempty"`
	Region    string `json:"region,omitempty"`
	PathStyle bool   `json:"path_style,omitempty"`
	// LinkBase is the URL under which Hookonce serves links. Without it, a bucket's are presigned.
	LinkBase string `json:"link_base,omitempty"`
	// Link is how long the links of old files last, whose rows do not say.
	Link time.Duration `json:"link,omitempty"`
	// IsGuessed is set for the folder of an old file that no step's destination holds. Any step
	// could have put that location into its output, so it does not prove that Hookonce saved the file.
	IsGuessed bool `json:"-"`
}

// ID distinguishes d from every other destination, and is fit to be shown.
func (d Destination) ID() string {
	if d.Endpoint == "" {
		return d.Location
	}
	return d.Location + " at " + d.Endpoint
}

// NameOf returns the path of a location below d, and reports whether it is below d.
func (d Destination) NameOf(location string) (name string, isBelow bool) {
	return strings.CutPrefix(location, strings.TrimSuffix(d.Location, "/")+"/")
}

// Destinations holds destinations by their ids.
type Destinations map[string]Destination

// Of returns the destination of f. For an old file, that is the innermost one that it is in.
func (all Destinations) Of(f File) (found Destination, ok bool) {
	if f.Destination != "" {
		found, ok = all[f.Destination]
		return found, ok
	}
	for _, d := range all {
		if _, isBelow := d.NameOf(f.Location); isBelow && len(d.Location) > len(found.Location) {
			found, ok = d, true
		}
	}
	return found, ok
}

// ReadDestinations returns every destination that a step has had.
func ReadDestinations(v store.View) (Destinations, error) {
	list, err := store.Select(v, `SELECT settings FROM destinations WHERE id <> ''`, nil,
		func(d *Destination) []any { return []any{store.JSON(d)} })
	all := Destinations{}
	for _, d := range list {
		all[d.ID()] = d
	}
	return all, err
}

// Settings is what a step that saves files tells the store.
type Settings struct {
	Destination
	// LinkKey, if set, replaces the store's own key for links.
	LinkKey string
}

// WithFormer returns the settings of the present steps, after settings for the destinations that
// only former steps linked to. Those take the present base of links, if there is one.
func (all Destinations) WithFormer(present []Settings) []Settings {
	var base string
	isLinked := map[string]bool{}
	for _, s := range present {
		base = cmp.Or(base, s.LinkBase)
		if s.Link > 0 {
			isLinked[s.ID()] = true
		}
	}
	var former []Settings
	for id, d := range all {
		if base != "" && d.Link > 0 && !isLinked[id] {
			d.LinkBase = base
			former = append(former, Settings{Destination: d})
		}
	}
	return append(former, present...)
}

// missing returns the destination as it should be stored, and reports what the store lacks.
// A step that makes no links leaves the settings of links as they are, for the files of other steps.
func (s Settings) missing(v store.View) (d Destination, lacksDestination, lacksKey bool, err error) {
	var known Destination
	_, err = store.Get(v, `SELECT settings FROM destinations WHERE id = ?`, []any{s.ID()}, store.JSON(&known))
	if err != nil {
		return d, false, false, err
	}
	d = s.Destination
	if d.Link == 0 {
		d.LinkBase = known.LinkBase
	}
	d.Link = max(d.Link, known.Link)
	if s.LinkBase == "" {
		return d, d != known, false, nil
	}
	key, err := v.Setting(linkKeySetting)
	return d, d != known, key == "" || s.LinkKey != "" && s.LinkKey != key, err
}

// IsStored reports whether [Settings.Put] would change nothing.
func (s Settings) IsStored(v store.View) (bool, error) {
	_, lacksDestination, lacksKey, err := s.missing(v)
	return !lacksDestination && !lacksKey, err
}

// Put records the settings.
func (s Settings) Put(t *store.Txn) error {
	d, lacksDestination, lacksKey, err := s.missing(t.View)
	if err == nil && lacksKey {
		err = PutLinkKey(t, s.LinkKey)
	}
	if err != nil || !lacksDestination {
		return err
	}
	settings, err := json.Marshal(d)
	if err != nil {
		return err
	}
	_, err = t.Exec(`INSERT INTO destinations (id, settings) VALUES (?, ?)
		ON CONFLICT (id) DO UPDATE SET settings = excluded.settings`, d.ID(), string(settings))
	return err
}

// A share is what one file adds to the totals of a destination. The totals are kept up
// as rows change, so that reading them costs nothing with a million files.
type share struct {
	destination            string
	files, bytes, removing int64
}

func (f File) share() share {
	s := share{destination: f.Destination}
	if !f.SavedAt.IsZero() && f.State != Removed {
		s.files = 1
		s.bytes = f.Size
	}
	if f.State == Removing {
		s.removing = 1
	}
	return s
}

// moveShare takes one share out of the totals, and puts another in.
func moveShare(t *store.Txn, before, after share) error {
	if before.destination != after.destination {
		if err := moveShare(t, before, share{destination: before.destination}); err != nil {
			return err
		}
		before = share{destination: after.destination}
	}
	if before == after {
		return nil
	}
	_, err := t.Exec(`INSERT INTO destinations (id, files, bytes, removing) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET files = destinations.files + excluded.files,
			bytes = destinations.bytes + excluded.bytes, removing = destinations.removing + excluded.removing`,
		after.destination, after.files-before.files, after.bytes-before.bytes, after.removing-before.removing)
	return err
}

// A Total is what one destination holds.
type Total struct {
	// Destination is "" for the old files whose destination is not known.
	Destination  string
	Files, Bytes int64
	// Removing counts the files whose removal is pending, and Problem says why one of them is.
	Removing int64
	Problem  string
}

// Totals returns the destinations that hold any files, in order.
func Totals(v store.View) ([]Total, error) {
	totals, err := store.Select(v, `SELECT id, files, bytes, removing FROM destinations
		WHERE files > 0 OR removing > 0 ORDER BY id`, nil,
		func(t *Total) []any { return []any{&t.Destination, &t.Files, &t.Bytes, &t.Removing} })
	for i, total := range totals {
		if err != nil || total.Removing == 0 {
			continue
		}
		// A file that has failed waits, so it is due later than those that have not been tried.
		var latest *File
		latest, err = first(selectFiles(v, `state = 'removing' AND destination = ? ORDER BY due_at DESC LIMIT 1`,
			total.Destination))
		if latest != nil {
			totals[i].Problem = latest.Problem
		}
	}
	return totals, err
}
