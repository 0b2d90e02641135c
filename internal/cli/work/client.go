package work

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// answerWithin is how long the server has to begin its answer, beyond any wait that it was asked for.
const answerWithin = 10 * time.Second

// A client calls the routes of one step.
type client struct {
	routes    string // Their URL, up to the verb.
	token     string
	transport http.RoundTripper
}

// ParseURL reads the address of a server's console.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the first argument must be the console's URL, such as https://example.com/hookonce")
	}
	if u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("write the console's URL with no login and no query; the token goes in HOOKONCE_TOKEN")
	}
	return u, nil
}

// CrossesNetworkInPlain reports whether what is sent to u leaves this machine unencrypted.
func CrossesNetworkInPlain(u *url.URL) bool {
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		return u.Scheme == "http" && !address.IsLoopback() && !address.IsUnspecified()
	}
	return u.Scheme == "http" && !strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), "localhost")
}

func newClient(console *url.URL, step store.Queue, token string, connections int) *client {
	return &client{
		routes: strings.TrimRight(console.String(), "/") + pull.Prefix + step.String() + "/",
		token:  token,
		// It speaks HTTP/1 alone, so that a connection which has died costs one request and no more.
		transport: httpclient.NewPool(func() *http.Transport {
			return &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{}).DialContext,
				MaxIdleConnsPerHost: connections,
				IdleConnTimeout:     time.Minute,
			}
		}),
	}
}

// A refusal is an answer that is not a 2xx.
type refusal struct {
	status int
	why    string // Empty unless it is Hookonce that answered.
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprint("the server answered ", r.status, " ", http.StatusText(r.status)))
	if r.why != "" {
		text += ": " + r.why
	}
	return text
}

// isTemporary reports whether the status says to try again.
func (r *refusal) isTemporary() bool {
	return r.status >= 500 || r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests
}

// isFinal reports whether Hookonce has refused a request for good. Any other answer
// may be that of a proxy whose server is away, or of a hotel's network.
func isFinal(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.why != "" && !r.isTemporary()
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

var errNotHookonce = errors.New("the answer is not Hookonce's")

// suggestsWrongURL reports whether err, from a server that has never answered, will not pass by waiting.
func suggestsWrongURL(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return !r.isTemporary()
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, noTLS := errors.AsType[tls.RecordHeaderError](err)
	return badCertificate || noTLS || errors.Is(err, errNotHookonce)
}

func (c *client) claim(ctx context.Context, claim pull.Claim) ([]pull.Task, error) {
	body, err := c.post(ctx, "claim", claim, time.Duration(claim.Wait), http.StatusOK)
	if err != nil {
		return nil, err
	}
	var answer pull.Tasks
	if json.Unmarshal(body, &answer) != nil || answer.Tasks == nil {
		return nil, errNotHookonce
	}
	return answer.Tasks, nil
}

// tell sends a renewal or a result.
func (c *client) tell(ctx context.Context, verb string, request any) error {
	_, err := c.post(ctx, verb, request, 0, http.StatusNoContent)
	return err
}

var errSilent = errors.New("the server did not answer in time")

// post returns the body of the answer. Once that has begun, ctx no longer cuts it
// off: it may hold tasks, which would be nobody's until their leases lapsed.
func (c *client) post(ctx context.Context, verb string, request any, wait time.Duration, want int) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Escapes could take an output over its limit.
	if err := encoder.Encode(request); err != nil {
		return nil, err
	}
	exchange, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	stopWatching := context.AfterFunc(ctx, func() { cancel(ctx.Err()) })
	silence := time.AfterFunc(wait+answerWithin, func() { cancel(errSilent) })
	defer silence.Stop()

	req, err := c.newRequest(exchange, http.MethodPost, verb, &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	reply, err := c.transport.RoundTrip(req) // It follows no redirect, which might take the token elsewhere.
	stopWatching()
	if err != nil {
		return nil, err
	}
	return readAnswer(reply, silence, want)
}

func (c *client) newRequest(ctx context.Context, method, route string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.routes+route, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("User-Agent", "Hookonce")
	return req, nil
}

// readAnswer returns the body of a reply that has the wanted status, or else a [refusal].
func readAnswer(reply *http.Response, silence *time.Timer, want int) ([]byte, error) {
	defer reply.Body.Close()
	body := progressReader{Reader: reply.Body, silence: silence, within: answerWithin}
	answer, err := io.ReadAll(io.LimitReader(body, maxAnswer))
	switch {
	case err != nil:
		return nil, err
	case reply.StatusCode == want:
		return answer, nil
	case reply.StatusCode/100 == 2:
		return nil, errNotHookonce
	}
	var said api.Error
	_ = json.Unmarshal(answer, &said)
	return nil, &refusal{status: reply.StatusCode, why: said.Message}
}

// maxAnswer is far above the largest answer, which has a body of the largest size, and has it twice.
const maxAnswer = 1 << 30

// A progressReader puts off a timer for as long as data keeps coming.
type progressReader struct {
	io.Reader
	silence *time.Timer
	within  time.Duration
}

func (r progressReader) Read(p []byte) (int, error) {
	r.silence.Reset(r.within)
	return r.Reader.Read(p)
}
