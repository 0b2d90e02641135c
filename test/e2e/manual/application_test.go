package manual

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const start = "docs/start.md"

// customer orders a video twice, as a double click would, and prints what the page shows at the end.
const customer = `
import { placeOrder } from "./orders.js";
import { showOrder } from "./page.js";

const [prompt, awaited] = process.argv.slice(2);
await placeOrder(prompt, "customer@example.com", prompt);
const label = {}, player = {};
showOrder(await placeOrder(prompt, "customer@example.com", prompt), label, player);
setInterval(() => {
  if (label.textContent === awaited) {
    console.log(player.src);
    process.exit();
  }
}, 10);
`

const backend = `
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { resubmit } from "./resubmit.js";

const answer = async (request, response) => response.end(JSON.stringify(await resubmit(await text(request), request.headers)));
createServer(answer).listen(process.argv[2], "127.0.0.1", () => console.log("ready"));
`

// An application is the folder in which the manual's TypeScript has been type-checked and compiled.
type application string

func buildApplication(t *testing.T) application {
	dir := rig.NPMProject(t)
	// If SUME_API_BASE_URL were ever not read, the request must still stay on this machine.
	orders := onLoopback(t, block(t, start, "3. Place an order", "ts"), "https://api.sume.com", "http://127.0.0.1:1")
	for name, code := range map[string]string{
		"orders.ts":   orders,
		"page.ts":     block(t, start, "4. Watch it in the browser", "ts"),
		"resubmit.ts": block(t, recipes, "Resubmit a failed job", "ts"),
		"test.ts":     block(t, recipes, "Test your application", "ts"),
		"customer.js": customer,
		"backend.js":  backend,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tools := rig.RepoPath("clients/typescript/node_modules")
	rig.Tool(t, dir, tools+"/.bin/tsc", "orders.ts", "page.ts", "resubmit.ts", "test.ts", "--strict", "--skipLibCheck",
		"--module", "nodenext", "--target", "es2023", "--typeRoots", tools+"/@types", "--types", "node")
	return application(dir)
}

// command prepares one of the application's programs, with the site's environment.
func (a application) command(t *testing.T, site *rig.Site, args ...string) *exec.Cmd {
	flags := []string{"--experimental-eventsource", "--no-warnings"}
	cmd := exec.CommandContext(t.Context(), testbed.Program(t, "node"), append(flags, args...)...)
	cmd.Dir = string(a)
	cmd.Env = site.Command().Env
	return cmd
}

// order places an order, and returns the player's source once the page shows the given status.
func (a application) order(t *testing.T, site *rig.Site, prompt, status string) string {
	page := site.Launch(a.command(t, site, "customer.js", prompt, status))
	page.Wait()
	return strings.TrimSpace(page.Log())
}

func TestApplicationOfTheManual(t *testing.T) {
	t.Parallel()
	app := buildApplication(t)
	for name, test := range map[string]func(*testing.T, application){
		"GoesFromNothingToProduction": goesFromNothingToProduction,
		"ResubmitsAndThenRefunds":     resubmitsAndThenRefunds,
		"PassesItsOwnTest":            passesItsOwnTest,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, app)
		})
	}
}

// siteWithFakeSume returns a site whose environment leads to a running hookonce fake, and to the address of its own server.
func siteWithFakeSume(t *testing.T) *rig.Site {
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Env["HOOKONCE_LISTEN"] = "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	site.Env["HOOKS_URL"] = "http://" + site.Env["HOOKONCE_LISTEN"]
	site.Env["HOOKONCE_ADMIN_TOKEN"] = rig.OperatorToken
	site.Env["APP_TOKEN"] = rig.AppToken
	site.Env["SUME_API_KEY"] = "the-key-of-the-fake"
	fake := site.Launch(site.Command("fake"))
	site.Env["SUME_API_BASE_URL"] = fake.Await(regexp.MustCompile(`SUME_API_BASE_URL=(\S+)\n`))[1]
	return site
}

func goesFromNothingToProduction(t *testing.T, app application) {
	site := siteWithFakeSume(t)
	outside := startService(t)
	bucket := testbed.S3(t)
	site.Env["DATABASE_URL"] = testbed.Postgres(t).Database(t)
	site.Env["RESEND_API_KEY"] = serviceKey
	site.Env["SLACK_URL"] = outside.URL + "/slack"
	// The bucket has no host name, and the fake's files are on loopback.
	site.Env["HOOKONCE_CONFIG_TEXT"] = onLoopback(t, block(t, start, "1. Configure", "yaml"),
		"https://api.resend.com", outside.URL, "path_style: false", "allow_private: true",
		"reconcile: true", `reconcile: {base_url: "`+site.Env["SUME_API_BASE_URL"]+`"}`)
	_, secrets, _ := strings.Cut(block(t, start, "2. Deploy", "sh"), "fly secrets set")
	onlyInTests := []string{"PATH", "HOME", "GORACE", "HOOKONCE_LISTEN", "SUME_API_BASE_URL"}
	for name := range site.Env {
		if !slices.Contains(onlyInTests, name) {
			rig.Contains(t, secrets, " "+name+"=")
		}
	}
	// These are what fly storage create and the image set.
	site.Env["BUCKET_NAME"] = bucket.Bucket
	site.Env["AWS_ENDPOINT_URL_S3"] = bucket.Endpoint
	site.Env["AWS_ACCESS_KEY_ID"] = bucket.AccessKey
	site.Env["AWS_SECRET_ACCESS_KEY"] = bucket.SecretKey
	site.Env["HOOKONCE_CONTAINER"] = "true"
	server := site.Serve()

	probe := regexp.MustCompile(`path = "(.*)"`).FindStringSubmatch(block(t, start, "2. Deploy", "toml"))[1]
	rig.Caller{T: t, Base: server.URL}.Want(http.StatusOK, "GET "+probe, "")

	onThePage := app.order(t, site, "a cat", "done")
	sent := outside.await(t, "/emails")
	sent.wantCredentials(t, serviceKey)
	email := sent.message(t)
	if email.To != "customer@example.com" {
		t.Errorf("the email is %+v", email)
	}
	for _, link := range []string{onThePage, email.Text} {
		inTheBucket := rig.Caller{T: t}.Try("GET "+link, "").Header.Get("Location")
		if _, video := rig.Get(t, inTheBucket); video != rig.RepoFile(t, "provider/sume/sumetest/clip.webm") {
			t.Errorf("%s gives %.100q", link, video)
		}
	}
	if events := site.Events("--source", "sume"); len(events) != 1 {
		t.Errorf("one order made these jobs: %+v", events)
	}

	site.Run("expect", "job_late", "--within", "1s")
	rig.Contains(t, outside.await(t, "/slack").message(t).Text, "job_late")

	backup := exec.CommandContext(t.Context(), "sh", "-c", onLoopback(t, block(t, start, "5. Keep it running", "sh")))
	backup.Dir, backup.Env = site.Dir, site.Command().Env
	site.Launch(backup).Wait()
	rig.Contains(t, site.Run("events", "list", "--db", "backup.db"), "job.completed")
}

func resubmitsAndThenRefunds(t *testing.T, app application) {
	site := siteWithFakeSume(t)
	stripe := startService(t)
	port := testbed.FreePorts(t, 1)[0]
	site.Env["BACKEND_URL"] = "http://127.0.0.1:" + port
	site.Env["FORWARD_SECRET"] = "whsec_dGhlLXNlY3JldC1vZi10aGUtYmFja2VuZA=="
	site.Env["STRIPE_KEY"] = serviceKey
	site.Launch(app.command(t, site, "backend.js", port)).AwaitLog("ready")

	// The two recipes are joined as the page says. These orders have no payment, so the prompt stands in for it.
	condition := regexp.MustCompile("`(if: .*resubmitted.*)`").FindStringSubmatch(rig.RepoFile(t, recipes))[1]
	_, refund, _ := strings.Cut(block(t, recipes, "Refund a failed order", "yaml"), "steps:\n")
	site.Write("hookonce.yaml", "url: ${HOOKS_URL}\nadmin: /hookonce\napp_tokens: ${APP_TOKEN}\n"+
		block(t, recipes, "Resubmit a failed job", "yaml")+
		onLoopback(t, refund, "https://api.stripe.com", stripe.URL, "order.payment", "order.prompt",
			"name: refund\n", "name: refund\n        "+condition+"\n")+
		"  deliver: {events: [job.completed], steps: [{context: {within: 1m}}]}\n")
	site.Serve()

	app.order(t, site, "flaky", "done")
	app.order(t, site, "busy", "failed")
	if first := stripe.await(t, "/v1/refunds"); first.body != "payment_intent=busy" {
		t.Errorf("the first refund is %s", first.body)
	}
	if failures := site.Events("--type", "job.failed"); len(failures) != 1+3 {
		t.Errorf("%d jobs failed, want one of the flaky order and three of the busy one", len(failures))
	}
}

func passesItsOwnTest(t *testing.T, app application) {
	const heading = "Test your application"
	ports := testbed.FreePorts(t, 3)
	freePorts := []string{":8080", ":" + ports[0], ":9000", ":" + ports[1], ":2525", ":" + ports[2]}
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	delete(site.Env, "HOOKONCE_LISTEN")
	delete(site.Env, rig.SecretVariable)
	site.Write("test.yaml", onLoopback(t, block(t, recipes, heading, "yaml"), freePorts...))
	for _, line := range rig.Lines(onLoopback(t, block(t, recipes, heading, "sh"), freePorts...)) {
		words := strings.Fields(strings.TrimSuffix(line, "&"))
		if words[0] == "hookonce" {
			site.Launch(site.Command(words[1:]...)).AwaitLog("127.0.0.1:")
			continue
		}
		for _, exported := range words[1:] {
			name, value, _ := strings.Cut(exported, "=")
			site.Env[name] = value
		}
	}
	site.Launch(app.command(t, site, "test.js")).Wait()
}
