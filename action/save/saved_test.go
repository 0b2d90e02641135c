package save_test

import (
	"strings"
	"testing"
)

// These tests call the action with no inbox, so no file has a row, as after a restore.

func anotherEventsFileIsNotTaken(t *testing.T, p place) {
	first, second := serve(t, whole(small[:5000])), serve(t, whole(small))
	p.Name = "{{ .Artifact.ID }}.{{ .Artifact.Ext }}"
	mustDo(t, p.Config, prediction("p1", first.at("/a.png")))
	beside := mustDo(t, p.Config, prediction("p2", second.at("/a.png")))[0].Location
	if again := mustDo(t, p.Config, prediction("p2", second.at("/a.png")))[0].Location; again != beside {
		t.Errorf("one file is at %s and at %s", beside, again)
	}
	if n := second.requests.Load(); n != 1 {
		t.Errorf("the second prediction's file was fetched %d times", n)
	}
	p.mustHold(t, map[string][]byte{"output-0.png": small[:5000], strings.TrimPrefix(beside, p.To+"/"): small})
}

func unmarkedFileIsKnownByItsChecksum(t *testing.T, p place) {
	p.plant("job_1/a.png", small)
	p.plant("job_1/b.png", small[:5000])
	expired := serve(t, reply(404, ""))
	files := mustDo(t, p.Config, attempt("job_1", expired.imageOf("a", small), serve(t, whole(small)).image("b")))
	p.mustHold(t, map[string][]byte{
		"job_1/a.png": small, "job_1/b.png": small[:5000], strings.TrimPrefix(files[1].Location, p.To+"/"): small,
	})
}
