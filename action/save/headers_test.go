package save_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/action/save"
)

func TestHeadersGoToTheirHostOnly(t *testing.T) {
	var got []string
	note := func(next http.HandlerFunc) *origin {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			got = append(got, r.Header.Get("X-Login"))
			next(w, r)
		})
	}
	hostOf := func(o *origin) string { return strings.Split(o.url, "/")[2] }
	last := note(whole(small))
	stranger := note(reply(302, "", "Location", last.url))
	first := note(reply(302, "", "Location", stranger.url))

	c := newFolder(t).Config
	c.Headers = map[string]map[string]string{hostOf(first): {"x-login": "first"}, hostOf(last): {"X-Login": "last"}}
	mustDo(t, c, attempt("job_1", first.image("a")))
	c.Headers = map[string]map[string]string{"127.0.0.1": {"X-Login": "any port"}}
	mustDo(t, c, attempt("job_2", last.image("a")))
	if want := "first,,last,any port"; strings.Join(got, ",") != want {
		t.Errorf("the servers got %q, want %s", got, want)
	}
}

func TestWrongHeadersAreRefusedWithoutBeingQuoted(t *testing.T) {
	for host, header := range map[string]map[string]string{
		"https://example.invalid": {"X-Login": "s3cret"},
		"*.example.invalid":       {"X-Login": "s3cret"},
		"a.invalid":               {"X-Login: s3cret": ""},
		"b.invalid":               {"X-Login": "s3cret\r\nHost: a"},
		"c.invalid":               {"range": "bytes=1-"},
	} {
		_, err := save.New(save.Config{To: "files", Headers: map[string]map[string]string{host: header}})
		if got := strings.Join(mistakes(err), " "); got != "headers" || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
