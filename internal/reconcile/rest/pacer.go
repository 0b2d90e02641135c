package rest

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/internal/sleep"
)

const (
	// maxWait is the longest that a request waits for its turn. It fails rather than wait longer.
	maxWait = 2 * time.Minute
	// maxHoldOff keeps one absurd Retry-After from ending all requests for good.
	maxHoldOff = 6 * time.Hour
)

// errHeldOff is returned by wait when the service has asked for too long a wait.
var errHeldOff = errors.New("the service has asked not to be called")

// A Pacer keeps the requests to an API within its rate limit. It is safe for concurrent use.
type Pacer struct {
	// Pace spaces the requests.
	Pace *rate.Limiter
	// FirstRetry is the wait after a request's first failure. It then doubles.
	FirstRetry time.Duration

	mu        sync.Mutex
	notBefore time.Time
}

// wait returns when the next request may be made.
func (p *Pacer) wait(ctx context.Context) error {
	for wait := p.HoldOff(); wait > 0; wait = p.HoldOff() {
		if wait > maxWait {
			return errHeldOff
		}
		if !sleep.For(ctx, wait) {
			return ctx.Err()
		}
	}
	return p.Pace.Wait(ctx)
}

// delay holds off every request for at least d, up to maxHoldOff.
func (p *Pacer) delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(min(d, maxHoldOff)); until.After(p.notBefore) {
		p.notBefore = until
	}
}

// HoldOff returns how much longer requests are held off.
func (p *Pacer) HoldOff() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(time.Until(p.notBefore), 0)
}

// Seconds returns a wait that a service gave in seconds, however absurd the number.
func Seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), maxHoldOff.Seconds()) * float64(time.Second))
}

// AllowanceIsLow reports whether the headers prefix+"Limit" and prefix+"Remaining"
// show nine tenths of a rate limit used. The rest is left to whoever else has the key.
func AllowanceIsLow(h http.Header, prefix string) bool {
	limit, _ := strconv.Atoi(h.Get(prefix + "Limit"))
	left, err := strconv.Atoi(h.Get(prefix + "Remaining"))
	return err == nil && left <= limit/10
}
