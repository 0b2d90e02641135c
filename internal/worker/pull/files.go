package pull

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// LeaseHeader holds the lease of a request whose body is a file.
const LeaseHeader = "Hookonce-Lease"

// ErrSavesNoFiles is returned by [Config.SaveFile] for a step that has nowhere to save.
var ErrSavesNoFiles = errors.New("this step saves no files; add save to its pull")

// errNotSaved is all that a worker is told of trouble with the disk, the bucket or the store.
var errNotSaved = errors.New("the file could not be saved; send it again")

// saveFile streams the request's body to the step's destination.
func (rs *routes) saveFile(c *call) error {
	lease := c.request.Header.Get(LeaseHeader)
	if lease == "" {
		return badRequest(errors.New(`send the task's "lease" in the header ` + LeaseHeader))
	}
	id, err := parseLease(c.queue, lease)
	if err != nil {
		return err
	}
	task, err := c.dispatcher.loadTask(c.request.Context(), id)
	if err != nil {
		return err
	}

	// A file takes as long as it takes. The saver cuts off one that stands still.
	body := &upload{Reader: c.request.Body, ResponseController: http.NewResponseController(c.ResponseWriter)}
	_ = body.SetWriteDeadline(time.Time{})
	_ = body.SetReadDeadline(time.Time{})
	err = rs.SaveFile(c.request.Context(), task.Task, c.request.PathValue("name"), body, c.request.ContentLength)
	// Before it answers, the server reads what is left of a short body.
	_ = body.SetReadDeadline(time.Now().Add(time.Second))
	_ = body.SetWriteDeadline(time.Now().Add(deliverWithin))

	err = rs.Secrets.HideInError(err)
	switch hint := retry.HintOf(err); {
	case err == nil, errors.Is(err, store.ErrLeaseLost):
		return c.confirm(err)
	case body.broke:
		return statusError{error: err, status: http.StatusRequestTimeout}
	case errors.Is(err, saved.ErrTooLarge), errors.Is(err, files.ErrTooMany):
		return tooLarge(err)
	case hint.Permanent, errors.Is(err, ErrSavesNoFiles):
		return badRequest(err)
	case hint.Blame == retry.Run:
		return statusError{error: err, status: http.StatusUnprocessableEntity}
	}
	rs.failures.Print(rs.Log, slog.LevelError, "could not save a worker's file, which it will send again",
		"step", c.queue.String(), "error", err)
	return statusError{error: errNotSaved, status: http.StatusServiceUnavailable}
}

// An upload is the body of a request, with the deadlines of its connection.
type upload struct {
	io.Reader
	*http.ResponseController
	broke bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.broke = u.broke || err != nil && err != io.EOF
	return n, err
}
