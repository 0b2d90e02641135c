package saved

import (
	"context"
	"errors"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A rowWrite is one step in the saving of a file, and its result.
type rowWrite struct {
	apply func(*store.Txn) (files.File, error)

	row     files.File
	refusal error
}

// refusals concern one file, and are returned before its row is changed. So they do not fail a shared commit.
var refusals = []error{
	files.ErrLeaseLost, files.ErrNameTaken, files.ErrBeingRemoved,
	files.ErrWithdrawn, files.ErrPathChanged, files.ErrTooMany,
}

var writingRows = store.Operation[rowWrite]{Kind: store.Files, Apply: func(t *store.Txn, all []*rowWrite) error {
	for _, w := range all {
		row, err := w.apply(t)
		if err != nil && !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
			return err
		}
		w.row, w.refusal = row, err
	}
	return nil
}}

// writeRow commits one step in the saving of a file. On SQLite it shares its commit with other writes.
// PostgreSQL shares syncs by itself, and one writer would make files wait for each other's round trips.
func (fs *Files) writeRow(ctx context.Context, apply func(*store.Txn) (files.File, error)) (files.File, error) {
	if !store.DriverOf(fs.store).OneWriter() {
		return write(ctx, fs.store, apply)
	}
	w := &rowWrite{apply: apply}
	if err := writingRows.Submit(ctx, fs.store, w); err != nil {
		return files.File{}, err
	}
	return w.row, w.refusal
}
