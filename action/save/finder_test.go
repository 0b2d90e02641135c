package save_test

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/standard"
	"github.com/hookonce/hookonce/provider/sume"
)

// prediction is an attempt for a prediction of Replicate's that has succeeded.
func prediction(id string, output ...string) *hookonce.Attempt {
	body, _ := json.Marshal(map[string]any{"id": id, "status": "succeeded", "output": output})
	return &hookonce.Attempt{
		Provider: replicate.Provider{},
		Event:    hookonce.Event{Source: "replicate", Key: id + ":succeeded", Body: body},
	}
}

// at returns the origin's URL with another path.
func (o *origin) at(path string) string { return strings.Replace(o.url, "/file", path, 1) }

// A voiceService is a provider whose bodies are a file in base64.
type voiceService struct{ standard.Provider }

func (voiceService) Artifacts(e hookonce.Event) ([]hookonce.Artifact, bool, error) {
	return []hookonce.Artifact{{ID: "call", URL: "data:audio/mpeg;base64," + string(e.Body)}}, true, nil
}

func TestProviderSaysWhereItsFilesAre(t *testing.T) {
	p, sound := newFolder(t), fixture(t, "sound.mp3")
	a := withBody(base64.StdEncoding.EncodeToString(sound))
	a.Provider = voiceService{}
	if file := mustDo(t, p.Config, a)[0]; file.Type != "audio" || file.ContentType != "audio/mpeg" {
		t.Errorf("got %+v", file)
	}
	p.mustHold(t, map[string][]byte{"job_1/call.mp3": sound})
}

func TestOtherProviderHasTheTwoKnownShapesReadAndNoOther(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	for _, a := range []*hookonce.Attempt{attempt("job_1", o.image("a")), prediction("p1", o.at("/a.png"))} {
		a.Provider = standard.Provider{}
		mustDo(t, p.Config, a)
	}
	p.mustHold(t, map[string][]byte{"job_1/a.png": small, "p1%3Asucceeded/output-0.png": small})

	for body, forGood := range map[string]bool{
		`{"id":"1","status":"Ready","result":{"sample":"` + o.url + `"}}`:     retried,
		`{"id":"1","status":"succeeded","result":{"sample":"` + o.url + `"}}`: retried,
		`{"video":"` + o.url + `"}`:                                           retried,
		`{"status":200,"video":"` + o.url + `"}`:                              retried,
		`video=` + o.url:                                                      permanent,
	} {
		a := withBody(body)
		a.Provider = standard.Provider{}
		mustFail(t, p.Config, a, forGood, "set from")
	}
}

func TestFromNamesTheFiles(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	p.From = []string{"result.sample", "assets.image", "videos.#.url", "absent"}
	body := `{"id":"1","status":"Ready","result":{"sample":"@"},"assets":{"image":null},"videos":[{"url":"@"},{"url":"@"}]}`
	mustDo(t, p.Config, withBody(strings.ReplaceAll(body, "@", o.at("/a.png"))))

	form := withBody("absent=" + url.QueryEscape(o.at("/a.png")))
	form.Event.ContentType = "application/x-www-form-urlencoded"
	mustDo(t, p.Config, form)
	p.mustHold(t, map[string][]byte{
		"job_1/result-sample.png": small, "job_1/videos-url-0.png": small, "job_1/videos-url-1.png": small,
		"job_1/absent.png": small,
	})
}

func TestFromThatFindsNoURLFails(t *testing.T) {
	c := newFolder(t).Config
	c.From = []string{"result"}
	mustFail(t, c, withBody(`{"results":"x"}`), retried, "no artifacts", "from (result)")
	mustFail(t, c, withBody(`{"result":{"url":"x"}}`), permanent, "from names result", "an object")
	mustFail(t, c, withBody(`{"result":"pending"}`), permanent, `"result"`, "not an http or https URL")

	failed := withBody(`{"event":"job.failed"}`)
	failed.Provider = sume.Provider{}
	if files := mustDo(t, c, failed); len(files) > 0 {
		t.Errorf("a failed job gave %v", files)
	}
}

func inlineFilesAreSaved(t *testing.T, p place) {
	mustDo(t, p.Config, prediction("p1",
		serve(t, whole(small)).at("/a.png"),
		"data:image/png;base64,"+base64.StdEncoding.EncodeToString(small[:5000]),
		"data:image/png;base64,"+base64.RawURLEncoding.EncodeToString(small[:5002]),
		"data:text/csv;charset=utf-8,a,b%0A1,2",
	))
	mustFail(t, p.Config, prediction("p2", "data:image/png;base64,*"), permanent, "data URL")
	p.mustHold(t, map[string][]byte{
		"p1%3Asucceeded/output-0.png": small,
		"p1%3Asucceeded/output-1.png": small[:5000],
		"p1%3Asucceeded/output-2.png": small[:5002],
		"p1%3Asucceeded/output-3.csv": []byte("a,b\n1,2"),
	})
}

func TestEachFileHasItsTypeAndStage(t *testing.T) {
	poster := serve(t, whole(small)).image("a")
	poster.Stage = "poster"
	video := sume.Artifact{ID: "b", URL: serve(t, whole(fixture(t, "clip.mp4"))).url}
	var got []string
	for _, file := range mustDo(t, newFolder(t).Config, attempt("job_1", poster, video)) {
		got = append(got, file.Type+" "+file.Stage)
	}
	if want := []string{"image poster", "video "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
