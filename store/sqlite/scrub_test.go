package sqlite

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/testbed"
)

const erasedText = "<erased>"

// A scrubbed is a database with a table and an index of random rows, from which some have been deleted.
type scrubbed struct {
	*db
	t      *testing.T
	other  *sql.DB // Stands for another process.
	random *rand.Rand
}

func newScrubbed(t *testing.T, seed uint64, rows int) *scrubbed {
	s := &scrubbed{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	path := filepath.Join(t.TempDir(), "hookonce.db")
	s.must(create(path))
	other, err := newPool(path, 0, "mode=rw&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)")
	s.must(err)
	s.other = other.db
	s.db, err = newDB(path)
	s.must(err)
	t.Cleanup(func() { s.must(errors.Join(s.Close(), other.close())) })

	s.exec(`CREATE TABLE rows (id INTEGER PRIMARY KEY, name TEXT, body TEXT); CREATE INDEX by_name ON rows (name)`)
	s.insert(rows, "kept....", erasedText)
	s.exec(`DELETE FROM rows WHERE instr(name, ?)`, erasedText)
	s.insert(rows/20, "kept....") // Some take over the freed pages.
	if s.countErased() == 0 {
		t.Fatal("the deleted rows have left nothing to clear")
	}
	return s
}

func (s *scrubbed) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scrubbed) exec(query string, args ...any) {
	s.t.Helper()
	_, err := s.other.Exec(query, args...)
	s.must(err)
}

// insert adds rows in random places, each filled with one of the texts. A few need overflow pages.
func (s *scrubbed) insert(rows int, texts ...string) {
	repeats := func() int { return 2 + s.random.IntN([]int{10, 10, 10, 10, 40, 40, 200, 1500}[s.random.IntN(8)]) }
	tx, err := s.other.Begin()
	s.must(err)
	for range rows {
		text := texts[s.random.IntN(len(texts))]
		name := fmt.Sprint(s.random.Uint32(), strings.Repeat(text, repeats()))
		_, err := tx.Exec(`INSERT INTO rows VALUES (?, ?, ?)`, s.random.Int64(), name, strings.Repeat(text, repeats()))
		s.must(err)
	}
	s.must(tx.Commit())
}

func (s *scrubbed) countErased() (count int) {
	// Closing the file here drops this process's locks on it, which no other process looks at.
	for _, name := range []string{s.path, s.path + "-wal"} {
		content, err := os.ReadFile(name)
		s.must(err)
		count += bytes.Count(content, []byte(erasedText))
	}
	return count
}

// digest checks the database, and sums up all that it holds.
func (s *scrubbed) digest() [sha256.Size]byte {
	var verdict, content string
	s.must(s.other.QueryRow(`SELECT (SELECT integrity_check FROM pragma_integrity_check),
		group_concat(id || name || body) FROM rows`).Scan(&verdict, &content))
	if verdict != "ok" {
		s.t.Fatal(verdict)
	}
	return sha256.Sum256([]byte(content))
}

func (s *scrubbed) wantNothingLeft() {
	s.t.Helper()
	s.must(s.EmptyLog(s.t.Context()))
	if left := s.countErased(); left > 0 {
		s.t.Errorf("%d pieces of the deleted rows are left", left)
	}
}

func TestClearingRemovesDeletedBytesAndChangesNoRow(t *testing.T) {
	t.Parallel()
	s := newScrubbed(t, 1, 2000)
	before := s.digest()
	s.must(s.ClearPages(t.Context()))
	s.wantNothingLeft()
	if s.digest() != before {
		t.Error("the rows have changed")
	}
}

func TestSweepFindsPagesThatMoveBehindIt(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		s := newScrubbed(t, seed, 1500)
		sweep, err := s.startSweep(t.Context())
		s.must(err)
		for steps := 0; !sweep.isDone; steps++ {
			s.must(s.Write(t.Context(), sweep.step))
			if steps < 8 && !sweep.isDone {
				s.insert(100, "kept....")
				s.exec(`DELETE FROM rows WHERE id % 20 = ?`, steps)
			}
		}
		s.wantNothingLeft()
		s.digest()
	}
}

func TestLongReaderDelaysClearingAndKeepsTheLogShort(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for a reader to go")
	t.Parallel()
	s := newScrubbed(t, 1, 100)
	s.exec(`INSERT INTO rows (body) VALUES (printf('%.*c', ?, 'x')); DELETE FROM rows WHERE name IS NULL`, 3*maxLogLength/2)
	s.must(s.EmptyLog(t.Context()))
	s.must(s.Read(t.Context(), func(tx store.Tx) error {
		if _, err := store.Get(tx, `SELECT count(*) FROM rows`, nil, new(int)); err != nil {
			return err
		}
		if err := s.ClearPages(t.Context()); !errors.Is(err, errLongReader) {
			t.Errorf("beside a reader, got %v", err)
		}
		info, err := os.Stat(s.path + "-wal")
		if err == nil && info.Size() > maxLogLength*5/4 {
			t.Errorf("the log has grown to %d bytes", info.Size())
		}
		return err
	}))
	s.must(s.ClearPages(t.Context()))
	s.wantNothingLeft()
}

func TestDamagedPageIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	s := newScrubbed(t, 1, 10)
	// The header now says that the cells of the table's first page start at its very end.
	var page []byte
	s.must(s.other.QueryRow(`SELECT data FROM sqlite_dbpage WHERE pgno = 2`).Scan(&page))
	page[5], page[6] = 0x10, 0
	s.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = 2`, page)
	err := s.ClearPages(t.Context())
	var after []byte
	s.must(s.other.QueryRow(`SELECT data FROM sqlite_dbpage WHERE pgno = 2`).Scan(&after))
	if err == nil || !strings.Contains(err.Error(), "damaged at page 2") || !bytes.Equal(page, after) {
		t.Errorf("got %v, and the page is unchanged: %v", err, bytes.Equal(page, after))
	}
}
