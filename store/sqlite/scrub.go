package sqlite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/sqlitefile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// SQLite leaves deleted rows in its file. The pragma secure_delete misses the copies that are
// made when pages are rearranged, and VACUUM holds the write lock while it writes the file twice.
// So a sweep goes through the pages in short transactions, and zeroes what holds no data.
//
// Between two of those, a write can move an uncleared page to a number that the sweep has
// passed. The sweep therefore follows the write-ahead log, and returns to each page that
// has been written. It is done when one transaction finds no page left.

const (
	// stepTime and stepWrites bound one transaction of a sweep.
	stepTime   = 20 * time.Millisecond
	stepWrites = 512
	// maxLogLength keeps a sweep from filling the disk while a reader prevents checkpoints.
	maxLogLength = 32 << 20
	// maxSweeps bounds how often one call starts again after it has lost track of the log.
	maxSweeps = 3
)

var _ upkeep.Scrubber = (*db)(nil)

// ClearPages implements upkeep.Scrubber.
func (d *db) ClearPages(ctx context.Context) (err error) {
	for range maxSweeps {
		err = d.sweepOnce(ctx)
		if errors.Is(err, sqlitefile.ErrDamaged) {
			return fmt.Errorf("%w; see hookonce verify", err)
		}
		if !errors.Is(err, sqlitefile.ErrMissedWrites) {
			return err
		}
	}
	return fmt.Errorf("%w: %w", store.ErrBusy, err)
}

func (d *db) sweepOnce(ctx context.Context) error {
	s, err := d.startSweep(ctx)
	for err == nil && !s.isDone {
		start := time.Now()
		err = d.Write(ctx, s.step)
		sleep.For(ctx, min(time.Since(start), 2*stepTime)) // Other writes get their turn.
		if err == nil && s.log.Length() > maxLogLength {
			err = d.awaitReaders(ctx, checkpoint)
		}
	}
	return err
}

type sweep struct {
	log       sqlitefile.LogTail
	next      int              // The first page that it has not reached.
	rewritten map[int]struct{} // The earlier pages that have been written since it was there.
	isDone    bool
}

func (d *db) startSweep(ctx context.Context) (*sweep, error) {
	s := &sweep{
		log:       sqlitefile.LogTail{Path: d.turnstile.logPath, SizeLimit: logSizeLimit},
		next:      1,
		rewritten: map[int]struct{}{},
	}
	// An empty log cannot be followed, so the first page is written as it is.
	return s, d.Write(ctx, func(tx store.Tx) error {
		_, err := tx.Exec(`UPDATE sqlite_dbpage SET data = data WHERE pgno = 1`)
		return err
	})
}

func (s *sweep) step(tx store.Tx) error {
	err := s.log.Read(func(page int) {
		if page < s.next {
			s.rewritten[page] = struct{}{}
		}
	})
	if err != nil {
		return err
	}
	pages := &pageTable{tx: tx}
	file, err := sqlitefile.Open(pages)
	if err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < stepTime && pages.writes < stepWrites; {
		page, found := s.takePage(file.PageCount())
		if !found {
			s.isDone = true
			return nil
		}
		if err := file.ClearUnused(page); err != nil {
			return err
		}
	}
	return nil
}

// takePage leaves rewritten pages for last, since the busy ones would be written again meanwhile.
func (s *sweep) takePage(pageCount int) (page int, found bool) {
	if s.next <= pageCount {
		s.next++
		return s.next - 1, true
	}
	for page := range s.rewritten {
		delete(s.rewritten, page)
		return page, true
	}
	return 0, false
}

// A pageTable is [sqlitefile.Pages] by way of SQLite, so a write of a page is as safe as any other.
type pageTable struct {
	tx     store.Tx
	writes int
}

func (p *pageTable) Read(number int) (page []byte, err error) {
	found, err := store.Get(p.tx, `SELECT data FROM sqlite_dbpage WHERE pgno = ?`, []any{number}, &page)
	if err == nil && !found {
		err = fmt.Errorf("%w: it has no page %d", sqlitefile.ErrDamaged, number)
	}
	return page, err
}

func (p *pageTable) Write(number int, page []byte) error {
	p.writes++
	_, err := p.tx.Exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number)
	return err
}
