package upgrade

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// A studio is a deployment with one configuration, which the release runs until it is upgraded.
type studio struct {
	t       *testing.T
	store   store
	site    *rig.Site
	node    *rig.Server
	backend *backend
}

// newStudio starts the release. The configuration's arguments are the backend's URL and the settings of a bucket.
func newStudio(t *testing.T, s store, s3 *testbed.S3Server, configuration string) *studio {
	u := &studio{t: t, store: s, backend: newBackend(t)}
	bucket := fmt.Sprintf(`to: "s3://%s/%s", endpoint: %q, region: us-east-1`, s3.Bucket, rand.Text(), s3.Endpoint)
	u.site = rig.OnePortSite(t, fmt.Sprintf(configuration, u.backend.url, bucket))
	u.site.Env["HOOKONCE_DB"] = s.address
	u.site.Env["AWS_ACCESS_KEY_ID"] = s3.AccessKey
	u.site.Env["AWS_SECRET_ACCESS_KEY"] = s3.SecretKey
	u.node = startOld(t, s, u.site)
	return u
}

// upgrade takes the steps of the changelog, and mends the backend meanwhile.
func (u *studio) upgrade() {
	u.site.Write("body.json", rig.CompletedWith("sample", u.backend.url, "picture"))
	u.site.Run("test", "--body", "body.json")
	u.site.Run("backup", "backup.db")
	u.node.Stop()
	u.store.wantFormat(releaseFormat)
	u.backend.isMended.Store(true)
	u.node = u.site.Serve()
	u.store.wantMigrated()
}

func (u *studio) app() rig.Caller {
	return rig.Caller{T: u.t, Base: u.node.URL + "/hookonce/api/v1", Token: rig.AppToken}
}

func (u *studio) worker() rig.Caller {
	return rig.Caller{T: u.t, Base: u.app().Base + "/work/deliver/gpu", Token: gpuToken}
}

func (u *studio) decode(answer rig.Answer, into any) {
	u.t.Helper()
	check(u.t, json.Unmarshal([]byte(answer.Body), into))
}

// deliver sends a job with one file. The jobs of a customer are a group.
func (u *studio) deliver(key, customer string) {
	u.t.Helper()
	body := rig.CompletedWith(key, u.backend.url, "picture")
	if customer != "" {
		body = strings.Replace(body, "{", fmt.Sprintf(`{"customer":%q,`, customer), 1)
	}
	u.node.Deliver("/", body)
}

type task struct {
	Lease          string
	IdempotencyKey string `json:"idempotency_key"`
	Envelope       envelope
}

func (u *studio) claim() task {
	u.t.Helper()
	var claimed struct{ Tasks []task }
	rig.Eventually(u.t, "a task", func() bool {
		u.decode(u.worker().Want(http.StatusOK, "POST /claim", `{"wait": "1s"}`), &claimed)
		return len(claimed.Tasks) > 0
	})
	return claimed.Tasks[0]
}

func (u *studio) event(key string) (e event) {
	u.t.Helper()
	u.decode(u.app().Want(http.StatusOK, "GET /events/sume/"+key, ""), &e)
	return e
}

// awaitRun waits for the step, the state and the reason to wait, if any, of an event's run.
func (u *studio) awaitRun(key, want string) {
	u.t.Helper()
	rig.Eventually(u.t, key+" to be at "+want, func() bool {
		run := u.event(key).Runs[0]
		return strings.TrimSpace(run.Step+" "+run.State+" "+run.WaitsFor) == want
	})
}

// open fetches a link as a browser would.
func (u *studio) open(link string) rig.Answer {
	u.t.Helper()
	browser := rig.Caller{T: u.t}
	answer := browser.Try("GET "+strings.Replace(link, rig.LinkBase, u.node.URL, 1), "")
	if answer.Status == http.StatusFound {
		return browser.Try("GET "+answer.Header.Get("Location"), "")
	}
	return answer
}

// wantFiles checks that each link opens the file of a job.
func (u *studio) wantFiles(key string, links ...string) {
	u.t.Helper()
	for _, link := range links {
		if got := u.open(link); got.Body != rig.Picture+key {
			u.t.Errorf("the link %q of %s got %d %.200q", link, key, got.Status, got.Body)
		}
	}
}

// An event is the part of its JSON that both releases have.
type event struct {
	Runs []struct {
		standing
		Outputs outputs
	}
	Attempts []rig.Attempt
}

// A standing is where a run is, and why.
type standing struct {
	Step, State, Error string
	WaitsFor           string    `json:"waits_for"`
	DueAt              time.Time `json:"due_at"`
}

type outputs struct {
	Folder, Bucket struct{ Files []rig.SavedFile }
	Order          json.RawMessage
}
