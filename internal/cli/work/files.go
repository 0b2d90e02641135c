package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// saveWithin is how long the server may take no byte of a file, or take to make it durable.
const saveWithin = 5 * time.Minute

// An Uploader is the [hookonce.FileSaver] of a worker's action. It sends each file to the server.
type Uploader struct{}

// A taskInHand is what an [Uploader] finds in the context of an action.
type taskInHand struct {
	*worker
	*job
}

type taskKey struct{}

// SaveFile sends a file until the server takes it or refuses it. Content must be an [io.ReaderAt].
func (Uploader) SaveFile(ctx context.Context, _ *hookonce.Attempt, name string, content io.Reader, size int64) error {
	task := ctx.Value(taskKey{}).(taskInHand)
	task.sentFiles = true
	err := task.persist(ctx, func() error {
		return task.client.putFile(ctx, task.Lease, name, io.NewSectionReader(content.(io.ReaderAt), 0, size))
	})
	refused, isRefusal := errors.AsType[*refusal](err)
	switch {
	case !isRefusal:
		return err
	case refused.status == http.StatusConflict:
		task.stop(lostLease{err})
		return err
	case refused.status == http.StatusBadRequest, refused.status == http.StatusRequestEntityTooLarge:
		return hookonce.Permanent(fmt.Errorf("sending %.300q: %w", name, err))
	}
	return fmt.Errorf("sending %.300q: %w", name, err)
}

func (c *client) putFile(ctx context.Context, lease, name string, file *io.SectionReader) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(saveWithin, func() { cancel(errSilent) })
	defer silence.Stop()

	body := progressReader{Reader: file, silence: silence, within: saveWithin}
	req, err := c.newRequest(ctx, http.MethodPut, "files/"+(&url.URL{Path: name}).EscapedPath(), body)
	if err != nil {
		return err
	}
	req.ContentLength = file.Size()
	req.Header.Set(pull.LeaseHeader, lease)
	reply, err := c.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	_, err = readAnswer(reply, silence, http.StatusNoContent)
	// A proxy's limit on the size of a request does not pass by waiting.
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusRequestEntityTooLarge {
		refused.why = cmp.Or(refused.why, "a proxy in front of Hookonce takes no request of this size")
	}
	return err
}
