package files

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

const workersFlow = `
flows:
  f:
    events: [job.completed]
    steps:
      - name: draw
        pull: {token: ` + gpuToken + `, save: {to: media, max_size: 3MiB}}
        retry: {first: 1ms}
      - {name: plain, pull: ` + gpuToken + `}
`

func startWorkersFlow(t *testing.T) (*rig.Site, rig.Caller) {
	site := rig.OnePortSite(t, workersFlow)
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	return site, rig.Caller{T: t, Base: server.URL + "/hookonce/api/v1/work/f", Token: gpuToken}
}

func claimLease(t *testing.T, worker rig.Caller, step string) string {
	t.Helper()
	var answer struct {
		Tasks []struct {
			Lease string `json:"lease"`
		} `json:"tasks"`
	}
	body := worker.Want(http.StatusOK, "POST /"+step+"/claim", `{"wait":"20s"}`).Body
	if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Tasks) != 1 {
		t.Fatalf("the claim got %s", body)
	}
	return answer.Tasks[0].Lease
}

func TestWorkersFilesAreCheckedAndOnlyTheLastAttemptsStay(t *testing.T) {
	t.Parallel()
	site, worker := startWorkersFlow(t)
	lease := claimLease(t, worker, "draw")
	put := func(status int, name, content string) {
		t.Helper()
		worker.Want(status, "PUT /draw/files/"+name, content, "Hookonce-Lease", lease)
	}
	worker.Want(http.StatusBadRequest, "PUT /draw/files/a.png", rig.Picture)
	put(http.StatusBadRequest, "%2E%2E%2Fa.png", rig.Picture)
	put(http.StatusBadRequest, ".hookonce-partial/a.png", rig.Picture)
	put(http.StatusUnprocessableEntity, "a.mp4", "<!doctype html><title>Bad gateway</title>")
	put(http.StatusRequestEntityTooLarge, "a.png", rig.Picture+strings.Repeat("x", 3<<20))
	put(http.StatusNoContent, "draft.png", rig.Picture)
	worker.Want(http.StatusNoContent, "POST /draw/fail", `{"error":"no","lease":"`+lease+`"}`)
	put(http.StatusConflict, "late.png", rig.Picture)

	lease = claimLease(t, worker, "draw")
	large := rig.Picture + strings.Repeat("x", 2<<20)
	put(http.StatusNoContent, "final.png", rig.Picture)
	put(http.StatusNoContent, "final.png", large)
	worker.Want(http.StatusNoContent, "POST /draw/done", `{"lease":"`+lease+`"}`)
	if files := site.Show("job_1").Files; len(files) != 1 || site.Read("media/job_1/final.png") != large {
		t.Errorf("the event has the files %+v", files)
	}
	rig.Eventually(t, "the draft to be removed", func() bool { return len(site.FilesIn("media")) == 1 })

	refused := worker.Want(http.StatusBadRequest, "PUT /plain/files/a.png", rig.Picture,
		"Hookonce-Lease", claimLease(t, worker, "plain"))
	rig.Contains(t, refused.Body, "add save")
}

func TestWorkerThatLosesItsLeaseWhileSendingSavesNothing(t *testing.T) {
	t.Parallel()
	site, worker := startWorkersFlow(t)
	body, sending := io.Pipe()
	req, _ := http.NewRequest(http.MethodPut, worker.Base+"/draw/files/a.png", body)
	req.Header.Set("Authorization", "Bearer "+gpuToken)
	req.Header.Set("Hookonce-Lease", claimLease(t, worker, "draw"))
	status := make(chan int, 1)
	go func() {
		defer close(status)
		if resp, err := rig.Client.Do(req); err == nil {
			_ = resp.Body.Close()
			status <- resp.StatusCode
		}
	}()
	_, _ = io.WriteString(sending, rig.Picture+strings.Repeat("x", 100_000))
	rig.Eventually(t, "the upload to begin", func() bool { return len(site.FilesIn("media")) == 1 })
	site.Run("skip", "job_1")
	_ = sending.Close()
	if got := <-status; got != http.StatusConflict {
		t.Errorf("the upload got %d", got)
	}
	if left := site.FilesIn("media"); len(left) > 0 {
		t.Errorf("the folder holds %q", left)
	}
}

func TestCommandsSymbolicLinkIsNotFollowed(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["TMPDIR"] = t.TempDir()
	site.Write("hookonce.yaml", `
flows:
  f:
    events: [job.completed]
    steps:
      - exec:
          command: echo hello > "$HOOKONCE_OUT/a.txt"; ln -s "$PWD/hookonce.yaml" "$HOOKONCE_OUT/b.txt"
          save: media
`)
	site.Serve().Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)
	rig.Contains(t, site.Show("job_1").Runs[0].Error, `"b.txt" is a symbolic link`)
	if left := append(site.FilesIn("media"), site.FilesIn(site.Env["TMPDIR"])...); len(left) > 0 {
		t.Errorf("these are left: %q", left)
	}
}
