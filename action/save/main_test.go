package save_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
)

// childVariable makes the test binary run one attempt, for a test to kill.
const childVariable = "SAVE_TEST_CHILD"

type childOrder struct {
	To, Endpoint string
	Artifact     sume.Artifact
}

func TestMain(m *testing.M) {
	// Whatever breaks, no name is looked up, and no keys are sought off this machine.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a test has used DNS")
	}}
	for name := range strings.FieldsSeq(`AWS_SESSION_TOKEN AWS_REGION AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3
		HTTP_PROXY HTTPS_PROXY http_proxy https_proxy`) {
		_ = os.Unsetenv(name)
	}
	_ = os.Setenv("AWS_ACCESS_KEY_ID", testbed.S3AccessKey)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", testbed.S3SecretKey)

	var order childOrder
	if json.Unmarshal([]byte(os.Getenv(childVariable)), &order) == nil {
		action, err := save.New(save.Config{To: order.To, Endpoint: order.Endpoint, AllowPrivate: true})
		if err == nil {
			_, err = action.Do(context.Background(), attempt("job_1", order.Artifact))
		}
		fmt.Fprintln(os.Stderr, "the child was not killed:", err)
		os.Exit(1)
	}
	_ = flag.Set("rapid.seed", "1") // Unless the command line gives another.
	m.Run()
}

// crash starts an attempt in another process, and kills it once underWay is true.
func crash(t *testing.T, c save.Config, a sume.Artifact, underWay func() bool) {
	t.Helper()
	order, _ := json.Marshal(childOrder{c.To, c.Endpoint, a})
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(order)), os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	waitFor(t, underWay)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func waitFor(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited a minute in vain")
		}
	}
}

// png returns n bytes that start like an image.
func png(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	copy(data, "\x89PNG\r\n\x1a\n")
	return data
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// An origin is where an artifact comes from.
type origin struct {
	url      string
	requests atomic.Int32
}

const signature = "sig=s3cret"

func serve(t *testing.T, h http.HandlerFunc) *origin {
	o := &origin{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests.Add(1)
		h(w, r)
	}))
	t.Cleanup(server.Close)
	o.url = server.URL + "/file?" + signature
	return o
}

func whole(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data)
	}
}

// chunked sends data with no length.
func chunked(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = w.Write(data)
	}
}

// held sends all but the last byte, and that only once release is closed.
func held(data []byte, release <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(data[:len(data)-1])
		w.(http.Flusher).Flush()
		select {
		case <-release:
			_, _ = w.Write(data[len(data)-1:])
		case <-r.Context().Done():
		}
	}
}

// image describes the origin's file with neither size nor checksum.
func (o *origin) image(id string) sume.Artifact {
	return sume.Artifact{ID: id, Type: "image", ContentType: "image/png", URL: o.url}
}

func (o *origin) imageOf(id string, data []byte) sume.Artifact {
	a := o.image(id)
	a.SizeBytes, a.SHA256 = int64(len(data)), sum(data)
	return a
}

func attempt(key string, artifacts ...sume.Artifact) *hookonce.Attempt {
	body, _ := json.Marshal(sume.Webhook{Event: sume.JobCompleted, JobID: key, Payload: sume.Result{Artifacts: artifacts}})
	return &hookonce.Attempt{Event: hookonce.Event{Source: "sume", Key: key, Type: sume.JobCompleted, Body: body}}
}

func do(ctx context.Context, c save.Config, a *hookonce.Attempt) ([]save.File, error) {
	action, err := save.New(c)
	if err != nil {
		return nil, err
	}
	output, err := action.Do(ctx, a)
	if err != nil {
		return nil, err
	}
	return output.(save.Output).Files, nil
}

func mustDo(t *testing.T, c save.Config, a *hookonce.Attempt) []save.File {
	t.Helper()
	files, err := do(t.Context(), c, a)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

const (
	retried   = false
	permanent = true
)

func mustFail(t *testing.T, c save.Config, a *hookonce.Attempt, forGood bool, says ...string) {
	t.Helper()
	_, err := do(t.Context(), c, a)
	if err == nil {
		t.Fatalf("no error, want one that says %q", says)
	}
	for _, words := range says {
		if !strings.Contains(err.Error(), words) {
			t.Errorf("the error does not say %q: %v", words, err)
		}
	}
	if strings.Contains(err.Error(), signature) {
		t.Errorf("the error holds the URL's query: %v", err)
	}
	if hookonce.IsPermanent(err) != forGood {
		t.Errorf("permanent = %v, want %v: %v", !forGood, forGood, err)
	}
}

// A place is an empty destination, and the means to look into it.
type place struct {
	save.Config
	// contents returns the finished files by name.
	contents func() map[string][]byte
	// plant stores a file with no mark, as the first release did.
	plant  func(name string, data []byte)
	remove func(name string)
	// unfinished counts partial files or uploads that have data in them.
	unfinished func() int
}

func (p place) mustHold(t *testing.T, want map[string][]byte) {
	t.Helper()
	got := p.contents()
	for name, data := range want {
		if saved, ok := got[name]; !ok || !bytes.Equal(saved, data) {
			t.Errorf("%s is missing or wrong", name)
		}
		delete(got, name)
	}
	for name := range got {
		t.Errorf("%s should not be there", name)
	}
	if n := p.unfinished(); n > 0 {
		t.Errorf("%d unfinished files are left", n)
	}
}

func newFolder(t *testing.T) place {
	dir := filepath.Join(t.TempDir(), "not", "made", "yet")
	const partial = ".hookonce-partial"
	return place{
		Config: save.Config{To: dir, AllowPrivate: true},
		contents: func() map[string][]byte {
			files := map[string][]byte{}
			_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !strings.HasPrefix(name, partial+"/") {
					files[name], _ = os.ReadFile(filepath.Join(dir, name))
				}
				return err
			})
			return files
		},
		plant: func(name string, data []byte) {
			file := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
				t.Fatal(err)
			}
		},
		remove: func(name string) { must(t, os.Remove(filepath.Join(dir, name))) },
		unfinished: func() int {
			entries, _ := os.ReadDir(filepath.Join(dir, partial))
			return len(slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
				info, err := entry.Info()
				return err != nil || info.Size() == 0
			}))
		},
	}
}
