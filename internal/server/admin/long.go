package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/backup"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/wire"
)

// This file has the answers that take long to make or to send.

// serveLines answers with a line each time that an operation makes progress, and a last one with its result.
func (s *apiServer) serveLines(ctx context.Context, w http.ResponseWriter, route Route, request any) {
	w.Header().Set("Content-Type", wire.Lines)
	w.Header().Set("X-Accel-Buffering", "no") // nginx would otherwise hold the lines back.
	send := func(line wire.Line[any, api.Error]) {
		connection := http.NewResponseController(w)
		_ = connection.SetWriteDeadline(time.Now().Add(answerWithin))
		encodeJSON(w, line)
		_ = connection.Flush()
		_ = connection.SetWriteDeadline(time.Time{})
	}
	progress := func(soFar any) { send(wire.Line[any, api.Error]{Answer: soFar}) }
	answer, err := s.call(ctx, route, withProgress(request, progress))
	last := wire.Line[any, api.Error]{Answer: answer, Done: true}
	if err != nil {
		last.Error = &api.Error{Message: err.Error(), Code: api.CodeOf(err)}
		if reflect.ValueOf(answer).IsZero() {
			last.Answer = nil // Nothing was done.
		}
	}
	send(last)
}

// withProgress returns a request that reports its progress, if it is of a kind that can.
func withProgress(request any, progress func(soFar any)) any {
	switch r := request.(type) {
	case api.VerifyRequest:
		r.Progress = func(events int) { progress(api.Verdict{Events: events, Flaws: []api.Flaw{}}) }
		return r
	case api.ReconcileRequest:
		r.Progress = func(soFar api.ReconcileReport) { progress(soFar) }
		return r
	}
	return request
}

// A Download is an answer that is a file.
type Download struct {
	content io.ReadSeekCloser
	flaw    string // That of a backup, if it has one.
}

func (d Download) serve(w http.ResponseWriter, r *http.Request) {
	defer d.content.Close()
	w.Header().Set("Content-Type", wire.Bytes)
	w.Header().Set("Content-Disposition", "attachment")
	if d.flaw != "" {
		w.Header().Set(backup.FlawHeader, safetext.Line(d.flaw))
	}
	http.ServeContent(w, r, "", time.Time{}, d.content)
}

//nolint:revive // Its parameters are those of a method expression.
func downloadFile(o api.Operations, ctx context.Context, r api.FileRequest) (Download, error) {
	content, err := o.OpenFile(ctx, r)
	return Download{content: content}, err
}

// downloadBackup writes a backup to a temporary file, which has no name by the time that it is sent.
//
//nolint:revive // Its parameters are those of a method expression.
func downloadBackup(o api.Operations, ctx context.Context, r api.BackupRequest) (d Download, err error) {
	folder, err := os.MkdirTemp("", "hookonce-backup-")
	if err != nil {
		return d, fmt.Errorf("the server needs a temporary folder for the backup; set its TMPDIR: %w", err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	r.File = filepath.Join(folder, "hookonce.db")
	err = o.Backup(ctx, r)
	if flawed, ok := errors.AsType[*backup.FlawError](err); ok {
		d.flaw = flawed.Flaw
	} else if err != nil {
		return d, err
	}
	d.content, err = os.Open(r.File)
	return d, err
}
