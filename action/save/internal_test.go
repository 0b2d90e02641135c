package save

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookonce/hookonce/internal/httpclient"
)

func TestRedirectToAPrivateAddressIsRefused(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") }))
	defer private.Close()
	public := httptest.NewServer(http.RedirectHandler(private.URL, http.StatusFound))
	defer public.Close()
	from, _ := url.Parse(public.URL)

	// Both are on loopback, so the first has to be passed off as public.
	f, _ := newFetcher(Config{Stall: time.Minute}, func(network, address string, c syscall.RawConn) error {
		if address == from.Host {
			return nil
		}
		return httpclient.PublicOnly(network, address, c)
	})
	_, err := f.open(t.Context(), from, artifact{})
	if !errors.Is(err, httpclient.ErrNotPublic) || !strings.Contains(err.Error(), private.Listener.Addr().String()) {
		t.Errorf("error = %v, want the second server refused", err)
	}
}

// Go sends nothing for loopback through a proxy, so this cannot be seen from outside.
func TestProxyIsUsedOnlyWithAllowPrivate(t *testing.T) {
	for _, allow := range []bool{false, true} {
		transport := newDownloadTransport(Config{AllowPrivate: allow}, httpclient.PublicOnly)
		if uses := transport.Proxy != nil; uses != allow {
			t.Errorf("with AllowPrivate %v, uses a proxy = %v", allow, uses)
		}
	}
}

func TestEscapedTextIsOneSegmentThatNoOtherTextHas(t *testing.T) {
	pieces := rapid.SampledFrom([]string{".", "/", "%", "2F", "%2E", "~", "a", "\x00", "\xff", "é", " ", strings.Repeat("x", 99)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), "")
		escaped := escape(text)
		if !validName(escaped+".webm") || strings.Contains(escaped, "/") {
			t.Fatalf("%q is not one segment", escaped)
		}
		for _, other := range []string{escaped, text + pieces.Draw(t, "more")} {
			if other != text && escape(other) == escaped {
				t.Fatalf("%q and %q are both %q", text, other, escaped)
			}
		}
		if back, _ := url.PathUnescape(escaped); back != text && !strings.Contains(escaped, "~") {
			t.Fatalf("%q reads back as %q", escaped, back)
		}
	})
}

func TestSuffixKeepsANameValidAndItsExtension(t *testing.T) {
	pieces := rapid.SampledFrom([]string{".", "a", "é", ".png", "a/a", strings.Repeat("é", 62)})
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), "") + ".mp4"
		if !validName(name) {
			t.Skip()
		}
		first, second := withSuffix(name, "mark", 1), withSuffix(name, "mark", 2)
		if !validName(first) || path.Ext(first) != ".mp4" || path.Dir(first) != path.Dir(name) || first == second {
			t.Fatalf("%q became %q and %q", name, first, second)
		}
	})
}
