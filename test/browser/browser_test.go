// Package browser uses the console in Chromium, as an operator would.
package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

func TestMain(m *testing.M) {
	if !rig.Race {
		testbed.RunAtOnce(4) // Each test has a Chromium of its own.
	}
	m.Run()
}

// A tab is a browser that can reach nothing but loopback.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	testbed.SkipIfShort(t, "it starts Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Program(t, "chromium")),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("autoplay-policy", "no-user-gesture-required"),
		chromedp.Env("TZ=Asia/Tokyo"),
		chromedp.IgnoreCertErrors, // Caddy's own.
		chromedp.WindowSize(1280, 800),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return &tab{t, ctx}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// leave does what leads to another page, and waits for that.
func (b *tab) leave(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, action); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(url string) { b.t.Helper(); b.leave(chromedp.Navigate(strings.TrimSpace(url))) }

// logIn uses a login link.
func (b *tab) logIn(link string) {
	b.t.Helper()
	b.open(link)
	b.press("Log in")
}

// press finds a link or button by its words, and uses it by keyboard to get to another page.
func (b *tab) press(words string) {
	b.t.Helper()
	b.focus(words)
	b.leave(chromedp.KeyEvent("\r"))
}

// use is like press, for a control that stays on its page.
func (b *tab) use(words, key string) {
	b.t.Helper()
	b.focus(words)
	run(b, chromedp.KeyEvent(key))
}

func (b *tab) focus(words string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`(() => {
		const control = [...document.querySelectorAll("a, button, input")].find(c => (c.ariaLabel ?? c.innerText).startsWith(%q));
		control?.focus();
		return document.activeElement === control;
	})()`, words))
}

// holds waits for a script to give true.
func (b *tab) holds(script string) {
	b.t.Helper()
	rig.Eventually(b.t, script, func() bool {
		ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)) // It fails between two pages.
		return ok
	})
}

// sees waits for the page to show each of texts, without a reload.
func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.holds(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
	}
}

// point moves the mouse to the middle of an element, and clicks there so many times.
func (b *tab) point(selector string, clicks int64) {
	b.t.Helper()
	at := run(b, chromedp.Evaluate[[]float64](fmt.Sprintf(`(() => {
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector)))
	b.mouse("mouseMoved", at, 0)
	for n := range clicks {
		b.mouse("mousePressed", at, n+1)
		b.mouse("mouseReleased", at, n+1)
	}
}

func (b *tab) mouse(kind input.DispatchMouseEventType, at []float64, clickCount int64) {
	b.t.Helper()
	event := input.DispatchMouseEventParams{Type: kind, X: at[0], Y: at[1], ClickCount: clickCount}
	if clickCount > 0 {
		event.Button = "left"
	}
	if _, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, event); err != nil {
		b.t.Fatal(err)
	}
}

// leastContrast gives the lowest contrast of any text on the page, and that text.
const leastContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (...layers) => {
		for (const color of layers) { canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => c / 255).map(c => c <= .04045 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	const kinds = new Map([...document.querySelectorAll("main *")].filter(e => e.innerText).map(e => [e.tagName + e.className + e.parentElement.className, e]));
	return [...kinds.values()].map(e => {
		const ratio = luminance(getComputedStyle(e).color) / luminance(...behind(e));
		return {ratio: Math.max(ratio, 1 / ratio), text: e.innerText};
	}).sort((a, b) => a.ratio - b.ratio)[0];
})()`

// fits checks that the page can be read and needs no sideways scrolling, on a desk and on a phone.
func (b *tab) fits(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width int64
		theme string
	}{{375, "dark"}, {1280, "dark"}, {1280, "light"}} {
		run(b, chromedp.EmulateViewport(screen.width, 720))
		theme := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.theme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, theme); err != nil {
			b.t.Fatal(err)
		}
		width := run(b, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`))
		background := run(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`))
		if isLight := strings.HasPrefix(background, "rgb(24"); width > screen.width || isLight != (screen.theme == "light") {
			b.t.Errorf("%s, on %v: it is %d wide, on %s", name, screen, width, background)
		}
		type contrast struct {
			Ratio float64 `json:"ratio"`
			Text  string  `json:"text"`
		}
		if least := run(b, chromedp.Evaluate[contrast](leastContrast)); least.Ratio < 4.5 {
			b.t.Errorf("%s, on %v: %q has a contrast of %.1f", name, screen, least.Text, least.Ratio)
		}
		b.snap(fmt.Sprintf("%s-%d-%s", name, screen.width, screen.theme))
	}
}

// snap saves a picture of the page, if pictures were asked for.
func (b *tab) snap(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	png := run(b, chromedp.FullScreenshot(100))
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
