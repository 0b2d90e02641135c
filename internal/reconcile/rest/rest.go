// Package rest reads a provider's JSON API with a bearer token.
//
// The clients that use it were written from documents and SDKs, and the key that
// they hold is likely to serve an application too. So it trusts as little as it can
// and asks gently: it bounds every reply, follows no redirect, and waits as it is
// told. The key goes to the base URL alone, and is in no error.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

const (
	// Tries is how often a request is made before its failure is reported.
	Tries          = 5
	requestTimeout = time.Minute
)

// ErrTooLarge is wrapped by the error for a reply that is over [Service.MaxReply].
var ErrTooLarge = errors.New("a reply is too large")

// A Service holds what is particular to one API.
type Service struct {
	Name string // For messages.
	// BaseURL is the default base URL. Version, such as "/v1", comes between the base
	// URL and every path. A base URL may be given with or without it.
	BaseURL, Version string
	// Header is sent with every request.
	Header http.Header
	// PerSecond is the most requests that are made in a second.
	PerSecond int
	// MaxReply is the largest reply, in bytes.
	MaxReply int

	// Explain returns what the body of a refusal says. The code may be empty. If the
	// message is too, the body is not the service's own, but perhaps a proxy's.
	Explain func(body event.JSON) (code, message string)
	// Advice says, by status, what to do about a refusal by the service.
	Advice map[int]string
	// Wait, if set, returns how long a reply with no Retry-After asks for no request to be made.
	Wait func(Reply) time.Duration
	// IsThrottled, if set, recognises a rate limit whose status is not 429.
	IsThrottled func(Reply) bool
}

// A Reply is a service's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   event.JSON // Nil if it is not JSON.
}

// A Client makes requests with one key. It is safe for concurrent use.
type Client struct {
	service Service
	baseURL string // With the version, and no final slash.
	key     string
	http    *http.Client
	pacer   Pacer
	skew    atomic.Int64
}

// New returns a client, and makes no request. An empty baseURL is the service's
// default. The error holds a setting.Error for each argument that is wrong.
func New(service Service, key, baseURL string) (*Client, error) {
	key = strings.TrimSpace(key)
	baseURL = strings.TrimRight(cmp.Or(baseURL, service.BaseURL), "/")
	if err := errors.Join(checkKey(key), checkBaseURL(baseURL, service.BaseURL)); err != nil {
		return nil, err
	}
	return &Client{
		service: service,
		baseURL: strings.TrimSuffix(baseURL, service.Version) + service.Version,
		key:     key,
		http: &http.Client{
			Transport:     httpclient.NewPool(httpclient.NewTransport),
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		pacer: Pacer{
			Pace:       rate.NewLimiter(rate.Limit(service.PerSecond), service.PerSecond),
			FirstRetry: 250 * time.Millisecond,
		},
	}, nil
}

// SetTransport replaces the network, so that a test can run on synctest's clock.
func (c *Client) SetTransport(t http.RoundTripper) { c.http.Transport = t }

// Pacer returns what spaces the requests.
func (c *Client) Pacer() *Pacer { return &c.pacer }

// Name returns the service's name.
func (c *Client) Name() string { return c.service.Name }

// Host returns the host that the client asks.
func (c *Client) Host() string {
	_, afterScheme, _ := strings.Cut(c.baseURL, "://")
	host, _, _ := strings.Cut(afterScheme, "/")
	return host
}

// Get returns a reply of 200 with a JSON body. It tries again where that may help.
// The path starts with a slash, and is already escaped.
func (c *Client) Get(ctx context.Context, path string, query url.Values) (Reply, error) {
	target := c.baseURL + path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	for try := 0; ; try++ {
		err := c.pacer.wait(ctx)
		if errors.Is(err, errHeldOff) {
			err = fmt.Errorf("%s has asked not to be called for another %s", c.Host(), units.Brief(c.pacer.HoldOff()))
		}
		if err != nil {
			return Reply{}, err
		}
		reply, err := c.getOnce(ctx, target)
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		if err == nil || !worthRetrying(err) || try == Tries-1 {
			return reply, err
		}
		c.pacer.delay(c.pacer.FirstRetry << try)
	}
}

func worthRetrying(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.isTemporary
	}
	return !errors.Is(err, ErrTooLarge)
}

func (c *Client) getOnce(ctx context.Context, target string) (Reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return Reply{}, c.unreachable(err)
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "hookonce")
	maps.Copy(req.Header, c.service.Header)

	sent := time.Now()
	resp, err := c.http.Do(req)
	if err != nil {
		return Reply{}, c.unreachable(err)
	}
	defer resp.Body.Close()
	received := time.Now()
	// Read one byte past the limit, to tell a reply that fits exactly from one that is too large.
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(c.service.MaxReply)+1))
	if err != nil {
		return Reply{}, c.unreachable(err)
	}
	if len(body) > c.service.MaxReply {
		return Reply{}, fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, c.service.MaxReply>>20)
	}

	reply := Reply{Status: resp.StatusCode, Header: resp.Header, Body: event.ParseJSON(body)}
	c.pacer.delay(c.requestedWait(reply))
	if reply.Status != http.StatusOK || reply.Body == nil {
		return Reply{}, c.refusal(reply)
	}
	c.readDate(reply.Header, sent, received)
	return reply, nil
}

func (c *Client) requestedWait(reply Reply) time.Duration {
	wait := httpclient.RetryAfter(reply.Header)
	if wait == 0 && c.service.Wait != nil {
		return c.service.Wait(reply)
	}
	return wait
}

func (c *Client) unreachable(err error) error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	return fmt.Errorf("cannot reach %s: %s; check base_url and the network", c.Host(), c.quote(err.Error()))
}

// quote makes the other side's words fit for an error. They may echo the request.
func (c *Client) quote(text string) string {
	return safetext.Line(safetext.Clip(strings.ReplaceAll(text, c.key, "[the key]"), 300))
}
