package save_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/setting"
)

func withBody(body string) *hookonce.Attempt {
	return &hookonce.Attempt{Event: hookonce.Event{Key: "job_1", Body: []byte(body)}}
}

func TestCompletedJobWithNoArtifactsFailsUnlessAllowed(t *testing.T) {
	for _, payload := range []string{``, `,"payload":null`, `,"payload":{"artifacts":[]}`} {
		p, a := newFolder(t), withBody(`{"event":"job.completed"`+payload+`}`)
		mustFail(t, p.Config, a, retried, "no artifacts", "allow_empty")

		p.AllowEmpty = true
		if output, _ := json.Marshal(save.Output{Files: mustDo(t, p.Config, a)}); string(output) != `{"files":[]}` {
			t.Errorf("output = %s", output)
		}
	}
}

func TestJobThatDidNotCompleteHasNothingToSave(t *testing.T) {
	p := newFolder(t)
	p.Refetch = func(context.Context, hookonce.Event) ([]byte, error) { return nil, errors.New("asked again") }
	for _, event := range []string{"job.failed", "job.canceled"} {
		if files := mustDo(t, p.Config, withBody(`{"event":"`+event+`"}`)); len(files) > 0 {
			t.Errorf("%s gave %v", event, files)
		}
	}
}

func TestBodyThatIsNotAJobFailsForGood(t *testing.T) {
	mustFail(t, newFolder(t).Config, withBody("hello"), permanent, "JSON")
}

func TestRefetchFindsArtifactsThatCameLate(t *testing.T) {
	p, full := newFolder(t), attempt("job_1", serve(t, whole(small)).image("a"))
	var body []byte
	var err error
	p.Refetch = func(_ context.Context, e hookonce.Event) ([]byte, error) {
		if e.Key != "job_1" {
			t.Errorf("asked for %q", e.Key)
		}
		return body, err
	}

	body = attempt("job_1").Event.Body
	mustFail(t, p.Config, attempt("job_1"), retried, "no artifacts")

	p.AllowEmpty = true // Which is no excuse for not knowing.
	body = []byte(page)
	mustFail(t, p.Config, attempt("job_1"), retried, "JSON")
	err = errors.New("the API is down")
	mustFail(t, p.Config, attempt("job_1"), retried, "the API is down")

	body, err = full.Event.Body, nil
	mustDo(t, p.Config, attempt("job_1"))
	p.mustHold(t, map[string][]byte{"job_1/a.png": small})

	err = errors.New("asked with no need")
	mustDo(t, p.Config, full)
}

// mistakes lists the settings that err names.
func mistakes(err error) (names []string) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			names = append(names, mistakes(err)...)
		}
	} else if mistake, ok := errors.AsType[*setting.Error](err); ok {
		names = append(names, mistake.Name)
	}
	slices.Sort(names)
	return names
}

func TestNewReportsEveryMistake(t *testing.T) {
	for _, c := range []struct {
		config save.Config
		want   string
	}{
		{save.Config{To: "files"}, ""},
		{save.Config{To: "S3://media/a/b/", Endpoint: "s3.example.invalid:9000", Region: "auto"}, ""},
		{save.Config{}, "to"},
		{save.Config{To: "gs://media"}, "to"},
		{save.Config{To: "s3:/media"}, "to"},
		{save.Config{To: "~/media"}, "to"},
		{save.Config{To: "s3://media/../a"}, "to"},
		{save.Config{To: "s3://key:s3cret@media"}, "to"},
		{save.Config{To: "s3://media", Endpoint: "https://key:s3cret@example.invalid"}, "endpoint"},
		{save.Config{To: "s3://media", MaxSize: 1 << 40}, "max_size"},
		{save.Config{To: "files", Endpoint: "https://example.invalid", Region: "auto"}, "endpoint region"},
		{save.Config{To: "files", Name: "{{ .Artifact.Name }}"}, "name"},
		{save.Config{To: "files", Name: "/{{ .Key }}"}, "name"},
		{save.Config{To: "files", Name: "../{{ .Key }}"}, "name"},
		{save.Config{To: "s3://media", Endpoint: "https://example.invalid/storage/v1/s3"}, ""},
		{save.Config{To: "s3://media", Endpoint: "https://example.invalid/media"}, "endpoint"},
		{save.Config{To: "s3://media", Endpoint: "https://{{.Key}}.example.invalid"}, "endpoint"},
		{save.Config{To: "s3://media", Endpoint: "$R2_ENDPOINT"}, "endpoint"},
		{save.Config{To: "s3://media", Region: "$REGION"}, "region"},
		{save.Config{To: "s3://media/{{ .Key }}"}, "to"},
		{save.Config{To: "s3://media/a?region=auto"}, "to"},
		{save.Config{To: "files/$TENANT"}, "to"},
		{save.Config{To: "files", Name: "$PREFIX/{{ .Key }}"}, "name"},
		{save.Config{To: "files", Name: "{ .Key }.png"}, "name"},
		{save.Config{To: "files", Name: "{{ $KEY := .Key }}{{ $KEY }}.png"}, ""},
		{save.Config{To: "files", From: []string{"$.a.b", "body:c", `d.#(type=="image/png")#.url`}}, ""},
		{save.Config{To: "files", From: []string{"{{ .Body.url }}"}}, "from"},
		{save.Config{To: "files", From: []string{"a, b"}}, "from"},
		{save.Config{To: "files", From: []string{"https://example.invalid/a"}}, "from"},
		{save.Config{To: "files", From: []string{""}}, "from"},
		{save.Config{To: "files", From: []string{"a.url", "a.#.url"}}, "from"},
		{save.Config{To: "files", Link: time.Hour}, "link"},
		{save.Config{To: "s3://media", Link: time.Hour, Keep: time.Minute}, "keep"},
		{save.Config{To: "s3://media", Link: time.Hour, Overwrite: true}, "overwrite"},
		{save.Config{To: "s3://media", Link: 7 * 24 * time.Hour}, ""},
		{save.Config{To: "s3://media", Link: 7*24*time.Hour + time.Second}, "link"},
		{save.Config{To: "s3://media", Link: time.Millisecond}, "link"},
		{save.Config{To: "s3://media", Link: time.Hour, PublicURL: "https://example.invalid"}, "public_url"},
		{save.Config{To: "files", PublicURL: "https://example.invalid/{{ .Key }}"}, "public_url"},
		{save.Config{To: "files", PublicURL: "https://example.invalid/?token=s3cret"}, "public_url"},
		{
			save.Config{To: "s3://", Endpoint: "https://example.invalid/?media", Region: "eu west", Name: "{{", MaxSize: -1, Stall: -1},
			"endpoint max_size name region stall to",
		},
	} {
		_, err := save.New(c.config)
		if got := strings.Join(mistakes(err), " "); got != c.want || err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v: the mistakes are %q, want %q: %v", c.config, got, c.want, err)
		}
	}
}

func TestNewMakesNoFolderAndSetsNoTimeout(t *testing.T) {
	p := newFolder(t)
	action, err := save.New(p.Config)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(p.To); err == nil {
		t.Error("the folder was made")
	}
	if got := action.(interface{ DefaultTimeout() time.Duration }).DefaultTimeout(); got >= 0 {
		t.Errorf("the default timeout is %v", got)
	}
}

func TestEveryFileIsTriedThoughOneFails(t *testing.T) {
	p, good := newFolder(t), serve(t, whole(small))
	poster := serve(t, http.NotFound).image("poster")
	hopeless := good.image("hopeless")
	hopeless.SHA256 = "wrong"
	mustFail(t, p.Config, attempt("job_1", hopeless, poster, good.image("video")), retried, `"poster"`, "404", "1 more")
	p.mustHold(t, map[string][]byte{"job_1/video.png": small})
	mustFail(t, p.Config, attempt("job_1", hopeless, good.image("video")), permanent, `"hopeless"`)
}

func TestFileThatTheDiskHasNoRoomForIsRefusedFirst(t *testing.T) {
	p := newFolder(t)
	p.MaxSize = 1 << 60
	huge := serve(t, chunked(small)).image("a")
	huge.SizeBytes = 1 << 59
	mustFail(t, p.Config, attempt("job_1", huge), retried, "no room", "kept free for the store")
	p.mustHold(t, nil)
}

func TestErrorSaysWhyTheProxyIsNotUsed(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	c := newFolder(t).Config
	c.AllowPrivate = false
	a := prediction("p1", "https://files.test/a.png") // TestMain lets no name be looked up.
	mustFail(t, c, a, retried, "HTTPS_PROXY", "is not used", "allow_private")
}
