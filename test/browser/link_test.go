package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// With one port, a saved file has the console's origin, so a script in it could act as the operator.
func TestLinkedFileRunsNoScript(t *testing.T) {
	t.Parallel()
	testbed.SkipIfShort(t, "it starts Chromium")
	site := rig.NewSite(t)
	b := newTab(t)
	server := site.Serve("--save", "media", "--allow-private", "--link", "1h", "--url", "http://links.test")
	const script = `<script>document.getElementById("word").textContent = "ran"</script>`
	for name, content := range map[string]string{
		"page.html":   `<!doctype html><html><p id="word">still</p>` + script,
		"drawing.svg": `<svg xmlns="http://www.w3.org/2000/svg"><text id="word">still</text>` + script + `</svg>`,
	} {
		site.Write(name, content)
		site.Run("send", "--url", server.URL, "--job", name, "--file", name)
		link := regexp.MustCompile(`http://links.test([^\s"]+)`).FindStringSubmatch(site.Run("wait", name))
		if link == nil {
			t.Fatalf("%s has no link", name)
		}
		b.open(server.URL + link[1])
		if word := run(b, chromedp.Evaluate[string](`document.getElementById("word").textContent`)); word != "still" {
			t.Errorf("%s says %q", name, word)
		}
	}
}

func TestLinkedVideoPlaysAnywhereAndLinkedPageCallsNobody(t *testing.T) {
	t.Parallel()
	testbed.SkipIfShort(t, "it starts Chromium")
	var calledByPage atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tracker.mp4" {
			calledByPage.Store(true)
		}
		fmt.Fprint(w, "<!doctype html><p>A player on another origin")
	}))
	defer other.Close()
	site := rig.NewSite(t)
	b := newTab(t)
	server := site.Serve("--save", "media", "--allow-private", "--link", "1h", "--url", rig.LinkBase)
	linkTo := func(name, content string) string {
		site.Write(name, content)
		site.Run("send", "--url", server.URL, "--job", name, "--file", name)
		site.Run("wait", name)
		return server.URL + strings.TrimPrefix(site.Show(name).Files[0].URL, rig.LinkBase)
	}

	b.open(linkTo("page.html", `<!doctype html><video src="`+other.URL+`/tracker.mp4" preload="auto"></video>`))
	b.holds(`document.querySelector("video").error !== null`)
	if calledByPage.Load() {
		t.Error("the page has called another host")
	}

	video := linkTo("clip.webm", rig.RepoFile(t, "provider/sume/sumetest/clip.webm"))
	b.open(video)
	b.holds(`document.querySelector("video").readyState > 0`)

	// A range that counts from the end needs a preflight.
	b.open(other.URL)
	run(b, chromedp.Evaluate[bool](fmt.Sprintf(`fetch(%q, {headers: {Range: "bytes=-10"}})
		.then(answer => window.range = answer.headers.get("Content-Range")); true`, video)))
	b.holds(`window.range?.startsWith("bytes ") === true`)
}
