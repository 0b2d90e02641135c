package save_test

import (
	"path"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/provider/sume"
)

func TestNameTemplateSeesTheEnvelopeAndTheArtifact(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	p.Name = "{{ .Source }}/{{ .Labels.order }}/{{ .Body.job_id }}/{{ .Artifact.Type }}-{{ .Artifact.Index }}{{ .Artifact.Stage }}.{{ .Artifact.Ext }}\n"
	poster := o.image("b")
	poster.Stage = "poster"
	a := attempt("job_1", o.image("a"), poster)
	a.Event.Labels = map[string]string{"order": "../17"}
	mustDo(t, p.Config, a)
	p.mustHold(t, map[string][]byte{"sume/%2E.%2F17/job_1/image-0.png": small, "sume/%2E.%2F17/job_1/image-1poster.png": small})
}

func TestNameThatWouldLeaveTheFolderFailsForGood(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	p.Name = "{{ .Body.job_id }}/a.png"
	for _, id := range []string{"../../x", "/x", "x/../..", "", "x\ny", ".hookonce-partial", strings.Repeat("x", 256)} {
		mustFail(t, p.Config, attempt(id, o.image("a")), permanent, "must be a relative path")
	}
	p.Name = "{{ .Labels.order }}.png"
	mustFail(t, p.Config, attempt("job_1", o.image("a")), permanent, "order")
	if o.requests.Load() > 0 {
		t.Error("a file with no name was fetched")
	}
}

func TestTwoArtifactsNeverShareAName(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	p.Name = "{{ .Key }}.{{ .Artifact.Ext }}"
	mustFail(t, p.Config, attempt("job_1", o.image("a"), o.image("b")), permanent, `"a" and "b"`, "job_1.png", ".Artifact.Index")
	p.mustHold(t, nil)

	if files := mustDo(t, p.Config, attempt("job_1", o.image("a"), o.image("a"))); len(files) != 1 {
		t.Errorf("an artifact that is listed twice gave %v", files)
	}
}

func TestArtifactsWithNoIDOrALongOneAreKeptApart(t *testing.T) {
	p, o, long := newFolder(t), serve(t, whole(small)), strings.Repeat("é", 5000)
	mustDo(t, p.Config, attempt(strings.Repeat("/", 128), o.image(""), serve(t, whole(small)).image(""), o.image(long+"a"), o.image(long+"b")))
	if n := len(p.contents()); n != 4 {
		t.Errorf("%d files, want 4", n)
	}
}

func TestExtensionComesFromTheTypeAndThenTheURL(t *testing.T) {
	server, _, _ := strings.Cut(serve(t, whole(small)).url, "/file")
	for _, c := range []struct{ contentType, path, want string }{
		{"video/mp4", "/get.php", "a.mp4"},
		{"Image/JPEG; q=1", "/", "a.jpg"},
		{"audio/mpeg", "/", "a.mp3"},
		{"", "/clip.MOV?x=y.z", "a.mov"},
		{"application/octet-stream", "/scene.glb", "a.glb"},
		{"text/plain", "/notes.md", "a.md"},
		{"text/plain", "/notes", "a.txt"},
		{"", "/image", "a.png"},
		{"made/up", "/x.a%20b", "a.bin"},
	} {
		files := mustDo(t, newFolder(t).Config, attempt("job_1", sume.Artifact{ID: "a", ContentType: c.contentType, URL: server + c.path}))
		if got := path.Base(files[0].Location); got != c.want {
			t.Errorf("%q at %s is named %s, want %s", c.contentType, c.path, got, c.want)
		}
	}
}
