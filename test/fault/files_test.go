package fault

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/rig"
)

// Every job asks for the same names. The command's file says which job it was made for.
const filesConfig = `
flows:
  work:
    events: [job.completed]
    steps:
      - save: {to: media, name: "{{ .Artifact.ID }}.png", allow_private: true}
        retry: {first: 50ms}
      - name: make
        exec:
          command: printf %s "/$HOOKONCE_KEY/made.txt" > "$HOOKONCE_OUT/made.txt"
          save: {to: media, name: made.txt}
        retry: {first: 50ms}
`

// contentOf returns what the file at /JOB/ID must hold.
func contentOf(path string) string {
	if strings.HasSuffix(path, ".txt") {
		return path
	}
	return rig.Picture + strings.Repeat(path, 2000)
}

func TestKillsLeaveEveryFileWholeAndItsOwnAndEraseFindsTheRest(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		media := newBackend(t, func(w http.ResponseWriter, req *http.Request) {
			content := contentOf(req.URL.Path)
			fmt.Fprint(w, content[:len(content)/2])
			w.(http.Flusher).Flush()
			time.Sleep(20 * time.Millisecond)
			fmt.Fprint(w, content[len(content)/2:])
		})
		r.hurry()
		r.site.Env["TMPDIR"] = t.TempDir()
		r.site.Write("hookonce.yaml", filesConfig)

		var jobs []string
		killWhileSaving := func() {
			node := r.site.Serve()
			for range 6 {
				jobs = append(jobs, fmt.Sprint("job_", len(jobs)))
				node.Deliver("/", rig.CompletedWith(jobs[len(jobs)-1], strings.TrimSuffix(media, "/"), "a", "b"))
			}
			r.dawdle(150 * time.Millisecond)
			node.Kill()
		}
		for range rounds(4, 60) {
			killWhileSaving()
		}
		node := r.site.Serve()
		r.site.AwaitRuns(int64(len(jobs)), rig.Done)
		named := r.checkFiles(jobs)
		if found := r.site.FilesIn("media"); len(found) != named {
			t.Errorf("steps name %d files, and the folder holds %d: %q", named, len(found), found)
		}
		node.Kill()

		// These stay half saved, and the node that removes them is killed too.
		killWhileSaving()
		node = r.site.Serve("--paused")
		erasing := r.site.Launch(r.site.Command(append([]string{"erase"}, jobs...)...))
		r.dawdle(time.Second)
		node.Kill()
		erasing.Kill()
		if got := rig.JSON[rig.Erased](r.site, append([]string{"erase"}, jobs...)...)[0]; got.FilesPending > 0 || got.FilesRemoved < named {
			t.Errorf("erase says %+v, of %d files or more", got, named)
		}
		if left := r.site.FilesIn("media"); len(left) > 0 {
			t.Errorf("erase has left %q", left)
		}
		cutOff := scalar[int](t, r.db.open(t), `SELECT count(*) FROM attempts WHERE outcome = 'cut_off'`)
		t.Logf("%d jobs, %d files, %d attempts cut off", len(jobs), named, cutOff)
	})
}

// checkFiles reads the files that the jobs name, and returns how many there are.
func (r *trial) checkFiles(jobs []string) (count int) {
	r.t.Helper()
	for _, job := range jobs {
		files := r.site.Show(job).Files
		if len(files) != 3 {
			r.t.Errorf("%s has %d files, want 3", job, len(files))
		}
		for _, f := range files {
			count++
			if content, err := os.ReadFile(f.Location); string(content) != contentOf("/"+job+"/"+f.ID) {
				r.t.Errorf("%s of %s is not whole, or not its own: %d bytes, %v", f.Location, job, len(content), err)
			}
		}
	}
	return count
}
