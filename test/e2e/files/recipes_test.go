package files

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

const gpuToken = "the-token-of-the-gpu-worker"

// recipe returns the blocks of code under a heading of the manual, for a server at url.
func recipe(t *testing.T, heading, url string) (blocks []string) {
	t.Helper()
	_, text, found := strings.Cut(rig.RepoFile(t, "docs/recipes.md"), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("the manual has no recipe %q", heading)
	}
	text, _, _ = strings.Cut(text, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, strings.ReplaceAll(block[1], "https://hooks.example.com", url))
	}
	return blocks
}

// followRecipe starts a recipe's server, and completes a job that has a video.
func followRecipe(t *testing.T, heading string) (site *rig.Site, mail *testbed.SMTPServer, blocks []string) {
	t.Helper()
	testbed.SkipIfShort(t, "it runs ffmpeg")
	testbed.Program(t, "ffmpeg")
	testbed.Program(t, "jq")
	addr := "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	blocks = recipe(t, heading, "http://"+addr)
	mail = testbed.SMTP(t, testbed.SMTPConfig{})
	site = rig.NewSite(t)
	site.Env["SMTP_URL"] = mail.URL
	site.Env["GPU_TOKEN"] = gpuToken
	site.Env["HOOKONCE_ADMIN_TOKEN"] = rig.OperatorToken
	if strings.Contains(blocks[0], "admin:") {
		delete(site.Env, "HOOKONCE_ADMIN")
	}
	site.Write("hookonce.yaml", strings.Replace(blocks[0], "- save: {", "- save: {allow_private: true, ", 1))
	server := site.Serve("--listen", addr)
	video := rig.RepoFile(t, "provider/sume/sumetest/clip.webm")
	rig.CompleteJob(t, rig.FakeSume(t), "job_1", server.URL, sumetest.Ending{Files: []sumetest.File{
		{Name: "clip.webm", ContentType: "video/webm", Content: []byte(video)},
	}})
	return site, mail, blocks
}

// mailedTypes returns the content type that each link in the one email opens.
func mailedTypes(t *testing.T, mail *testbed.SMTPServer) string {
	t.Helper()
	rig.Eventually(t, "the email", func() bool { return len(mail.Messages()) > 0 })
	var types []string
	for _, link := range regexp.MustCompile(`http://\S+`).FindAllString(mail.Messages()[0].Text, -1) {
		_, body := rig.Get(t, link)
		types = append(types, http.DetectContentType([]byte(body)))
	}
	return strings.Join(types, " ")
}

func TestRecipeEmailsAVideoAndItsThumbnail(t *testing.T) {
	t.Parallel()
	site, mail, _ := followRecipe(t, "Make a thumbnail")
	if got := mailedTypes(t, mail); got != "video/webm image/jpeg" {
		t.Errorf("the links open: %s", got)
	}
	rig.Contains(t, site.Run("test", "job_1"), "Preview: https://link.invalid/thumb/")
}

func TestRecipeGetsAVideoBackFromAWorker(t *testing.T) {
	t.Parallel()
	site, mail, blocks := followRecipe(t, "Get a video back from a GPU worker")
	gpu := rig.NewSite(t)
	gpu.Env["HOOKONCE_TOKEN"] = gpuToken
	gpu.Write("upscale.sh", blocks[1])
	gpu.Launch(gpu.Command(strings.Fields(blocks[2])[2:]...))
	if got := mailedTypes(t, mail); got != "video/mp4" {
		t.Errorf("the link opens: %s", got)
	}
	if files := site.Show("job_1").Files; len(files) != 2 || files[1].Step != "upscale" || files[1].ID != "upscaled.mp4" {
		t.Errorf("the event has the files %+v", files)
	}
}
