package admin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/wire"
)

// keepAnswers is how long the answer to a change is kept for a client that has lost it.
const keepAnswers = 5 * time.Minute

// requestID returns what a request has in common with its repeats and with no other, or "" if its client
// has given it no id. Another caller or another body makes another request, even under the same id.
func requestID(r *http.Request, body []byte) string {
	id := r.Header.Get(wire.RequestIDHeader)
	if id == "" {
		return ""
	}
	whole := fmt.Appendf(nil, "%q %q %q %q %q", caller.Of(r.Context()).Name, id, r.Method, r.URL.RequestURI(), body)
	return fmt.Sprintf("%x", sha256.Sum256(whole))
}

// recentChanges gives the repeat of a change the first answer, and does not make the change again.
//
// It knows only this node's requests. A repeat that reaches another is made again, which is still safe:
// a retry, replay or skip is stored under its request's id, and any other change then finds nothing left to do.
type recentChanges struct {
	byID sync.Map // Its values are of type func() (any, error).
}

func (c *recentChanges) once(ctx context.Context, change func(context.Context) (any, error)) (any, error) {
	id := caller.Of(ctx).RequestID
	if id == "" {
		return change(ctx)
	}
	first, _ := c.byID.LoadOrStore(id, sync.OnceValues(func() (any, error) {
		answer, err := change(context.WithoutCancel(ctx)) // The connection may be lost, and a repeat be on its way.
		if api.CodeOf(err) == api.ErrUnavailable {
			c.byID.Delete(id) // Another try may succeed.
		} else {
			time.AfterFunc(keepAnswers, func() { c.byID.Delete(id) })
		}
		return answer, err
	}))
	return first.(func() (any, error))()
}
