package browser

import (
	"fmt"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestFiguresGoOnUnderAMouseThatRests(t *testing.T) {
	t.Parallel()
	b, site := newTab(t), newSite(t)
	server := site.Serve("--exec", "exit 65")
	server.Deliver("/", rig.Completed("job_dead"))
	site.AwaitRuns(1, rig.Dead)
	site.Run("pause", "default/exec")
	b.logIn(site.Run("console"))
	b.point(".steps button", 1)
	b.holds(`document.querySelector(".steps button").ariaLabel === "Pause default/exec"`)

	// The problem above the mouse goes away, and another comes that needs more room.
	const isStillThere = `document.querySelector(".steps tbody tr").matches(":hover")`
	site.Run("skip", "job_dead")
	b.holds(`document.querySelector(".problem, .steps .alarm") === null && ` + isStillThere)
	for i := range 2 {
		server.Deliver("/", rig.Completed(fmt.Sprint("job_", i)))
	}
	_, _ = rig.Post(rig.Client, server.URL, "a-wrong-secret", "{}")
	b.holds(`document.querySelector("#trouble.behind") !== null`)
	b.holds(`document.querySelector(".steps .alarm")?.innerText === "2" && ` + isStillThere)
	b.holds(`document.getElementById("stale").innerText === ""`)
	b.snap("resting")
	b.point("h1", 0)
	b.sees("2 runs at", "Rejections in the last day")
}

func TestVideoKeepsItsPlaceUntilItsEventIsErased(t *testing.T) {
	t.Parallel()
	b, site := newTab(t), newSite(t)
	site.Write("video.webm", sample(t, "clip.webm"))
	site.Write("image.png", sample(t, "image.png"))
	site.Write("hookonce.yaml", `
flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: files, save: {to: media, allow_private: true}}
      - {name: poster, exec: {command: 'cp image.png "$HOOKONCE_OUT"', save: {to: media}}}
`)
	server := site.Serve()
	rig.Eventually(t, "a pause", func() bool { return site.Try("pause", "deliver/poster").Status == 0 })
	site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "video.webm", "--label", "customer=cus_17")
	b.logIn(site.Run("console"))
	b.press("Events")
	b.press("job_1")
	b.holds(`document.querySelector("video")?.readyState > 0`)
	b.holds(`(video => (video.currentTime = window.place = video.duration / 2) > 0)(document.querySelector("video"))`)

	site.Run("resume", "--all")
	b.sees("image.png", "poster is done")
	b.holds(`(video => video.readyState > 0 && Math.abs(video.currentTime - place) < place / 10)(document.querySelector("video"))`)

	b.holds(`getSelection().selectAllChildren(document.querySelector("pre.body")), true`) // That holds up other updates.
	site.Run("erase", "job_1", "--yes")
	b.sees("Erased at")
	b.holds(`!/cus_17|job_id|Retention/.test(document.body.innerText) && document.querySelector("video") === null`)
	b.holds(`document.querySelectorAll(".progress .done").length === 2`)
	b.fits("erased")
}
