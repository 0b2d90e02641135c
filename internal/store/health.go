package store

import (
	"context"
	"errors"
	"time"
)

// faultLasts is how long a failure to store events is reported, if no event is stored after it.
const faultLasts = 5 * time.Second

type fault struct {
	err error
	at  time.Time
}

// NoteAccept records whether events have just been stored. An error that concerns only one key is ignored.
func (s *Store) NoteAccept(err error) {
	if IsStoreFault(err) {
		s.acceptFault.Store(&fault{err: err, at: time.Now()})
	} else if err == nil && s.acceptFault.Load() != nil {
		s.acceptFault.Store(nil)
	}
}

// AcceptFault returns the error with which this process has just failed to store events, or nil.
func (s *Store) AcceptFault() error {
	if f := s.acceptFault.Load(); f != nil && time.Since(f.at) < faultLasts {
		return f.err
	}
	return nil
}

// Ready returns nil if a delivery that came now would be stored. It commits a write and
// touches the tables that a delivery does, so that it sees trouble before a sender does.
func (s *Store) Ready(ctx context.Context) error {
	if err := s.AcceptFault(); err != nil {
		return err
	}
	return s.Write(ctx, func(t *Txn) error {
		problem, err := t.WriteProblem()
		if err != nil {
			return err
		}
		if problem != "" {
			return errors.New(problem)
		}
		for _, table := range []string{"events", "bodies", "labels", "runs"} {
			insertNothing := `INSERT INTO ` + table + ` SELECT * FROM ` + table + ` WHERE 1 = 0`
			if _, err := t.Exec(insertNothing); err != nil {
				return err
			}
		}
		return t.SetSetting("last_probe", t.Now().UTC().Format(time.RFC3339Nano))
	})
}
