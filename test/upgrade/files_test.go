package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/rig"
)

const filesConfig = `url: ` + rig.LinkBase + `
flows:
  f:
    events: [job.completed]
    steps:
      - save: {to: media, name: "{{ .Artifact.ID }}.png", link: 1h, allow_private: true}
      - {name: tell, exec: {command: "cat > $HOOKONCE_KEY.json", input: envelope}}
`

// oldLink has the release save a job's one file, and returns the request for its link.
func oldLink(t *testing.T, site *rig.Site, old *rig.Server, media, job, id string) string {
	t.Helper()
	old.Deliver("/", rig.CompletedWith(job, media, id))
	var event struct {
		Runs []struct {
			Outputs struct {
				Save struct{ Files []rig.SavedFile }
			}
		}
	}
	rig.Eventually(t, "the file of "+job, func() bool {
		shown, _ := oldCommand(t, site, "events", "show", job, "--json").Output()
		return json.Unmarshal(shown, &event) == nil && len(event.Runs[0].Outputs.Save.Files) > 0
	})
	return "GET " + strings.TrimPrefix(event.Runs[0].Outputs.Save.Files[0].URL, rig.LinkBase)
}

func TestOldFilesGetRowsAndKeepTheirLinks(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store) {
		media := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, rig.Picture, r.URL.Path)
		}))
		defer media.Close()
		site := rig.NewSite(t)
		site.Env["HOOKONCE_DB"] = s.address
		site.Write("hookonce.yaml", filesConfig)
		old := startOld(t, s, site)
		runOld(t, site, "pause", "f/tell")
		replaced := oldLink(t, site, old, media.URL, "older", "shared")
		time.Sleep(time.Second) // Links of one path and one second are the same link.
		kept := oldLink(t, site, old, media.URL, "newer", "shared")
		erased := oldLink(t, site, old, media.URL, "erased", "private")
		old.Stop()

		// No server has made the rows yet.
		if got := rig.JSON[rig.Erased](site, "erase", "erased")[0]; got.FilesPending != 1 {
			t.Errorf("erase says %+v", got)
		}
		customer := rig.Caller{T: t, Base: site.Serve().URL}
		customer.Want(http.StatusGone, erased, "")
		rig.Eventually(t, "the erased file to go", func() bool {
			return slices.Equal(site.FilesIn("media"), []string{"shared.png"})
		})
		customer.Want(http.StatusGone, replaced, "")
		rig.Contains(t, customer.Want(http.StatusOK, kept, "").Body, "/newer/")

		site.Run("erase", "older")
		site.Run("resume", "f/tell")
		site.Run("wait", "newer")
		var envelope struct{ Files []rig.SavedFile }
		check(t, json.Unmarshal([]byte(site.Read("newer.json")), &envelope))
		fresh := "GET " + strings.TrimPrefix(envelope.Files[0].URL, rig.LinkBase)
		rig.Contains(t, customer.Want(http.StatusOK, fresh, "").Body, "/newer/")

		site.Run("erase", "newer")
		rig.Eventually(t, "the old link to stop", func() bool { return customer.Try(kept, "").Status == http.StatusGone })
		if left := site.FilesIn("media"); len(left) > 0 {
			t.Errorf("erase has left %q", left)
		}
	})
}
