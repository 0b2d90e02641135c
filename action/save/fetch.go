package save

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	maxRedirects = 10
	// minSpeed is the least that a download must bring, in bytes a second.
	minSpeed = 1 << 10
)

// A fetcher asks for artifacts. Its errors hold no more of a URL than the host,
// because the rest may be all that it takes to get the file.
type fetcher struct {
	transport http.RoundTripper
	headers   hostHeaders
	maxSize   int64
	// ignoresProxy is set if the environment names a proxy that downloads do not use.
	ignoresProxy bool
}

// newFetcher returns a fetcher that connects only where guard lets it, unless
// c.AllowPrivate is set.
func newFetcher(c Config, guard func(network, address string, c syscall.RawConn) error) (fetcher, error) {
	pool := httpclient.NewPool(func() *http.Transport { return newDownloadTransport(c, guard) })
	proxies := httpproxy.FromEnvironment()
	headers, err := parseHeaders(c.Headers)
	return fetcher{
		transport:    httpclient.StallGuard{Next: pool, Limit: c.Stall, MinSpeed: minSpeed},
		headers:      headers,
		maxSize:      c.MaxSize,
		ignoresProxy: !c.AllowPrivate && proxies.HTTPSProxy+proxies.HTTPProxy != "",
	}, err
}

func newDownloadTransport(c Config, guard func(network, address string, c syscall.RawConn) error) *http.Transport {
	t := newTransport()
	if !c.AllowPrivate {
		t.DialContext = (&net.Dialer{Control: guard}).DialContext
		t.Proxy = nil // The guard would see the proxy's address in place of the artifact's.
	}
	return t
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DisableCompression:  true, // A download decides for itself what to unpack.
		TLSHandshakeTimeout: time.Minute,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 8,
	}
}

var hexSHA256 = regexp.MustCompile(`^[0-9a-f]{64}$`)

// vet returns the reason why no attempt could save the artifact, if there is one.
func (f fetcher) vet(art artifact) error {
	switch {
	case art.SHA256 != "" && !hexSHA256.MatchString(art.SHA256):
		return fmt.Errorf("its checksum %.80q is not a SHA-256 in hex", art.SHA256)
	case art.SizeBytes > f.maxSize:
		return tooLarge(f.maxSize)
	case art.isInline():
		return nil
	}
	u, err := parseWebURL(art.URL)
	if err == nil && isMadeUp(u) {
		return fmt.Errorf("%s is a made-up host, as in a sample delivery; "+
			"to see a file saved, run: hookonce send --file PATH", u.Hostname())
	}
	return err
}

// download starts to read an artifact, unless its start shows that it is wrong.
func (f fetcher) download(ctx context.Context, art artifact, packed packing) (*download, error) {
	if art.isInline() {
		file, err := decodeDataURL(art.URL)
		if err != nil {
			return nil, hookonce.Permanent(err)
		}
		r := reply{body: io.NopCloser(bytes.NewReader(file)), length: int64(len(file))}
		return newDownload(r, art, f.maxSize, packed)
	}
	from, err := parseWebURL(art.URL)
	if err != nil {
		return nil, hookonce.Permanent(err)
	}
	r, err := f.open(ctx, from, art)
	if err != nil {
		return nil, err
	}
	d, err := newDownload(r, art, f.maxSize, packed)
	if err != nil {
		_ = r.body.Close()
		return nil, withRetryAfter(err, r.header)
	}
	return d, nil
}

// A reply is a file as it is sent.
type reply struct {
	body   io.ReadCloser
	length int64 // It is -1 if the server does not say.
	header http.Header
}

// open asks for a file. The reply's body resumes after a break, if the server allows.
func (f fetcher) open(ctx context.Context, from *url.URL, art artifact) (reply, error) {
	resp, err := f.get(ctx, from, nil)
	if err != nil {
		return reply{}, f.explain(err)
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return reply{}, withRetryAfter(statusError(resp.StatusCode), resp.Header)
	}
	askAgain := func(header http.Header) (*http.Response, error) { return f.get(ctx, from, header) }
	return reply{
		body:   httpclient.Resumable(ctx, resp, askAgain, httpclient.Resume{MinSpeed: minSpeed, Checked: art.SHA256 != ""}),
		length: resp.ContentLength,
		header: resp.Header,
	}, nil
}

// explain adds to the error of a request the setting that may be its cause.
func (f fetcher) explain(err error) error {
	switch {
	case errors.Is(err, httpclient.ErrNotPublic):
		return fmt.Errorf("%w; to fetch from it, set allow_private or pass --allow-private", err)
	case f.ignoresProxy && retry.HintOf(err).Blame != retry.Run:
		return fmt.Errorf("%w; the proxy in HTTPS_PROXY or HTTP_PROXY is not used for downloads, because it would hide "+
			"whether an address is private; if the proxy refuses those itself, set allow_private to use it", err)
	}
	return err
}

// statusError says whether a status is about this one file, or about the server.
func statusError(status int) error {
	err := errors.New(strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))))
	switch status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return retry.Unavailable(err)
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return err
	}
	if status < http.StatusInternalServerError {
		return retry.Refused(err)
	}
	return err
}

func withRetryAfter(err error, header http.Header) error {
	if wait := httpclient.RetryAfter(header); wait > 0 {
		return hookonce.RetryAfter(err, wait)
	}
	return err
}

// get follows redirects itself, because [http.Client] quotes URLs in its errors
// and hands each to the next host as the Referer.
func (f fetcher) get(ctx context.Context, u *url.URL, extra http.Header) (*http.Response, error) {
	wasEncrypted := false
	for range 1 + maxRedirects {
		header := http.Header{"User-Agent": {"hookonce"}, "Accept-Encoding": {"identity"}}
		maps.Copy(header, extra)
		// A redirect from https to http must not make a login cross the network in plain text.
		if u.Scheme == "https" || !wasEncrypted {
			maps.Copy(header, f.headers.of(u))
		}
		wasEncrypted = wasEncrypted || u.Scheme == "https"
		req := &http.Request{Method: http.MethodGet, URL: u, Header: header}
		resp, err := f.transport.RoundTrip(req.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		location := resp.Header.Get("Location")
		if resp.StatusCode/100 != 3 || location == "" {
			return resp, nil
		}
		_ = resp.Body.Close()
		u, err = u.Parse(escapeAsBrowser(location))
		if err != nil || !isWeb(u) || isMadeUp(u) {
			return nil, retry.Refused(errors.New("the server redirects to something that cannot be fetched"))
		}
	}
	return nil, retry.Refused(fmt.Errorf("the server redirects more than %d times", maxRedirects))
}
