package browser

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// The recipe of docs/deploy.md, on loopback, with Caddy's own certificate.
func TestCaddyRecipeOffersWebhooksAndTheConsole(t *testing.T) {
	t.Parallel()
	b, site, caddy := newTab(t), newSite(t), testbed.Program(t, "caddy")
	public := "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	admin := "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	server := site.Serve("--exec", "exit 65", "--admin", admin, "--admin-url", "https://"+public+"/hookonce")

	recipe, err := os.ReadFile(rig.RepoPath("packaging/Caddyfile"))
	if err != nil {
		t.Fatal(err)
	}
	site.Write("Caddyfile", "{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n}\n"+
		strings.NewReplacer("hooks.example.com", public, "127.0.0.1:8080", server.URL, "127.0.0.1:8081", admin).Replace(string(recipe)))
	proxy := exec.Command(caddy, "run")
	proxy.Dir, proxy.Env = site.Dir, []string{"HOME=" + site.Dir}
	site.Launch(proxy).AwaitLog("certificate obtained successfully")

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(site.Read(".local/share/caddy/pki/authorities/local/root.crt")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	rig.Eventually(t, "a 204 through Caddy", func() bool {
		status, _ := rig.Post(client, "https://"+public+"/?order=17", rig.Secret, rig.Completed("job_1"))
		return status == http.StatusNoContent
	})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for path, want := range map[string]int{"/hookonce/metrics": 404, "/hookonce/hookonce/metrics": 303, "/hookonce/readyz": 200, "/hookonce/api/v1/status": 401, "/metrics": 401} {
		if reply, err := client.Get("https://" + public + path); err != nil || reply.Body.Close() != nil || reply.StatusCode != want {
			t.Errorf("%s: got %v, %v; want %d", path, reply, err, want)
		}
	}

	login, err := client.PostForm("https://"+public+"/hookonce/login", url.Values{"token": {token}})
	if err != nil || login.Body.Close() != nil || len(login.Cookies()) != 1 || !login.Cookies()[0].Secure {
		t.Fatalf("a login got %v, %v; want a secure cookie", login, err)
	}

	laptop := rig.NewSite(t)
	laptop.Env["SSL_CERT_FILE"] = site.Path(".local/share/caddy/pki/authorities/local/root.crt")
	laptop.Env["HOOKONCE_SERVER"], laptop.Env["HOOKONCE_TOKEN"] = "https://"+public+"/hookonce", token
	site.AwaitStuck(1)
	rig.Contains(t, laptop.Run("verify"), "sound, with 2 events")
	laptop.Run("backup", "night.db")
	rig.Contains(t, laptop.Run("verify", "--db", "night.db"), "sound, with 2 events")

	b.logIn(laptop.Run("console"))
	b.sees("127.0.0.1 via 127.0.0.1")
	b.press("Events")
	b.press("job_1")
	b.sees("is dead at exec")

	// The session ends under the page, which must not find that out first.
	run(b, chromedp.Evaluate[bool](`Object.defineProperty(document, "hidden", {value: true}).hidden`))
	run(b, chromedp.Evaluate[bool](`fetch("logout", {method: "POST"}).then(() => window.loggedOut = true), true`))
	b.holds(`window.loggedOut === true`)
	b.press("Retry now")
	b.leave(chromedp.SendKeys("[name=token]", token+"\r"))
	b.sees("Retry job_1 at default/exec?")
	b.press("Do it now")
	b.sees("Retried default at exec", "attempt 2")
	b.holds(fmt.Sprintf(`location.href.startsWith(%q) && document.cookie === ""`, "https://"+public+"/hookonce/event?"))
	b.fits("proxied")
}
