package save_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/postgres"
)

// lives is what holds for the files of an inbox, in every store and destination.
var lives = map[string]func(*testing.T, *hookonce.Store, place){
	"jobs that want one name each get their own": jobsNeverShareAFile,
	"names that differ in case are one name":     namesThatDifferInCaseAreOne,
	"overwrite ends the earlier links":           overwriteEndsEarlierLinks,
	"a file with no row is never replaced":       fileWithNoRowIsNeverReplaced,
	"keep removes files once their runs end":     keepRemovesFilesOnceRunsEnd,
	"only the last attempt's own files stay":     onlyTheLastAttemptsFilesStay,
}

func TestLivesOnSQLite(t *testing.T) {
	t.Parallel()
	for name, test := range lives {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newStore(t), newFolder(t))
		})
	}
}

// livesOnPostgres runs them with a bucket, whose server is started once for all its tests.
func livesOnPostgres(t *testing.T, s3 *testbed.S3Server) {
	pg := testbed.Postgres(t)
	for name, test := range lives {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, err := postgres.Open(t.Context(), pg.Database(t))
			must(t, err)
			t.Cleanup(func() { _ = store.Close() })
			test(t, store, newPrefix(t, s3))
		})
	}
}

// jobOf returns a job with one picture, which is unlike that of any other key and source.
func jobOf(t *testing.T, source, key string) (*hookonce.Attempt, []byte) {
	picture := slices.Concat(small, []byte(source+key))
	a := attempt(key, serve(t, whole(picture)).image("a"))
	a.Event.Source = source
	return a, picture
}

func (h *host) mustOpen(link string, want []byte) {
	h.t.Helper()
	if status, body := h.fetch(link); status != http.StatusOK || !bytes.Equal(body, want) {
		h.t.Errorf("%s got %d, and a file that ends in %q", link, status, body[max(0, len(body)-12):])
	}
}

func jobsNeverShareAFile(t *testing.T, store *hookonce.Store, p place) {
	p.Name = "out.{{ .Artifact.Ext }}"
	nodes := []*host{newHost(t, store, withLinks(t, p.Config)), newHost(t, store, withLinks(t, p.Config))}
	pictures := map[*hookonce.Attempt][]byte{}
	for i := range 12 {
		job, picture := jobOf(t, []string{"sume", "replicate"}[i%2], fmt.Sprint(i/2))
		pictures[job] = picture
		nodes[i%2].publish(job)
	}
	want := map[string][]byte{}
	for job, picture := range pictures {
		file := nodes[0].files(job)[0]
		nodes[1].mustOpen(file.URL, picture)
		name := path.Base(file.Location)
		if !regexp.MustCompile(`^out(-[0-9a-f]{6})?\.png$`).MatchString(name) {
			t.Errorf("a file is named %s", name)
		}
		want[name] = picture
	}
	p.mustHold(t, want)
}

func namesThatDifferInCaseAreOne(t *testing.T, store *hookonce.Store, p place) {
	p.Overwrite = true
	h := newHost(t, store, withLinks(t, p.Config))
	lower, _ := jobOf(t, "sume", "job")
	upper, _ := jobOf(t, "sume", "JOB")
	if first, second := h.save(lower)[0], h.save(upper)[0]; strings.EqualFold(first.Location, second.Location) {
		t.Errorf("%s and %s are one file where case is ignored", first.Location, second.Location)
	}
}

func overwriteEndsEarlierLinks(t *testing.T, store *hookonce.Store, p place) {
	p.Name = "latest.png"
	p.Overwrite = true
	h := newHost(t, store, withLinks(t, p.Config))
	pictures := map[*hookonce.Attempt][]byte{}
	first, _ := jobOf(t, "sume", "first")
	earlier := h.save(first)[0].URL
	for i := range 6 {
		job, picture := jobOf(t, "sume", fmt.Sprint(i))
		pictures[job] = picture
		h.publish(job)
	}
	for job := range pictures {
		h.await(job)
	}
	if status, _ := h.fetch(earlier); status != http.StatusGone {
		t.Errorf("the earlier link got %d", status)
	}
	linked := 0
	for job, picture := range pictures {
		if link := h.files(job)[0].URL; link != "" {
			linked++
			h.mustOpen(link, picture)
			p.mustHold(t, map[string][]byte{"latest.png": picture})
		}
	}
	if linked != 1 {
		t.Errorf("%d jobs have a link to the one file", linked)
	}
}

func fileWithNoRowIsNeverReplaced(t *testing.T, store *hookonce.Store, p place) {
	p.Overwrite = true
	h := newHost(t, store, withLinks(t, p.Config))
	theirs := []byte("another deployment's")
	p.plant("before/a.png", theirs)
	job, picture := jobOf(t, "sume", "before")
	beside := strings.TrimPrefix(h.save(job)[0].Location, p.To+"/")

	// This one appears while the download is under way.
	var late *origin
	late = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if late.requests.Load() == 1 {
			p.plant("during/a.png", theirs)
		}
		whole(small)(w, r)
	})
	besideLate := strings.TrimPrefix(h.save(attempt("during", late.image("a")))[0].Location, p.To+"/")
	p.mustHold(t, map[string][]byte{"before/a.png": theirs, beside: picture, "during/a.png": theirs, besideLate: small})
}

func keepRemovesFilesOnceRunsEnd(t *testing.T, store *hookonce.Store, p place) {
	p.Link = time.Second
	p.Keep = time.Second
	p.Name = "{{ .Artifact.ID }}.png"
	tell := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		if a.Event.Key == "dead" {
			return nil, hookonce.Permanent(errors.New("no such customer"))
		}
		return nil, nil
	})
	h := newHost(t, store, withLinks(t, p.Config), hookonce.Step{Name: "tell", Action: tell})
	o := serve(t, whole(small))
	dead, done := attempt("dead", o.image("kept")), attempt("done", o.image("expired"), o.image("replaced"))
	h.publish(dead)
	h.await(dead)
	h.save(done)
	p.remove("replaced.png")
	p.plant("replaced.png", []byte("another program's"))

	waitFor(t, func() bool {
		return !slices.ContainsFunc(h.await(done).Files, func(f hookonce.File) bool { return f.RemovedAt.IsZero() })
	})
	p.mustHold(t, map[string][]byte{"kept.png": small, "replaced.png": []byte("another program's")})
	if file := h.files(done)[0]; file.URL != "" {
		t.Errorf("a file that is gone has the link %s", file.URL)
	}
	if again := h.save(attempt("later", o.image("expired")))[0]; path.Base(again.Location) == "expired.png" {
		t.Error("the name of a removed file was given to another")
	}
}

func onlyTheLastAttemptsFilesStay(t *testing.T, store *hookonce.Store, p place) {
	saver, err := save.NewSaver(withLinks(t, save.Config{To: p.To, Endpoint: p.Endpoint}))
	must(t, err)
	draw := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		picture := append(slices.Clone(small), byte(a.Number))
		for _, name := range []string{fmt.Sprint("try-", a.Number, ".png"), "sub/same.png"} {
			if err := saver.SaveFile(ctx, a, name, bytes.NewReader(picture), -1); err != nil {
				return nil, hookonce.Permanent(err)
			}
		}
		if a.Number == 1 {
			return nil, errors.New("the first attempt fails")
		}
		return nil, nil
	})
	list := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		var names []string
		for _, f := range a.Files {
			names = append(names, f.Step+":"+f.ID)
		}
		return strings.Join(names, " "), nil
	})
	h := runSteps(t, store,
		hookonce.Step{Name: "draw", Action: draw, Retry: hookonce.Retry{First: time.Millisecond}},
		hookonce.Step{Name: "list", Action: list},
	)
	job := attempt("job_1")
	h.publish(job)
	if run := h.await(job).Runs["f"]; string(run.Outputs["list"]) != `"draw:try-2.png draw:sub/same.png"` {
		t.Errorf("the next step got %s (%s)", run.Outputs["list"], run.Error)
	}
	waitFor(t, func() bool { return len(p.contents()) == 2 })
	second := append(slices.Clone(small), 2)
	p.mustHold(t, map[string][]byte{"job_1/try-2.png": second, "job_1/sub/same.png": second})
}

func TestAttemptsGetTheSameLinksUntilHalfOfTheirTime(t *testing.T) {
	t.Parallel()
	c := newFolder(t).Config
	c.Link = 4 * time.Second
	var links []string
	var began time.Time
	var changedAfter time.Duration
	mail := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		if a.Number == 1 {
			began = time.Now()
		}
		if !bytes.Contains(a.Outputs["save"], []byte(a.Files[0].URL)) {
			t.Errorf("the output %s lacks the link %s", a.Outputs["save"], a.Files[0].URL)
		}
		if links = append(links, a.Files[0].URL); links[0] == a.Files[0].URL {
			return nil, errors.New("the mail server is away")
		}
		changedAfter = time.Since(began)
		return nil, nil
	})
	retry := hookonce.Retry{First: 700 * time.Millisecond, Max: 700 * time.Millisecond}
	h := newHost(t, newStore(t), withLinks(t, c), hookonce.Step{Name: "mail", Action: mail, Retry: retry})
	h.save(prediction("p1", "data:text/plain,hello"))
	if changedAfter < c.Link/2-500*time.Millisecond {
		t.Errorf("the link changed after %v: %q", changedAfter, links)
	}
}

func TestJobOfManyFilesIsDoneOrRefusedFirst(t *testing.T) {
	testbed.SkipIfShort(t, "it saves 700 files")
	t.Parallel()
	p := newFolder(t)
	h := newHost(t, newStore(t), withLinks(t, p.Config))
	artifacts := make([]sume.Artifact, 1001)
	for i := range artifacts {
		artifacts[i] = sume.Artifact{ID: fmt.Sprint("frame-", i), URL: "data:text/plain,hello"}
	}
	tooMany := attempt("job_1", artifacts...)
	h.publish(tooMany)
	if run := h.await(tooMany).Runs["f"]; run.State != "dead" || !strings.Contains(run.Error, "1000 at most") {
		t.Errorf("the run is %s: %s", run.State, run.Error)
	}
	p.mustHold(t, nil)
	if files := h.save(attempt("job_2", artifacts[:700]...)); len(files) != 700 || files[699].ID != "frame-699" {
		t.Errorf("the output has %d files", len(files))
	}
}

func TestMadeFilesStayInsideAndPassTheChecks(t *testing.T) {
	p := newFolder(t)
	saver, err := save.NewSaver(save.Config{To: p.To, MaxSize: 20_000})
	must(t, err)
	for _, c := range []struct {
		name    string
		content []byte
		size    int64
		says    string
	}{
		{"../a.png", small, -1, "must be a relative path"},
		{"/a.png", small, -1, "must be a relative path"},
		{"a/.hidden", small, -1, "must be a relative path"},
		{"a.mp4", []byte(page), -1, "holds an HTML page"},
		{"a.mp4", nil, 0, "empty"},
		{"a.png", small, 10_001, "short"},
		{"a.png", large, -1, "max_size"},
		{"a.png", nil, 20_001, "max_size"},
	} {
		err := saver.SaveFile(t.Context(), attempt("job_1"), c.name, bytes.NewReader(c.content), c.size)
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.says)
		}
	}
	must(t, saver.SaveFile(t.Context(), attempt("job_1"), "my cat", bytes.NewReader(small), -1))
	p.mustHold(t, map[string][]byte{"job_1/my%20cat.png": small})
}
