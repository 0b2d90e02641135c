package save_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
)

func linkedHost(t *testing.T) *host {
	return newHost(t, newStore(t), withLinks(t, newFolder(t).Config))
}

func get(t *testing.T, link string) (status int, body []byte) {
	t.Helper()
	resp, err := http.Get(link)
	must(t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, body
}

func TestLinkServesItsFileAndAnyPartOfIt(t *testing.T) {
	store, c, video := newStore(t), newFolder(t).Config, fixture(t, "clip.mp4")
	c.Name = "{{ .Key }}/é 1+?.mp4"
	link := newHost(t, store, withLinks(t, c)).save(prediction("p1", serve(t, whole(video)).at("/a.mp4")))[0].URL

	// This server has no inbox, as in a process that only serves links.
	other := &host{links: withLinks(t, c).LinkServer}
	if answer := other.open("GET", link); answer.Code != 503 {
		t.Errorf("with no store: %d", answer.Code)
	}
	other.links.SetStore(store)
	answer := other.open("GET", link)
	if answer.Code != 200 || !bytes.Equal(answer.Body.Bytes(), video) || answer.Header().Get("Content-Type") != "video/mp4" {
		t.Errorf("got %d, %v", answer.Code, answer.Header())
	}
	answer = other.open("GET", link+"&utm_source=mail", "Range", "bytes=100-199")
	if answer.Code != 206 || !bytes.Equal(answer.Body.Bytes(), video[100:200]) {
		t.Errorf("a range got %d, %v", answer.Code, answer.Header())
	}
}

func TestLinkOpensNothingElse(t *testing.T) {
	h, o := linkedHost(t), serve(t, whole(small))
	files := h.save(attempt("job_1", o.image("a"), o.image("b"), o.image("c"), o.image("d")))
	link := files[0].URL
	bare, query, _ := strings.Cut(link, "?")
	otherBare, _, _ := strings.Cut(files[1].URL, "?")
	for _, changed := range []string{
		bare, link[:len(link)-1], otherBare + "?" + query, strings.Replace(link, "a.png", "b.png", 1),
		strings.Replace(link, "/a.png", "/", 1), strings.Replace(link, "expires=", "expires=1", 1),
	} {
		if answer := h.open("GET", changed); answer.Code != 403 {
			t.Errorf("%s got %d", changed, answer.Code)
		}
	}
	if answer := linkedHost(t).open("GET", link); answer.Code != 403 {
		t.Errorf("another store got %d", answer.Code)
	}
	if answer := h.open("PUT", link); answer.Code != 405 {
		t.Errorf("a PUT got %d", answer.Code)
	}

	must(t, os.Remove(files[1].Location))
	must(t, os.Remove(files[2].Location))
	must(t, os.Symlink("a.png", files[2].Location))
	must(t, os.Remove(files[3].Location))
	must(t, os.WriteFile(files[3].Location, []byte("another file"), 0o600))
	for _, file := range files[1:] {
		if answer := h.open("GET", file.URL); answer.Code != 404 {
			t.Errorf("%s is gone, and got %d", file.ID, answer.Code)
		}
	}
}

func TestLinkToAMovedFolderGivesTheTrueCause(t *testing.T) {
	h := linkedHost(t)
	file := h.save(prediction("p1", "data:text/plain,hello"))[0]
	folder := filepath.Dir(filepath.Dir(file.Location))
	must(t, os.Rename(folder, folder+"-moved"))
	testbed.Contains(t, h.open("GET", file.URL).Body.String(), "The link is good", "no longer where it was saved")
}

func TestLinkExpiresAndIsSignedAgainWhenRead(t *testing.T) {
	t.Parallel()
	c := newFolder(t).Config
	c.Link = 2 * time.Second
	h, job := newHost(t, newStore(t), withLinks(t, c)), prediction("p1", "data:text/plain,hello")
	link := h.save(job)[0].URL
	waitFor(t, func() bool { return h.open("GET", link).Code == http.StatusGone })
	testbed.Contains(t, h.open("GET", link).Body.String(), `name="viewport"`, "has expired", "a new link")
	h.mustOpen(h.files(job)[0].URL, []byte("hello"))
}

func TestAnotherKeyEndsEarlierLinks(t *testing.T) {
	h, job := linkedHost(t), prediction("p1", "data:text/plain,hello")
	link := h.save(job)[0].URL
	key := bytes.Repeat([]byte("k"), 32)
	if err := h.links.SetKey(key[:31]); err == nil {
		t.Error("a short key was taken")
	}
	must(t, h.links.SetKey(key))
	if answer := h.open("GET", link); answer.Code != 403 {
		t.Errorf("the earlier link got %d", answer.Code)
	}
	h.mustOpen(h.files(job)[0].URL, []byte("hello"))
}

func TestLinkedMarkupIsSandboxedAndLoadsNothing(t *testing.T) {
	h, video := linkedHost(t), serve(t, whole(fixture(t, "clip.mp4"))).at("/a.mp4")
	for i, file := range h.save(prediction("p1", video, "data:text/html,"+page, "data:image/svg+xml,<svg/>")) {
		header := h.open("GET", file.URL).Header()
		policy := header.Get("Content-Security-Policy")
		isSandboxed := strings.HasPrefix(policy, "sandbox; default-src 'none';")
		if !isSandboxed || strings.Contains(policy, "*") != (i == 0) || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", file.Location, header)
		}
	}
}

func TestPlayerOnAnotherOriginMayFetchRanges(t *testing.T) {
	h := linkedHost(t)
	link := h.save(prediction("p1", "data:text/plain,hello"))[0].URL
	preflight := h.open("OPTIONS", link, "Access-Control-Request-Headers", "range")
	if preflight.Code != 204 || preflight.Header().Get("Access-Control-Allow-Headers") != "*" {
		t.Errorf("the preflight got %d, %v", preflight.Code, preflight.Header())
	}
	if header := h.open("GET", link, "Range", "bytes=1-2").Header(); header.Get("Access-Control-Expose-Headers") != "*" {
		t.Errorf("a range has the headers %v", header)
	}
}

func TestDownloadMakesALinkAnAttachment(t *testing.T) {
	h := linkedHost(t)
	link := h.save(prediction("p1", "data:text/plain,hello"))[0].URL
	for link, want := range map[string]string{link: "", link + "&download=1": "attachment; filename=output-0.txt"} {
		if got := h.open("GET", link).Header().Get("Content-Disposition"); got != want {
			t.Errorf("%s has the disposition %q", link, got)
		}
	}
}

func TestPublicURLIsFollowedByTheName(t *testing.T) {
	c := newFolder(t).Config
	c.PublicURL = "https://cdn.example.com/media/"
	c.Name = "{{ .Key }}/my cat+1.txt"
	got := newHost(t, newStore(t), c).save(prediction("p1", "data:text/plain,hello"))[0].URL
	if want := "https://cdn.example.com/media/p1%253Asucceeded/my%20cat%2B1.txt"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func presignedLinkOpensOneObject(t *testing.T, s3 *testbed.S3Server) {
	p, o := newPrefix(t, s3), serve(t, whole(small))
	p.Link = 7 * 24 * time.Hour
	link := newHost(t, newStore(t), p.Config).save(attempt("job:1", o.image("a"), o.image("b")))[0].URL
	if !strings.Contains(link, "X-Amz-Expires=604800") {
		t.Errorf("the link is %s", link)
	}
	for link, opens := range map[string]bool{link: true, strings.Replace(link, "a.png", "b.png", 1): false} {
		if status, body := get(t, link); bytes.Equal(body, small) != opens {
			t.Errorf("%s got %d", link, status)
		}
	}
}

func ownLinkRedirectsToTheBucket(t *testing.T, s3 *testbed.S3Server) {
	p := newPrefix(t, s3)
	p.Link = 30 * 24 * time.Hour
	h := newHost(t, newStore(t), withLinks(t, p.Config))
	link := h.save(attempt("job:1", serve(t, whole(small)).image("a")))[0].URL
	target := h.open("GET", link+"&download=1").Header().Get("Location")
	testbed.Contains(t, target, s3.Endpoint, "X-Amz-Expires=300&")
	resp, err := http.Get(target)
	must(t, err)
	defer resp.Body.Close()
	if got := resp.Header.Get("Content-Disposition"); resp.StatusCode != http.StatusOK || got != "attachment; filename=a.png" {
		t.Errorf("got %s with the disposition %q", resp.Status, got)
	}
	if head := h.open("HEAD", link); head.Code != 200 || head.Header().Get("Content-Length") != "10000" {
		t.Errorf("a HEAD got %d, %v", head.Code, head.Header())
	}
}
