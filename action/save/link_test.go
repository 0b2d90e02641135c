package save_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/testbed"
)

var linkKey = bytes.Repeat([]byte("k"), 32)

// withLinks makes the folder's files get links for an hour, as a process that starts would.
func withLinks(t *testing.T, c save.Config, key []byte) save.Config {
	t.Helper()
	var err error
	c.Link = time.Hour
	c.LinkServer, err = save.NewLinkServer("https://hooks.example.com/files/")
	if err == nil {
		_, err = save.New(c)
	}
	if err == nil && key != nil {
		err = c.LinkServer.SetKey(key)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func open(c save.Config, method, link string, header ...string) *httptest.ResponseRecorder {
	req, answer := httptest.NewRequest(method, link, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	http.StripPrefix("/files", c.LinkServer).ServeHTTP(answer, req)
	return answer
}

func TestLinkServesItsFileAndAnyPartOfIt(t *testing.T) {
	c, video := withLinks(t, newFolder(t).Config, linkKey), fixture(t, "clip.mp4")
	link := mustDo(t, c, prediction("é 1+?", serve(t, whole(video)).at("/a.mp4")))[0].URL
	if !strings.HasPrefix(link, "https://hooks.example.com/files/%25C3") {
		t.Errorf("the link is %s", link)
	}

	restarted := withLinks(t, c, linkKey)
	answer := open(restarted, "GET", link)
	if answer.Code != 200 || !bytes.Equal(answer.Body.Bytes(), video) || answer.Header().Get("Content-Type") != "video/mp4" {
		t.Errorf("got %d, %v", answer.Code, answer.Header())
	}
	answer = open(restarted, "GET", link+"&utm_source=mail", "Range", "bytes=100-199")
	if answer.Code != 206 || !bytes.Equal(answer.Body.Bytes(), video[100:200]) {
		t.Errorf("a range got %d, %v", answer.Code, answer.Header())
	}
}

func TestLinkOpensNothingElse(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	c := withLinks(t, p.Config, linkKey)
	files := mustDo(t, c, attempt("job_1", o.image("a"), o.image("b"), o.image("c")))
	link := files[0].URL
	bare, _, _ := strings.Cut(link, "?")
	for _, changed := range []string{
		bare, link[:len(link)-1], strings.Replace(link, "a.png", "b.png", 1), strings.Replace(link, "/a.png", "/", 1),
		strings.Replace(link, "a.png", "../job_1/a.png", 1), strings.Replace(link, "expires=", "expires=1", 1),
	} {
		if answer := open(c, "GET", changed); answer.Code != 403 {
			t.Errorf("%s got %d", changed, answer.Code)
		}
	}

	otherFolder := newFolder(t)
	otherFolder.plant("job_1/a.png", small)
	for name, other := range map[string]save.Config{
		"another key":    withLinks(t, c, bytes.ToUpper(linkKey)),
		"another folder": withLinks(t, otherFolder.Config, linkKey),
	} {
		if answer := open(other, "GET", link); answer.Code != 403 {
			t.Errorf("%s got %d", name, answer.Code)
		}
	}
	if answer := open(c, "PUT", link); answer.Code != 405 {
		t.Errorf("a PUT got %d", answer.Code)
	}

	_ = os.Remove(files[1].Location)
	_ = os.Remove(files[2].Location)
	if err := os.Symlink(filepath.Join(otherFolder.To, "job_1/a.png"), files[2].Location); err != nil {
		t.Fatal(err)
	}
	for _, file := range files[1:] {
		if answer := open(c, "GET", file.URL); answer.Code != 404 {
			t.Errorf("%s is gone, and got %d", file.ID, answer.Code)
		}
	}
}

func TestLinkExpires(t *testing.T) {
	c := withLinks(t, newFolder(t).Config, linkKey)
	synctest.Test(t, func(t *testing.T) {
		link := mustDo(t, c, prediction("p1", "data:text/plain,hello"))[0].URL
		time.Sleep(time.Hour - time.Second)
		answer := open(c, "GET", link)
		if answer.Code != 200 || answer.Header().Get("Cache-Control") != "private, max-age=1" {
			t.Errorf("a second before its end: %d, %v", answer.Code, answer.Header())
		}
		time.Sleep(time.Second)
		if answer := open(c, "GET", link); answer.Code != 410 {
			t.Errorf("at its end: %d", answer.Code)
		}
	})
}

func TestLinksWaitForTheirKey(t *testing.T) {
	p, a := newFolder(t), prediction("p1", "data:text/plain,hello")
	link := mustDo(t, withLinks(t, p.Config, linkKey), a)[0].URL

	c := withLinks(t, p.Config, nil)
	if err := c.LinkServer.SetKey(linkKey[:31]); err == nil {
		t.Error("a short key was taken")
	}
	mustFail(t, c, a, retried, "the key for links")
	if answer := open(c, "GET", link); answer.Code != 503 {
		t.Errorf("with no key: %d", answer.Code)
	}
	if err := c.LinkServer.SetKey(linkKey); err != nil {
		t.Fatal(err)
	}
	if answer := open(c, "GET", link); answer.Body.String() != "hello" {
		t.Errorf("with the key: %d", answer.Code)
	}
}

func TestLinkedMarkupIsSandboxed(t *testing.T) {
	c := withLinks(t, newFolder(t).Config, linkKey)
	for _, file := range mustDo(t, c, prediction("p1", "data:text/html,"+page, "data:image/svg+xml,<svg/>")) {
		header := open(c, "GET", file.URL).Header()
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "sandbox; default-src 'none';") || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", file.Location, header)
		}
	}
}

func TestPublicURLIsFollowedByTheName(t *testing.T) {
	c := newFolder(t).Config
	c.PublicURL = "https://cdn.example.com/media/"
	c.Name = "{{ .Key }}/my cat+1.txt"
	got := mustDo(t, c, prediction("p1", "data:text/plain,hello"))[0].URL
	if want := "https://cdn.example.com/media/p1%253Asucceeded/my%20cat%2B1.txt"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func linkOpensOneObject(t *testing.T, s3 *testbed.S3Server) {
	p, o := newPrefix(t, s3), serve(t, whole(small))
	p.Link = 7 * 24 * time.Hour
	link := mustDo(t, p.Config, attempt("job:1", o.image("a"), o.image("b")))[0].URL
	if !strings.Contains(link, "X-Amz-Expires=604800") {
		t.Errorf("the link is %s", link)
	}
	for link, opens := range map[string]bool{link: true, strings.Replace(link, "a.png", "b.png", 1): false} {
		resp, err := http.Get(link)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if bytes.Equal(body, small) != opens {
			t.Errorf("%s got %s", link, resp.Status)
		}
	}
}

func TestOnlyMediaMayLoadMedia(t *testing.T) {
	c := withLinks(t, newFolder(t).Config, linkKey)
	video := serve(t, whole(fixture(t, "clip.mp4"))).at("/a.mp4")
	for i, file := range mustDo(t, c, prediction("p1", video, "data:text/html,"+page, "data:image/svg+xml,<svg/>")) {
		policy := open(c, "GET", file.URL).Header().Get("Content-Security-Policy")
		if strings.Contains(policy, "*") != (i == 0) {
			t.Errorf("%s has the policy %s", file.Location, policy)
		}
	}
}

func TestPlayerOnAnotherOriginMayFetchRanges(t *testing.T) {
	c := withLinks(t, newFolder(t).Config, linkKey)
	link := mustDo(t, c, prediction("p1", "data:text/plain,hello"))[0].URL
	preflight := open(c, "OPTIONS", link, "Access-Control-Request-Headers", "range")
	if preflight.Code != 204 || preflight.Header().Get("Access-Control-Allow-Headers") != "*" {
		t.Errorf("the preflight got %d, %v", preflight.Code, preflight.Header())
	}
	if header := open(c, "GET", link, "Range", "bytes=1-2").Header(); header.Get("Access-Control-Expose-Headers") != "*" {
		t.Errorf("a range has the headers %v", header)
	}
}

func TestDownloadMakesALinkAnAttachment(t *testing.T) {
	c := withLinks(t, newFolder(t).Config, linkKey)
	link := mustDo(t, c, prediction("p1", "data:text/plain,hello"))[0].URL
	for link, want := range map[string]string{link: "", link + "&download=1": "attachment; filename=output-0.txt"} {
		if got := open(c, "GET", link).Header().Get("Content-Disposition"); got != want {
			t.Errorf("%s has the disposition %q", link, got)
		}
	}
}
