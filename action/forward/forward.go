// Package forward is the action that sends an event to a URL.
//
// A 2xx finishes the step, and its reply, if it is JSON, is the step's output. A
// 410, or a status in [Config.Permanent], fails the step for good. All else is tried
// again, no sooner than the reply's Retry-After asks. Redirects are not followed.
//
// Every request has an Idempotency-Key, which is the same on each attempt, and
// names its event in Hookonce-Source, Hookonce-Key and Hookonce-Type, which are
// percent-encoded. Hookonce-Attempt counts the attempts. The headers that the
// event's provider keeps are passed on, except for signatures and credentials.
package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/worker/retry"
	"github.com/hookonce/hookonce/provider/standard"
)

// maxIdle is far above any step's concurrency, so that every connection is kept.
const maxIdle = 1024

// Config describes a request. The URL, the values of the headers and the secret
// never appear in an error.
type Config struct {
	// URL is an http or https address. A user and password in it are sent as basic
	// authentication. Its path and query may hold templates, whose values are
	// percent-encoded: https://example.com/jobs/{{ .Key }}.
	URL string
	// Method is POST, the default, or PUT, PATCH, DELETE or GET. A GET has no body.
	Method string
	// Envelope sends [hookonce.Attempt.Envelope] in place of the raw body.
	Envelope bool
	// Body is a template for what is sent in place of the raw body. It sees the
	// envelope, capitalised, and its function json quotes a value:
	//
	//	{"text": {{ printf "%s is ready" .Key | json }}}
	Body string
	// Headers are added to every request. They may replace Content-Type. Their values
	// are templates, but for that of Host.
	Headers map[string]string
	// Secret, if set, signs each attempt as Standard Webhooks does. It is base64,
	// with or without "whsec_" before it.
	Secret string
	// Permanent lists the statuses that, like 410, make the run dead at once.
	Permanent []int
	// Hide lists more values to keep out of errors, such as a token in Body.
	Hide []string
}

type template = render.Template[render.Data]

type action struct {
	method     string
	target     *target
	headers    *headers
	content    contentFunc
	signingKey string // Empty for no signature.
	permanent  []int  // The statuses that end a run.
	secrets    secrets
	// A transport, unlike a client, neither follows redirects nor puts URLs in errors.
	transport *httpclient.Pool
}

// New returns an action that sends requests to a URL. It makes no connection.
func New(c Config) (hookonce.Action, error) {
	secrets := secretsOf(c)
	target, urlErr := parseTarget(c.URL, secrets)
	method, methodErr := parseMethod(c.Method)
	content, bodyErr := parseContent(c, method)
	headers, headersErr := parseHeaders(c.Headers, secrets)
	signingKey, secretErr := parseSecret(c.Secret)
	permanent, permanentErr := parsePermanent(c.Permanent)
	if err := errors.Join(urlErr, methodErr, bodyErr, headersErr, secretErr, permanentErr); err != nil {
		return nil, err
	}
	headers.addLogin(target.base.User)
	return &action{
		method:     method,
		target:     target,
		headers:    headers,
		content:    content,
		signingKey: signingKey,
		secrets:    secrets,
		permanent:  permanent,
		transport:  httpclient.NewPool(newTransport),
	}, nil
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2:      true,
		// Without pings, one dead HTTP/2 connection would fail every attempt until it is replaced.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
}

// CloseIdleConnections is called by an inbox whose flows have been replaced.
func (x *action) CloseIdleConnections() { x.transport.CloseIdleConnections() }

var methods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}

func parseMethod(text string) (string, error) {
	method := cmp.Or(strings.ToUpper(strings.TrimSpace(text)), http.MethodPost)
	if !slices.Contains(methods, method) {
		return "", setting.Errorf("method", "it must be one of: %s", strings.Join(methods, ", "))
	}
	return method, nil
}

// parseSecret refuses a secret of spaces alone, rather than take it for none.
func parseSecret(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	key := cmp.Or(strings.TrimSpace(text), text)
	if _, err := (standard.Provider{}).Verifier(key); err != nil {
		return "", setting.Errorf("secret", `%w; make one with: echo "whsec_$(openssl rand -base64 32)"`, err)
	}
	return key, nil
}

func (x *action) Do(ctx context.Context, a *hookonce.Attempt) (any, error) {
	r, err := x.prepare(ctx, a)
	if err != nil {
		return nil, x.secrets.certain.HideInError(err)
	}
	reply, err := x.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return nil, x.failure(reply)
	}
	return output(reply), nil
}

// A request is all that one attempt sends.
type request struct {
	url    *url.URL
	header http.Header
	body   []byte
}

// prepare fills in the request of an attempt, and signs it.
func (x *action) prepare(ctx context.Context, a *hookonce.Attempt) (*request, error) {
	var data render.Data
	if x.target.template != nil || len(x.headers.templates) > 0 {
		data = render.DataOf(a) // It decodes the body, which a plain forward need not do.
	}
	u, urlErr := x.target.fill(ctx, data)
	configured, headersErr := x.headers.fill(ctx, data)
	content, bodyErr := x.content(ctx, a, configured.Get("Content-Type"))
	if err := cmp.Or(urlErr, headersErr, bodyErr); err != nil {
		return nil, err
	}

	header := passedOn(a.Event.Headers)
	header.Set("User-Agent", "Hookonce")
	header.Set("Idempotency-Key", a.IdempotencyKey)
	header.Set("Hookonce-Source", url.PathEscape(a.Event.Source))
	header.Set("Hookonce-Key", url.PathEscape(a.Event.Key))
	header.Set("Hookonce-Type", url.PathEscape(a.Event.Type))
	header.Set("Hookonce-Attempt", strconv.Itoa(a.Number))
	if content.mediaType != "" {
		header.Set("Content-Type", content.mediaType)
	}
	maps.Copy(header, configured)
	if x.signingKey != "" {
		header.Set("Webhook-Id", a.IdempotencyKey)
		delivery := hookonce.Delivery{Header: header, Body: content.body}
		if err := (standard.Provider{}).Sign(delivery, x.signingKey, time.Now()); err != nil {
			return nil, err
		}
	}
	return &request{url: u, header: header, body: content.body}, nil
}

// send makes a request. A failure to connect, or to agree on TLS, is marked as one
// that any run would meet.
func (x *action) send(ctx context.Context, r *request) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, // Called anew after a stale connection.
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, x.method, "", bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.URL = r.url
	req.Host = r.header.Get("Host")
	req.Header = r.header

	reply, err := x.transport.RoundTrip(req)
	if err == nil {
		return reply, nil
	}
	doing := "posting"
	if x.method != http.MethodPost {
		doing = "sending a " + x.method
	}
	failure := fmt.Errorf("%s to %s: %w", doing, r.url.Host, x.secrets.all.HideInError(err))
	if !connected.Load() || isTLSAlert(err) {
		return nil, retry.Unavailable(failure)
	}
	return nil, failure
}

// isTLSAlert reports whether the server broke off TLS. In TLS 1.3 it can do so
// after the client's handshake is over, as when it wants a client certificate.
func isTLSAlert(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "remote error"
}
