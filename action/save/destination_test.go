package save_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
)

const part = 8 << 20

var (
	small = png(10_000)
	large = png(part + 10_000) // Goes to a bucket in two parts.
)

// promises is what holds for a folder and a bucket alike.
var promises = map[string]func(*testing.T, place){
	"saves each artifact and says where":   savesEachArtifact,
	"a bad download leaves nothing":        badDownloadLeavesNothing,
	"a retry skips what is saved":          retrySkipsWhatIsSaved,
	"a contradicted mark proves nothing":   contradictedMarkProvesNothing,
	"odd keys and ids stay inside":         oddKeysStayInside,
	"a cancelled attempt cleans up":        cancelledAttemptCleansUp,
	"a crash leaves no litter":             crashLeavesNoLitter,
	"a failure spares another attempt":     failureSparesAnotherAttempt,
	"another event's file is not taken":    anotherEventsFileIsNotTaken,
	"an unmarked file is known by its sum": unmarkedFileIsKnownByItsChecksum,
	"a broken download resumes":            brokenDownloadResumes,
	"inline files are saved":               inlineFilesAreSaved,
	"gzip is unpacked":                     gzipIsUnpacked,
}

func TestFolder(t *testing.T) {
	t.Parallel()
	for name, test := range promises {
		t.Run(name, func(t *testing.T) { test(t, newFolder(t)) })
	}
}

func TestBucket(t *testing.T) {
	if testing.Short() {
		t.Skip("SeaweedFS takes 15 s to start")
	}
	t.Parallel()
	s3 := testbed.S3(t)
	for name, test := range promises {
		t.Run(name, func(t *testing.T) { test(t, newPrefix(t, s3)) })
	}
	for name, test := range map[string]func(*testing.T, *testbed.S3Server){
		"objects carry their type":           objectsCarryTheirType,
		"a stalled upload is cut off":        stalledUploadIsCutOff,
		"parts may arrive out of order":      partsMayArriveOutOfOrder,
		"a damaged upload leaves nothing":    damagedUploadLeavesNothing,
		"an overlong resumed download fails": overlongResumedDownloadLeavesNothing,
		"files wait for memory":              filesWaitForMemory,
		"a missing bucket is retried":        missingBucketIsRetried,
		"only own uploads are aborted":       onlyOwnUploadsAreAborted,
		"a failure aborts old uploads":       failureAbortsOldUploads,
		"a presigned link opens one object":  presignedLinkOpensOneObject,
		"an own link redirects":              ownLinkRedirectsToTheBucket,
		"with PostgreSQL":                    livesOnPostgres,
	} {
		t.Run(name, func(t *testing.T) { test(t, s3) })
	}
}

func newPrefix(t *testing.T, s3 *testbed.S3Server) place {
	prefix := rand.Text()
	return place{
		Config: save.Config{To: "s3://" + s3.Bucket + "/" + prefix, Endpoint: s3.Endpoint, AllowPrivate: true},
		contents: func() map[string][]byte {
			files := map[string][]byte{}
			for info := range s3.Client.ListObjectsIter(t.Context(), s3.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
				object, err := s3.Client.GetObject(t.Context(), s3.Bucket, info.Key, minio.GetObjectOptions{})
				if err != nil {
					t.Fatal(info.Err, err)
				}
				data, err := io.ReadAll(object)
				if minio.ToErrorResponse(err).Code == "NoSuchKey" {
					continue // It has been removed since it was listed.
				}
				must(t, err)
				files[strings.TrimPrefix(info.Key, prefix+"/")] = data
			}
			return files
		},
		plant: func(name string, data []byte) {
			options := minio.PutObjectOptions{UserMetadata: map[string]string{"Sha256": sum(data)}}
			_, err := s3.Client.PutObject(t.Context(), s3.Bucket, prefix+"/"+name, bytes.NewReader(data), int64(len(data)), options)
			if err != nil {
				t.Fatal(err)
			}
		},
		remove: func(name string) {
			must(t, s3.Client.RemoveObject(t.Context(), s3.Bucket, prefix+"/"+name, minio.RemoveObjectOptions{}))
		},
		unfinished: func() (n int) {
			for upload := range s3.Client.ListIncompleteUploads(t.Context(), s3.Bucket, prefix, true) {
				if upload.Err != nil {
					t.Fatal(upload.Err)
				}
				if parts, _ := (minio.Core{Client: s3.Client}).ListObjectParts(t.Context(), s3.Bucket, upload.Key, upload.UploadID, 0, 1); len(parts.ObjectParts) > 0 {
					n++
				}
			}
			return n
		},
	}
}

func savesEachArtifact(t *testing.T, p place) {
	exact := large[:part]
	loud := serve(t, whole(small)).imageOf("a", small)
	loud.SHA256 = strings.ToUpper(loud.SHA256)
	got := mustDo(t, p.Config, attempt("job_1",
		loud,
		serve(t, chunked(large)).image("b"),
		serve(t, whole(exact)).imageOf("c", exact),
		sume.Artifact{ID: "d", Type: "file", ContentType: "text/csv", URL: serve(t, whole(nil)).url},
	))
	want := []save.File{
		{ID: "a", Location: p.To + "/job_1/a.png", ContentType: "image/png", SizeBytes: int64(len(small)), SHA256: sum(small), Type: "image"},
		{ID: "b", Location: p.To + "/job_1/b.png", ContentType: "image/png", SizeBytes: int64(len(large)), SHA256: sum(large), Type: "image"},
		{ID: "c", Location: p.To + "/job_1/c.png", ContentType: "image/png", SizeBytes: part, SHA256: sum(exact), Type: "image"},
		{ID: "d", Location: p.To + "/job_1/d.csv", ContentType: "text/csv", SizeBytes: 0, SHA256: sum(nil), Type: "file"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("output = %v\nwant %v", got, want)
	}
	p.mustHold(t, map[string][]byte{"job_1/a.png": small, "job_1/b.png": large, "job_1/c.png": exact, "job_1/d.csv": nil})
}

func badDownloadLeavesNothing(t *testing.T, p place) {
	for _, data := range [][]byte{small, large} {
		spoiled := slices.Clone(data)
		spoiled[len(data)-1]++
		mustFail(t, p.Config, attempt("job_1", serve(t, whole(spoiled)).imageOf("a", data)), retried, "wrong checksum", sum(spoiled), sum(data))

		cut := serve(t, func(w http.ResponseWriter, r *http.Request) {
			chunked(data)(w, r)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		})
		mustFail(t, p.Config, attempt("job_1", cut.image("a")), retried, "the body is short")
	}
	p.mustHold(t, nil)
}

func retrySkipsWhatIsSaved(t *testing.T, p place) {
	checked, unchecked, big := serve(t, whole(small)), serve(t, whole(small)), serve(t, chunked(large))
	var late *origin
	late = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if late.requests.Load() == 1 {
			http.NotFound(w, r)
			return
		}
		whole(small)(w, r)
	})
	a := attempt("job_1", checked.imageOf("a", small), sume.Artifact{ID: "b", URL: unchecked.at("/b.png")}, big.image("c"), late.image("d"))
	mustFail(t, p.Config, a, retried, `artifact "d"`, "404")

	got := mustDo(t, p.Config, a)
	want := []save.File{
		{ID: "a", Location: p.To + "/job_1/a.png", ContentType: "image/png", SizeBytes: int64(len(small)), SHA256: sum(small), Type: "image"},
		{ID: "b", Location: p.To + "/job_1/b.png", ContentType: "image/png", SizeBytes: int64(len(small)), SHA256: sum(small), Type: "image"},
		{ID: "c", Location: p.To + "/job_1/c.png", ContentType: "image/png", SizeBytes: int64(len(large)), SHA256: sum(large), Type: "image"},
		{ID: "d", Location: p.To + "/job_1/d.png", ContentType: "image/png", SizeBytes: int64(len(small)), SHA256: sum(small), Type: "image"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("output = %v\nwant %v", got, want)
	}
	for i, o := range []*origin{checked, unchecked, big} {
		if n := o.requests.Load(); n != 1 {
			t.Errorf("artifact %d was fetched %d times", i, n)
		}
	}
}

// Deployments that share a destination may give one mark to different files.
func contradictedMarkProvesNothing(t *testing.T, p place) {
	other := slices.Clone(small)
	other[100]++
	mustDo(t, p.Config, attempt("job_1", serve(t, whole(other)).image("a"), serve(t, whole(small[:500])).image("b")))

	o := serve(t, whole(small))
	sized := o.image("b")
	sized.SizeBytes = int64(len(small))
	want := map[string][]byte{"job_1/a.png": other, "job_1/b.png": small[:500]}
	for _, file := range mustDo(t, p.Config, attempt("job_1", o.imageOf("a", small), sized)) {
		want[strings.TrimPrefix(file.Location, p.To+"/")] = small
	}
	if len(want) != 4 {
		t.Error("a file was replaced")
	}
	p.mustHold(t, want)
}

func oddKeysStayInside(t *testing.T, p place) {
	o, want := serve(t, whole(small)), map[string][]byte{}
	for text, escaped := range map[string]string{
		"../../x": "%2E.%2F..%2Fx", "..": "%2E.", "/a/b": "%2Fa%2Fb", "%2Fa%2Fb": "%252Fa%252Fb", `a\b c`: "a%5Cb%20c",
		"sha256:0f": "sha256%3A0f", "a\x00\r\n": "a%00%0D%0A", ".hookonce-partial": "%2Ehookonce-partial",
	} {
		name := escaped + "/" + escaped + ".png"
		want[name] = small
		if got := mustDo(t, p.Config, attempt(text, o.image(text)))[0]; got.Location != p.To+"/"+name || got.ID != text {
			t.Errorf("%q was saved as %+v, want %s", text, got, name)
		}
	}
	p.mustHold(t, want)
}

// begin starts an attempt, and returns once its file is partly written.
func begin(ctx context.Context, t *testing.T, p place, release <-chan struct{}) <-chan error {
	a, done := attempt("job_1", serve(t, held(large, release)).imageOf("a", large)), make(chan error, 1)
	go func() {
		_, err := do(ctx, p.Config, a)
		done <- err
	}()
	waitFor(t, func() bool { return p.unfinished() == 1 })
	return done
}

func cancelledAttemptCleansUp(t *testing.T, p place) {
	ctx, cancel := context.WithCancel(t.Context())
	done := begin(ctx, t, p, nil)
	if len(p.contents()) > 0 {
		t.Error("the file has its name before it is whole")
	}
	cancel()
	if err := <-done; err == nil {
		t.Error("a cancelled attempt succeeded")
	}
	p.mustHold(t, nil)
}

func crashLeavesNoLitter(t *testing.T, p place) {
	crash(t, p.Config, serve(t, held(large, nil)).image("a"), func() bool { return p.unfinished() == 1 })
	if len(p.contents()) > 0 {
		t.Error("part of a file stands under its name")
	}
	mustDo(t, p.Config, attempt("job_1", serve(t, whole(large)).image("a")))
	p.mustHold(t, map[string][]byte{"job_1/a.png": large})
}

func failureSparesAnotherAttempt(t *testing.T, p place) {
	release := make(chan struct{})
	done := begin(t.Context(), t, p, release)
	mustFail(t, p.Config, attempt("job_1", serve(t, whole(small[:5000])).imageOf("a", small)), retried, "short")
	close(release)
	if err := <-done; err != nil {
		t.Errorf("the other attempt failed: %v", err)
	}
	p.mustHold(t, map[string][]byte{"job_1/a.png": large})
}

func objectsCarryTheirType(t *testing.T, s3 *testbed.S3Server) {
	p := newPrefix(t, s3)
	odd := serve(t, whole(small)).image("c")
	odd.ContentType = "image/png\r\nX-Amz-Acl: public-read"
	files := mustDo(t, p.Config, attempt("job_1", serve(t, whole(small)).image("a"), serve(t, whole(large)).image("b"), odd))
	for i, want := range []string{"image/png", "image/png", "application/octet-stream"} {
		info, err := s3.Client.StatObject(t.Context(), s3.Bucket, strings.TrimPrefix(files[i].Location, "s3://media/"), minio.StatObjectOptions{})
		if err != nil || info.ContentType != want {
			t.Errorf("%s has the type %q (%v), want %s", files[i].ID, info.ContentType, err, want)
		}
	}
}

func stalledUploadIsCutOff(t *testing.T, s3 *testbed.S3Server) {
	p := behindProxy(t, s3, func(r *http.Request, next func()) {
		if r.Method != http.MethodPut {
			next()
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	p.Stall = 300 * time.Millisecond
	mustFail(t, p.Config, attempt("job_1", serve(t, whole(small)).image("a")), retried, "stalled")
}

func missingBucketIsRetried(t *testing.T, s3 *testbed.S3Server) {
	c := save.Config{To: "s3://nowhere", Endpoint: s3.Endpoint, AllowPrivate: true}
	mustFail(t, c, attempt("job_1", serve(t, whole(small)).image("a")), retried, "s3://nowhere/job_1/a.png", "bucket does not exist")
}

func onlyOwnUploadsAreAborted(t *testing.T, s3 *testbed.S3Server) {
	p, core := newPrefix(t, s3), minio.Core{Client: s3.Client}
	key := strings.TrimPrefix(p.To, "s3://media/") + "/job_1/a.png.backup"
	id, err := core.NewMultipartUpload(t.Context(), s3.Bucket, key, minio.PutObjectOptions{})
	if err != nil {
		t.Fatal(err)
	}
	mustDo(t, p.Config, attempt("job_1", serve(t, whole(small)).image("a")))
	if _, err := core.PutObjectPart(t.Context(), s3.Bucket, key, id, 1, strings.NewReader("x"), 1, minio.PutObjectPartOptions{}); err != nil {
		t.Errorf("another program's upload is gone: %v", err)
	}
}

func failureAbortsOldUploads(t *testing.T, s3 *testbed.S3Server) {
	p := newPrefix(t, s3)
	crash(t, p.Config, serve(t, held(large, nil)).image("a"), func() bool { return p.unfinished() == 1 })
	for _, c := range []struct {
		age  time.Duration
		left int
	}{{23 * time.Hour, 1}, {25 * time.Hour, 0}} {
		// SeaweedFS does not say when an upload began, so that is put into its answer.
		target, _ := url.Parse(s3.Endpoint)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ModifyResponse = func(resp *http.Response) error {
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			began := "<Upload><Initiated>" + time.Now().Add(-c.age).UTC().Format(time.RFC3339) + "</Initiated>"
			resp.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), "<Upload>", began)))
			resp.Header.Del("Content-Length")
			return err
		}
		dated := httptest.NewServer(proxy)
		t.Cleanup(dated.Close)
		p.Endpoint = dated.URL
		mustFail(t, p.Config, attempt("job_1", serve(t, http.NotFound).image("a")), retried, "404")
		if got := p.unfinished(); got != c.left {
			t.Errorf("at the age of %v, %d uploads are left, want %d", c.age, got, c.left)
		}
	}
}

func TestAttemptsAtOnceAllSucceedInAFolder(t *testing.T) {
	p, o := newFolder(t), serve(t, whole(small))
	const attempts = 32
	errs := make(chan error)
	for i := range attempts {
		go func() {
			_, err := do(t.Context(), p.Config, attempt(string(rune('a'+i%2)), o.image("x")))
			errs <- err
		}()
	}
	for range attempts {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
	p.mustHold(t, map[string][]byte{"a/x.png": small, "b/x.png": small})
	if entries, _ := os.ReadDir(p.To); len(entries) != 2 {
		t.Errorf("the folder holds %v, want only the two keys", entries)
	}
}

func TestSymbolicLinkDoesNotLeadOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "job_1")); err != nil {
		t.Fatal(err)
	}
	mustFail(t, save.Config{To: dir, AllowPrivate: true}, attempt("job_1", serve(t, whole(small)).image("a")), retried, "escapes")
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("found %v outside", entries)
	}
}

func TestLocationIsAbsolute(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	files := mustDo(t, save.Config{To: "./artifacts/", AllowPrivate: true}, attempt("job_1", serve(t, whole(small)).image("a")))
	if want := filepath.Join(dir, "artifacts", "job_1", "a.png"); files[0].Location != want {
		t.Errorf("location = %s, want %s", files[0].Location, want)
	}
}
