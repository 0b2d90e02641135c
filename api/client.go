package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/wire"
)

// A Client is the [Operations] of a server, over HTTP. It is safe for concurrent use, and has no timeout of its own.
//
// If a connection is lost before the answer has come, it repeats the request for about
// 13 seconds. Each repeat has the same Idempotency-Key, so the server does nothing twice.
type Client struct {
	// URL is that of the console, such as "http://127.0.0.1:8081".
	URL string
	// Token is the admin token, an operator's, or an app token for the operations that one opens.
	Token string
	// Transport makes the requests. The default is [http.DefaultTransport].
	Transport http.RoundTripper
}

// The pause before a repeat doubles from the first of these to the last.
const (
	firstPause = 100 * time.Millisecond
	lastPause  = 6400 * time.Millisecond
)

// An exchange is a request to a route, such as "GET /events", and the way to read its answer.
type exchange struct {
	route   string
	request any
	header  http.Header
	// read is called with each successful response. If the request is repeated, it has to start afresh.
	// To keep the body open, it takes it out of the response.
	read func(*http.Response) error
}

// A lostError means that the server may have got a request, and that its answer has not come.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// do makes an exchange, and repeats it while its answer is lost.
func (c *Client) do(ctx context.Context, x exchange) error {
	id := rand.Text()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	for pause := firstPause; ; pause *= 2 {
		err := c.try(ctx, x, id)
		// A server that was never reached is more likely a wrong URL than a lost connection.
		_, isLost := errors.AsType[lostError](err)
		if !isLost || !connected.Load() || pause > lastPause || !sleep.For(ctx, pause) {
			return err
		}
	}
}

func (c *Client) try(ctx context.Context, x exchange, id string) error {
	r, err := wire.NewRequest(ctx, strings.TrimRight(c.URL, "/")+wire.Prefix, x.route, x.request)
	if err != nil {
		return ErrInvalid.Errorf("%v", err)
	}
	maps.Copy(r.Header, x.header)
	r.Header.Set("Authorization", "Bearer "+c.Token)
	r.Header.Set(wire.RequestIDHeader, id)
	// A redirect is not followed, because it could take the token elsewhere.
	response, err := cmp.Or(c.Transport, http.DefaultTransport).RoundTrip(r)
	if err != nil {
		return lostError{fmt.Errorf("calling %s: %w", r.URL.Host, err)}
	}
	response.Body = answerBody{response.Body}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return refusalOf(response, r.URL.Host)
	}
	if x.read == nil {
		return nil
	}
	return x.read(response)
}

// An answerBody is the body of a response. An error in reading it means that the answer is lost.
type answerBody struct{ io.ReadCloser }

func (b answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = lostError{fmt.Errorf("reading the server's answer: %w", err)}
	}
	return n, err
}

func refusalOf(response *http.Response, host string) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	refusal := new(Error)
	if json.Unmarshal(body, refusal) == nil && refusal.Code != "" {
		return refusal
	}
	// A proxy's 404 must not pass for an event that is not found.
	err = ErrUnavailable.Errorf("%s answered %s, and not as Hookonce does; check the URL", host, response.Status)
	if response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusGatewayTimeout {
		return lostError{err} // It is the proxy that has lost its connection.
	}
	return err
}

// call sends a request to a route, and decodes the answer.
func call[T any](ctx context.Context, c *Client, route string, request any) (answer T, err error) {
	read := func(response *http.Response) error { return readJSON(response.Body, &answer) }
	err = c.do(ctx, exchange{route: route, request: request, read: read})
	return answer, err
}

// send sends a request to a route that has no answer.
func (c *Client) send(ctx context.Context, route string, request any) error {
	return c.do(ctx, exchange{route: route, request: request})
}

func readJSON(body io.Reader, into any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return decode(text, into)
}

func decode(text []byte, into any) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("the answer is not Hookonce's; check the URL: %w", err)
	}
	return nil
}
