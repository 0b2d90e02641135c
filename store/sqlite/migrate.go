package sqlite

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

//go:embed migrations
var migrations embed.FS

const (
	applicationID = 0x486b3178 // "Hk1x", in the file's header.

	// maxChecked is the largest file that is read through for damage before use.
	// A larger one would hold up the start, so only its header and schema are.
	maxChecked = 16 << 20
)

var errNotSQLite = errors.New("it is not an SQLite database")

// inspect learns a file's format through a connection that cannot change it.
func inspect(ctx context.Context, path string) (format int, pending bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, false, err
	}
	if info.IsDir() {
		return 0, false, errors.New("it is a folder; name a file in it")
	}
	if info.Size() == 1 { // SQLite would take it for an empty one.
		return 0, false, errNotSQLite
	}
	if err := checkStaleLog(ctx, path); err != nil {
		return 0, false, err
	}
	p, err := newPool(path, 1, "mode=ro")
	if err != nil {
		return 0, false, err
	}
	err = p.transact(ctx, beginRead, func(tx store.Tx) error {
		var scripts []string
		format, scripts, err = readFormat(tx)
		pending = len(scripts) > 0
		if err != nil || info.Size() > maxChecked {
			return err
		}
		var verdict string
		if _, err := store.Get(tx, "PRAGMA quick_check(1)", nil, &verdict); err != nil || verdict == "ok" {
			return err
		}
		return fmt.Errorf("it is damaged (%q); restore a backup", verdict)
	})
	switch code(err) {
	case sqlite3.SQLITE_NOTADB:
		err = errNotSQLite
	case sqlite3.SQLITE_CORRUPT:
		err = fmt.Errorf("it is damaged (%w); restore a backup", err)
	}
	return format, pending, errors.Join(err, p.close())
}

// readFormat returns the store's format and the migrations that it lacks.
func readFormat(tx store.Tx) (format int, pending []string, err error) {
	var id, objects int
	_, err = store.Get(tx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`, nil, &id, &format, &objects)
	if err != nil {
		return 0, nil, err
	}
	if id != applicationID && (id != 0 || format != 0 || objects != 0) {
		return 0, nil, errors.New("it is another program's database, not a Hookonce store")
	}
	pending, err = store.Pending(migrations, format)
	return format, pending, err
}

func migrate(ctx context.Context, d *db) error {
	apply := func(tx store.Tx) error {
		format, pending, err := readFormat(tx) // Again, now that this process has the lock.
		if err != nil {
			return err
		}
		if err := nodes.CheckMayMigrate(tx, format); err != nil {
			return err
		}
		stamp := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format+len(pending))
		for _, script := range append(pending, stamp) {
			if _, err := tx.Exec(script); err != nil {
				return err
			}
		}
		return nil
	}
	// When two processes switch a new file to WAL at once, SQLite fails one
	// without waiting.
	deadline := time.Now().Add(busyTimeout)
	for {
		err := d.Write(ctx, apply)
		if code(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
