package server

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func randomBytes(n int) []byte {
	content := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestPiecesAddUpToTheRangeThatWasAskedFor(t *testing.T) {
	content := randomBytes(3*maxPiece + 1)
	path := filepath.Join(t.TempDir(), "video")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(forSlowReaders(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, path)
	})))
	defer server.Close()
	for header, want := range map[string][]byte{
		"":                 content,
		"bytes=7-7":        content[7:8],
		"bytes=1-65536":    content[1 : 1+minPiece],
		"bytes=99-3000000": content[99:3000001],
		"bytes=5000000-":   content[5000000:],
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		request.Header.Set("Range", header)
		answer, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(answer.Body)
		_ = answer.Body.Close()
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q got %d bytes and %v, want the right %d", header, len(got), err, len(want))
		}
	}
}

// A slowLine is a reader that takes so many bytes a second. A write fails at its deadline.
type slowLine struct {
	http.ResponseWriter
	bytesPerSecond int
	deadline       time.Time
}

func (l *slowLine) SetWriteDeadline(deadline time.Time) error {
	l.deadline = deadline
	return nil
}

func (l *slowLine) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / time.Duration(l.bytesPerSecond))
	if time.Now().After(l.deadline) {
		return 0, os.ErrDeadlineExceeded
	}
	return l.ResponseWriter.Write(p)
}

func TestSlowReaderGetsAWholeFileUnlessItAllButStandsStill(t *testing.T) {
	content := randomBytes(2 * maxPiece)
	handler := forSlowReaders(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	for bytesPerSecond, getsAll := range map[int]bool{2000: true, 500: false} {
		synctest.Test(t, func(t *testing.T) {
			answer := httptest.NewRecorder()
			line := &slowLine{ResponseWriter: answer, bytesPerSecond: bytesPerSecond, deadline: time.Now().Add(writeTimeout)}
			handler.ServeHTTP(line, httptest.NewRequest(http.MethodGet, "/", nil))
			if bytes.Equal(answer.Body.Bytes(), content) != getsAll {
				t.Errorf("at %d bytes a second, it got %d of %d bytes", bytesPerSecond, answer.Body.Len(), len(content))
			}
		})
	}
}
