package save

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/files"
)

// oldRow returns the row that the backfill makes for a file with some content.
func oldRow(location, text string) files.File {
	return files.File{State: files.Saved, Details: files.Details{
		Location: location, Mark: "own", Old: new(files.OldFile),
		Content: files.Content{Size: int64(len(text)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))},
	}}
}

func TestEmptyMountPointDoesNotProveThatAFileIsGone(t *testing.T) {
	dir := t.TempDir()
	s, row := storage{to: folder{dir: dir}}, oldRow(filepath.Join(dir, "a.txt"), "alice")
	if err := s.Remove(t.Context(), row); !errors.Is(err, saved.ErrElsewhere) {
		t.Errorf("in an empty folder, got %v", err)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "b.txt"), nil, 0o600), s.Remove(t.Context(), row)); err != nil {
		t.Errorf("beside another file, got %v", err)
	}
}

func TestRowDoesNotOpenAnotherFileOfItsSize(t *testing.T) {
	dir := t.TempDir()
	s, row := storage{to: folder{dir: dir}}, oldRow(filepath.Join(dir, "a.txt"), "alice")
	for i, c := range []struct {
		text string
		want error
	}{{"alice", nil}, {"carol", fs.ErrNotExist}} {
		written := time.Unix(int64(1000+i), 0)
		err := errors.Join(os.WriteFile(row.Location, []byte(c.text), 0o600), os.Chtimes(row.Location, written, written))
		if err != nil {
			t.Fatal(err)
		}
		file, err := s.Open(t.Context(), row)
		if err == nil {
			_ = file.Close()
		}
		if !errors.Is(err, c.want) {
			t.Errorf("with %s's file there, got %v", c.text, err)
		}
	}
}

func TestOldRowGetsNoPresignedLinkToAnotherObject(t *testing.T) {
	carol := oldRow("s3://media/a.txt", "carol")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "5")
		w.Header().Set("Last-Modified", time.Unix(1000, 0).UTC().Format(http.TimeFormat))
		w.Header().Set("X-Amz-Meta-Sha256", carol.SHA256)
	}))
	defer server.Close()
	s, err := newStorage(files.Destination{Location: "s3://media", Endpoint: server.URL, Region: "us-east-1", PathStyle: true})
	if err != nil {
		t.Fatal(err)
	}
	for text, wantsLink := range map[string]bool{"carol": true, "alice": false} {
		link, err := s.Presign(t.Context(), oldRow(carol.Location, text), time.Now(), time.Hour)
		if err != nil || (link != "") != wantsLink {
			t.Errorf("%s got the link %q, and %v", text, link, err)
		}
	}
}
