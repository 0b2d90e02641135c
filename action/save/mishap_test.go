package save_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
)

// These tests have something go wrong at one moment in the life of a file.

// A stubBucket holds one object's headers, and lets a test decide the fate of each upload.
type stubBucket struct {
	save.Config
	object atomic.Pointer[http.Header]
}

// newStubBucket calls onPut for each upload, with a function that stores it. The upload fails unless onPut returns true.
func newStubBucket(t *testing.T, onPut func(store func()) bool) *stubBucket {
	b := new(stubBucket)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch object := b.object.Load(); {
		case r.Method == http.MethodPut:
			size, _ := io.Copy(io.Discard, r.Body)
			header := http.Header{
				"Content-Length":      {strconv.FormatInt(size, 10)},
				"Last-Modified":       {time.Now().UTC().Format(http.TimeFormat)},
				"X-Amz-Meta-Artifact": r.Header["X-Amz-Meta-Artifact"],
				"X-Amz-Meta-Sha256":   r.Header["X-Amz-Meta-Sha256"],
			}
			if !onPut(func() { b.object.Store(&header) }) {
				w.WriteHeader(http.StatusForbidden)
			}
		case r.Method == http.MethodDelete:
			b.object.Store(nil)
			w.WriteHeader(http.StatusNoContent)
		case r.Method == http.MethodHead && object != nil:
			maps.Copy(w.Header(), *object)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	b.Config = save.Config{To: "s3://media", Name: "a.png", Endpoint: server.URL, Region: "us-east-1", AllowPrivate: true}
	return b
}

func (h *host) erase(f api.Filter) api.EraseReport {
	h.t.Helper()
	report, err := h.inbox.Operations().Erase(h.t.Context(), api.EraseRequest{Filter: f, Yes: true})
	must(h.t, err)
	return report
}

func (h *host) replay(a *hookonce.Attempt) hookonce.Result {
	h.t.Helper()
	request := api.ChangeRequest{Filter: api.Filter{Keys: []string{a.Event.Key}, Flow: "f"}}
	_, err := h.inbox.Operations().Replay(h.t.Context(), request)
	must(h.t, err)
	return h.await(a)
}

// withOneAttempt runs a flow whose save step is dead at its first failure.
func withOneAttempt(t *testing.T, c save.Config) *host {
	action, err := save.New(c)
	must(t, err)
	once := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		output, err := action.Do(ctx, a)
		if err != nil {
			return nil, hookonce.Permanent(errors.New(err.Error()))
		}
		return output, nil
	})
	return runSteps(t, newStore(t), hookonce.Step{Name: "save", Action: once})
}

func TestFileOutlivesAFailedOverwriteAndCanBeErased(t *testing.T) {
	t.Parallel()
	var uploads atomic.Int32
	b := newStubBucket(t, func(store func()) bool {
		if uploads.Add(1) > 1 {
			return false
		}
		store()
		return true
	})
	b.Overwrite = true
	h := withOneAttempt(t, b.Config)
	first, _ := jobOf(t, "sume", "first")
	second, _ := jobOf(t, "sume", "second")
	h.save(first)
	h.publish(second)
	h.await(second)
	if file := h.await(first).Files[0]; uploads.Load() < 2 || !file.RemovedAt.IsZero() {
		t.Errorf("after %d uploads, the first file is %+v", uploads.Load(), file)
	}
	if report := h.erase(api.Filter{Keys: []string{"first"}}); b.object.Load() != nil {
		t.Errorf("the object is still there, and erase says %+v", report)
	}
}

func TestOverwriteIsRepeatedIfTheEarlierFileIsErasedMeanwhile(t *testing.T) {
	t.Parallel()
	var uploads atomic.Int32
	underWay, erased := make(chan struct{}), make(chan struct{})
	b := newStubBucket(t, func(store func()) bool {
		if uploads.Add(1) == 2 {
			close(underWay)
			<-erased
			return true // The removal of the earlier file has taken this one.
		}
		store()
		return true
	})
	b.Overwrite = true
	h := newHost(t, newStore(t), b.Config)
	first, _ := jobOf(t, "sume", "first")
	second, _ := jobOf(t, "sume", "second")
	h.save(first)
	h.publish(second)
	<-underWay
	h.erase(api.Filter{Keys: []string{"first"}})
	close(erased)
	if h.files(second); uploads.Load() != 3 || b.object.Load() == nil {
		t.Errorf("the step is done after %d uploads, and the object is %v", uploads.Load(), b.object.Load())
	}
}

func TestUploadThatArrivesAfterEraseIsRemoved(t *testing.T) {
	t.Parallel()
	late := make(chan func(), 1)
	b := newStubBucket(t, func(store func()) bool {
		late <- store
		return false
	})
	h := withOneAttempt(t, b.Config)
	job, _ := jobOf(t, "sume", "job")
	h.publish(job)
	h.await(job)
	if report := h.erase(api.Filter{Keys: []string{"job"}}); report.FilesPending != 1 {
		t.Fatalf("erase says %+v", report)
	}
	(<-late)()
	waitFor(t, func() bool { return b.object.Load() == nil })
}

func TestEraseByLabelReportsPendingFilesAgain(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	h := newHost(t, newStore(t), p.Config)
	job, _ := jobOf(t, "sume", "job")
	job.Event.Labels = map[string]string{"customer": "ada"}
	location := h.save(job)[0].Location
	must(t, os.Rename(p.To, p.To+"-unmounted"))
	for range 2 {
		if report := h.erase(api.Filter{Labels: job.Event.Labels}); !slices.Equal(report.Files, []string{location}) {
			t.Errorf("erase says %+v", report)
		}
	}
}

// drawing returns a step that calls draw with a function that saves a file.
func drawing(t *testing.T, to string, draw func(attempt int, saveFile func(io.Reader) error) error) hookonce.Step {
	saver, err := save.NewSaver(save.Config{To: to})
	must(t, err)
	action := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		return nil, draw(a.Number, func(content io.Reader) error { return saver.SaveFile(ctx, a, "a.png", content, -1) })
	})
	return hookonce.Step{Name: "draw", Action: action, Retry: hookonce.Retry{First: time.Millisecond}}
}

func TestStepTakesItsOwnFileBackAfterARestore(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	step := drawing(t, p.To, func(_ int, saveFile func(io.Reader) error) error { return saveFile(bytes.NewReader(small)) })
	var h *host
	for range 2 { // The second store has no row for the first one's file.
		h = runSteps(t, newStore(t), step)
		h.publish(attempt("job"))
		h.await(attempt("job"))
	}
	h.erase(api.Filter{Keys: []string{"job"}})
	p.mustHold(t, nil)
}

func TestFailedUploadDoesNotClaimTheEarlierFile(t *testing.T) {
	t.Parallel()
	broken := func() io.Reader {
		return io.MultiReader(bytes.NewReader(small), iotest.ErrReader(errors.New("the connection broke")))
	}
	t.Run("a file from before a replay stays", func(t *testing.T) {
		p := newFolder(t)
		var calls atomic.Int32
		h := runSteps(t, newStore(t), drawing(t, p.To, func(_ int, saveFile func(io.Reader) error) error {
			switch calls.Add(1) {
			case 1:
				return saveFile(bytes.NewReader(small))
			case 2:
				return saveFile(broken())
			}
			return nil
		}))
		job := attempt("job")
		h.publish(job)
		h.await(job)
		if got := h.replay(job).Files; len(got) != 1 || calls.Load() != 3 {
			t.Errorf("after %d attempts, the files are %+v", calls.Load(), got)
		}
	})
	t.Run("a failed attempt's file goes", func(t *testing.T) {
		p := newFolder(t)
		h := runSteps(t, newStore(t), drawing(t, p.To, func(attempt int, saveFile func(io.Reader) error) error {
			if attempt == 1 {
				return errors.Join(saveFile(bytes.NewReader(small)), errors.New("the first attempt fails"))
			}
			_ = saveFile(broken())
			return nil
		}))
		job := attempt("job")
		h.publish(job)
		if got := h.await(job).Files; len(got) != 0 {
			t.Errorf("the files are %+v", got)
		}
	})
}

// An earlier release could save two files whose names differ only in case.
func TestReplaySparesAFileWhoseNameDiffersInCase(t *testing.T) {
	t.Parallel()
	p, handle := newFolder(t), newStore(t)
	action, err := save.New(p.Config)
	must(t, err)
	var seen sync.Map
	oldThenNew := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		if _, isReplay := seen.LoadOrStore(a.Event.Key, true); isReplay {
			return action.Do(ctx, a)
		}
		return save.Output{Files: []save.File{{ID: "a", Location: p.To + "/" + a.Event.Key + "/a.png", SHA256: sum(small)}}}, nil
	})
	h := runSteps(t, handle, hookonce.Step{Name: "save", Action: oldThenNew})
	lower, _ := jobOf(t, "sume", "job")
	upper, _ := jobOf(t, "sume", "JOB")
	h.save(lower)
	h.save(upper)
	must(t, store.Unwrap(handle).SetSetting(t.Context(), "files_backfill", "100"))
	must(t, saved.In(store.Unwrap(handle)).Backfill(t.Context()))

	if run := h.replay(lower).Runs["f"]; run.State != "done" || len(p.contents()) != 1 {
		t.Fatalf("the replay is %s: %s", run.State, run.Error)
	}
	if file := h.await(upper).Files[0]; !file.RemovedAt.IsZero() {
		t.Errorf("the other file is %+v", file)
	}
}

func TestNewURLCountsWhereNoStepSavesAnyMore(t *testing.T) {
	t.Parallel()
	handle := newStore(t)
	job, _ := jobOf(t, "sume", "job")
	newHost(t, handle, withLinks(t, newFolder(t).Config)).save(job)

	c := withLinks(t, newFolder(t).Config)
	var err error
	c.LinkServer, err = save.NewLinkServer("https://new.example.com/files/")
	must(t, err)
	if link := newHost(t, handle, c).await(job).Files[0].URL; !strings.HasPrefix(link, "https://new.example.com/") {
		t.Errorf("the link is %s", link)
	}
}
