package sqlite_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
)

// Two writers take turns, restart and roll back, over enough keys that most move
// from memory to the index. A map says what each answer must be.
func TestLaggingIndexNeverLosesOrInventsAKey(t *testing.T) {
	path, random := newPath(t), rand.New(rand.NewPCG(1, 2))
	writers := []*store.Store{open(t, path), open(t, path)}
	model := map[store.Name]int64{}
	errRollBack := errors.New("roll back")

	for round := range 32 {
		rows := make([]store.EventRow, 1+random.IntN(4000))
		for i := range rows {
			rows[i].Name = store.Name{Source: fmt.Sprint("source", random.IntN(2)), Key: fmt.Sprint("job_", random.IntN(60_000))}
		}
		turn, rollBack := random.IntN(2), round%8 == 6
		if round%8 == 3 {
			check(t, writers[turn].Close())
			writers[turn] = open(t, path)
		}
		var added []store.Added
		err := store.DriverOf(writers[turn]).Write(t.Context(), func(tx store.Tx) (err error) {
			if added, err = tx.AddEvents(rows); err == nil && rollBack {
				return errRollBack
			}
			return err
		})
		if errors.Is(err, errRollBack) {
			continue
		}
		check(t, err)
		for i, row := range rows {
			if id, known := model[row.Name]; known == added[i].New || known && id != added[i].ID {
				t.Fatalf("round %d: %v gave %+v, and the model has id %d", round, row.Name, added[i], id)
			}
			model[row.Name] = added[i].ID
		}
	}

	keys := make([]string, 60_000)
	for i := range keys {
		keys[i] = fmt.Sprint("job_", i)
	}
	check(t, store.DriverOf(writers[0]).Read(t.Context(), func(tx store.Tx) error {
		refs, err := tx.Find(keys...)
		check(t, err)
		var events, indexed, lowestMark int
		_, err = store.Get(tx, `SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM key_index), min(mark) FROM key_shards`,
			nil, &events, &indexed, &lowestMark)
		if len(refs) != len(model) || events != len(model) {
			t.Errorf("a reader finds %d of %d events, and the model has %d", len(refs), events, len(model))
		}
		if indexed == events || lowestMark == 0 {
			t.Errorf("%d of %d keys are indexed, and the lowest mark is %d: the test misses its point", indexed, events, lowestMark)
		}
		return err
	}))
}

// The first four bytes of the SHA-256 of these two keys are the same.
func TestKeysWithOneHashStayApart(t *testing.T) {
	const one, other = "job_1230", "job_103711"
	s := open(t, newPath(t))
	accept(t, s, one)
	filler := make([]intake.NewEvent, 40_000) // It pushes the first into the index.
	for i := range filler {
		filler[i].Event = store.Event{Source: "filler", Key: fmt.Sprint(i), Origin: store.Import}
	}
	_, err := intake.Accept(t.Context(), s, filler...)
	check(t, err)
	for _, want := range []store.Outcome{store.Accepted, store.Duplicate} {
		got, err := intake.Accept(t.Context(), s, intake.NewEvent{Event: store.Event{Source: "sume", Key: other, Origin: store.Import}})
		if check(t, err); got[0] != want {
			t.Errorf("got %s, want %s", got[0], want)
		}
	}
}

func TestIndexIsRebuiltWhileKeysArrive(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	server := open(t, path)
	keys := 0
	add := func(n int) {
		rows := make([]store.EventRow, n)
		for i := range rows {
			rows[i].Name = store.Name{Source: "sume", Key: fmt.Sprint("job_", keys+i)}
		}
		keys += n
		check(t, store.DriverOf(server).Write(t.Context(), func(tx store.Tx) error {
			_, err := tx.AddEvents(rows)
			return err
		}))
	}
	add(30_000)
	check(t, store.DriverOf(server).Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`DELETE FROM key_index WHERE event_id % 2 = 0; CREATE TABLE key_index_new_left (a)`)
		return err
	}))

	rebuilt := make(chan error, 1)
	command := store.DriverOf(open(t, path))
	go func() { rebuilt <- command.RebuildKeyIndex(t.Context()) }()
	commits := 0
	for ; len(rebuilt) == 0; commits++ {
		add(100)
	}
	check(t, <-rebuilt)
	if commits < 4 {
		t.Errorf("only %d commits got a turn meanwhile", commits)
	}

	before := keys
	keys = 0
	add(before)
	var events, tables int
	check(t, command.Read(t.Context(), func(tx store.Tx) error {
		_, err := store.Get(tx, `SELECT count(*), (SELECT count(*) FROM sqlite_schema WHERE name GLOB 'key_index*') FROM events`,
			nil, &events, &tables)
		return err
	}))
	if events != before || tables != 1 {
		t.Errorf("%d keys, each offered twice, have %d events; there are %d indexes", before, events, tables)
	}
}
