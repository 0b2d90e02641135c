package files

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/rig"
)

// senderRecipeSite returns a site with the configuration under a heading of the manual's page on providers.
// It differs only in that it may fetch from loopback.
func senderRecipeSite(t *testing.T, heading string) *rig.Site {
	manual, err := os.ReadFile(rig.RepoPath("docs/providers.md"))
	found := regexp.MustCompile("(?s)# " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(manual)
	if found == nil {
		t.Fatalf("the manual has no recipe for %s: %v", heading, err)
	}
	recipe := strings.Replace(string(found[1]), "save: {", "save: {allow_private: true, ", 1)
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(recipe, rig.Secret))
	return site
}

func hexHMAC(text string) string {
	mac := hmac.New(sha256.New, []byte(rig.Secret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func proveByToken(r *http.Request, _ string) { r.URL.RawQuery = "token=" + rig.Secret }

func proveAsBFL(r *http.Request, body string) {
	r.Header.Set("X-BFL-Signature", "sha256="+hexHMAC(body))
}

func proveAsMux(r *http.Request, body string) {
	now := fmt.Sprint(time.Now().Unix())
	r.Header.Set("Mux-Signature", "t="+now+",v1="+hexHMAC(now+"."+body))
}

var senderRecipes = []struct {
	heading, source string
	prove           func(r *http.Request, body string)
	bodies          []string // FILE stands for a URL.
	runs            int64
	files           []string // Patterns, below ./media.
}{
	{"Luma", "luma", proveByToken, []string{
		`{"id":"j1","state":"dreaming","assets":null}`,
		`{"id":"j1","state":"completed","assets":{"video":"FILE","image":"FILE"}}`,
		`{"id":"j2","state":"completed","assets":{"video":null,"image":"FILE"}}`,
		`{"id":"j3","state":"failed","assets":null}`,
	}, 2, []string{"j1*/assets-video.*", "j1*/assets-image.*", "j2*/assets-image.*"}},
	{"Kling", "kling", proveByToken, []string{
		`{"id":"j1","status":"processing"}`,
		`{"id":"j1","status":"succeeded","outputs":[{"type":"video","id":"v1","url":"FILE","duration":"5"}]}`,
		`{"id":"j2","status":"failed","message":"Refused."}`,
	}, 1, []string{"j1*/outputs-url-0.*"}},
	{"Kling's older API", "kling", proveByToken, []string{
		`{"task_id":"j1","task_status":"processing"}`,
		`{"task_id":"j1","task_status":"succeed","task_result":{"videos":[{"id":"v1","url":"FILE","duration":"5"}]}}`,
		`{"task_id":"j2","task_status":"succeed","task_result":{"images":[{"index":0,"url":"FILE"},{"index":1,"url":"FILE"}]}}`,
	}, 2, []string{"j1*/task_result-videos-url-0.*", "j2*/task_result-images-url-0.*", "j2*/task_result-images-url-1.*"}},
	{"Black Forest Labs", "bfl", proveAsBFL, []string{
		`{"id":"j1","status":"Ready","result":{"sample":"FILE"}}`,
		`{"id":"j2","status":"Error","error":"content_policy_violation"}`,
		`{"task_id":"j3","status":"SUCCESS","result":{"sample":"FILE"}}`,
	}, 2, []string{"j1*/result-sample.*", "sha256*/result-sample.*"}},
	{"Mux", "mux", proveAsMux, []string{
		`{"id":"e1","type":"video.asset.ready","data":{"id":"a1"}}`,
		`{"id":"e2","type":"video.asset.master.ready","data":{"id":"a1","master":{"url":"FILE"}},"attempts":[]}`,
		`{"id":"e2","type":"video.asset.master.ready","data":{"id":"a1","master":{"url":"FILE"}},"attempts":[{}]}`,
	}, 1, []string{"e2/data-master-url.*"}},
}

func TestManualsRecipesSaveEachFinishedJobOnce(t *testing.T) {
	t.Parallel()
	media := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rig.Picture) }))
	t.Cleanup(media.Close)
	for _, recipe := range senderRecipes {
		t.Run(recipe.heading, func(t *testing.T) {
			t.Parallel()
			site := senderRecipeSite(t, recipe.heading)
			server := site.Serve()
			post := func(body string, prove func(*http.Request, string), want int) {
				req, _ := http.NewRequest(http.MethodPost, server.URL+"/"+recipe.source, strings.NewReader(body))
				prove(req, body)
				resp, err := rig.Client.Do(req)
				if err != nil || resp.Body.Close() != nil || resp.StatusCode != want {
					t.Fatalf("%s: got %v, %v; want %d", body, resp, err, want)
				}
			}
			for _, body := range recipe.bodies {
				body = strings.ReplaceAll(body, "FILE", media.URL+"/a.png")
				post(body, func(*http.Request, string) {}, http.StatusUnauthorized)
				post(body, recipe.prove, http.StatusOK)
				post(body, recipe.prove, http.StatusOK)
			}
			site.AwaitRuns(recipe.runs, rig.Done)
			if runs := site.Status().Runs; runs[rig.Done] != recipe.runs || runs[rig.Waiting]+runs[rig.Running]+runs[rig.Dead] > 0 {
				t.Errorf("the runs are %v", runs)
			}
			for _, pattern := range recipe.files {
				if found, _ := filepath.Glob(site.Path("media/" + pattern)); len(found) != 1 {
					t.Errorf("%s matches %q", pattern, found)
				}
			}
			if strings.Contains(server.Log(), rig.Secret) {
				t.Error("the secret is in the log")
			}
		})
	}
}

func TestSaveKnowsTheFilesOfFalAndElevenLabs(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("cat.png", rig.Picture)
	site.Write("hookonce.yaml", `
sources:
  fal: {provider: fal, user_id: user_1, jwks_url: "file:key.json"}
  voice: {provider: elevenlabs, secrets: [wsec_1]}
flows:
  keep:
    source: [fal, voice]
    events: ["*"]
    steps:
      - save: {to: media, name: "{{ .Artifact.ID }}.{{ .Artifact.Ext }}", allow_private: true}
`)
	server := site.Serve()
	for _, args := range [][]string{
		{"fal", "--file", "cat.png"}, {"fal", "--event", "ERROR"},
		{"voice", "--file", "cat.png"}, {"voice", "--event", "post_call_audio"}, {"voice", "--event", "post_call_transcription"},
	} {
		site.Run(append([]string{"send", "--url", server.URL + "/" + args[0], "--source"}, args...)...)
	}
	site.AwaitRuns(5, rig.Done)
	if site.Read("media/images-0.png") != rig.Picture || site.Read("media/content.png") != rig.Picture ||
		!strings.HasPrefix(site.Read("media/audio.mp3"), "\xFF\xFB") {
		saved, _ := os.ReadDir(site.Path("media"))
		t.Errorf("the files are %v", saved)
	}
}
