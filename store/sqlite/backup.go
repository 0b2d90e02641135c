package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hookonce/hookonce/internal/backup"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// Backup writes a consistent copy of the store at path to a new file, while the
// store is in use. It changes nothing in the store, not even its format, so it can
// be taken with a new version before an upgrade.
//
// The copy opens paused, as work that waits in it may since have been done. If its
// index of keys is flawed, the copy is kept and the error says so.
func Backup(ctx context.Context, path, to string) error {
	path, _, err := examine(ctx, path, false)
	if err != nil {
		return err
	}
	return writeBackup(ctx, to, func(file string) error { return copyFile(ctx, path, file) })
}

func init() {
	upkeep.WriteBackup = func(ctx context.Context, s *store.Store, to string) error {
		if d, ok := store.DriverOf(s).(*db); ok {
			return Backup(ctx, d.path, to)
		}
		return writeBackup(ctx, to, func(file string) error { return export(ctx, s, file) })
	}
}

// writeBackup has fill write a store to an empty file, and makes that the backup at to.
func writeBackup(ctx context.Context, to string, fill func(file string) error) error {
	return backup.Write(to, func(file *os.File) (flaw string, err error) {
		began := time.Now()
		if err := fill(file.Name()); err != nil {
			return "", err
		}
		if err := markAsBackup(ctx, file.Name(), began); err != nil {
			return "", err
		}
		if err := checkKeys(ctx, file.Name()); err != nil {
			flaw = err.Error()
		}
		return flaw, nil
	})
}

const backupReason = "this store is a backup, so work that waits in it may already have been done; " +
	"skip that, then resume --all"

func copyFile(ctx context.Context, path, to string) error {
	err := withFile(path, "mode=ro", func(live *sql.DB) error {
		_, err := live.ExecContext(ctx, `VACUUM INTO ?`, to)
		return err
	})
	if code(err) == sqlite3.SQLITE_CORRUPT {
		return fmt.Errorf("the store is damaged (%w); hookonce verify says where", err)
	}
	return err
}

func markAsBackup(ctx context.Context, file string, now time.Time) error {
	return withFile(file, "mode=rw&_pragma=secure_delete(1)", func(backup *sql.DB) error {
		// Its nodes are not running on it, but their flows stay published. Whoever
		// holds a backup must not be able to log in to the live console.
		_, err := backup.ExecContext(ctx, `INSERT OR REPLACE INTO pauses (flow, step, since, reason) VALUES ('', '', ?, ?);
			UPDATE nodes SET about = json_set(about, '$.stopped', json('true'));
			DELETE FROM settings WHERE name GLOB 'admin_*'`, now.UnixMicro(), backupReason)
		return err
	})
}

// checkKeys returns the first flaw in a file's index of keys, as an error. It only reads.
func checkKeys(ctx context.Context, path string) error {
	d, err := newDB(path)
	if err != nil {
		return err
	}
	s := store.New(d)
	defer s.Close()
	for page, err := range upkeep.CheckKeys(ctx, s) {
		if err != nil {
			return fmt.Errorf("its keys could not be checked: %w", err)
		}
		if len(page.Flaws) > 0 {
			return errors.New(page.Flaws[0].String())
		}
	}
	return nil
}

// checkStaleLog refuses a backup that was put beside the log of the store that it
// replaced. SQLite would apply that log to it, and ruin it.
func checkStaleLog(ctx context.Context, path string) error {
	if log, err := os.Stat(path + "-wal"); err != nil || log.Size() == 0 {
		return nil //nolint:nilerr // No log, no stale log.
	}
	// A backup's header says that it has no log; a store's, that it has one. An
	// immutable connection reads the file alone. Damage is for inspect to report.
	var hasLog bool
	err := withFile(path, "mode=ro&immutable=1", func(file *sql.DB) error {
		header := file.QueryRowContext(ctx, `SELECT substr(data, 19, 1) = x'02' FROM sqlite_dbpage WHERE pgno = 1`)
		return header.Scan(&hasLog)
	})
	if err == nil && !hasLog {
		return fmt.Errorf("the log beside it belongs to the store that it replaced; move %s-wal and %[1]s-shm away",
			filepath.Base(path))
	}
	return nil
}

func withFile(path, options string, fn func(*sql.DB) error) error {
	p, err := newPool(path, 0, options)
	if err != nil {
		return err
	}
	return errors.Join(fn(p.db), p.close())
}
