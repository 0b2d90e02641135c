package save

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
)

const minLinkKey = 32

// A LinkServer signs links to the files that save steps keep in folders, and is the
// [http.Handler] that serves them. It serves the folder of each action that was made
// with it and a [Config.Link].
//
// A link names one file and a time. Nothing is stored for it, so it works in any
// process that has the same key and the same folder, at the same path.
type LinkServer struct {
	baseURL string

	mu      sync.RWMutex
	key     []byte
	folders []string
}

// NewLinkServer returns a server whose links start with baseURL. Mount it there with
// [http.StripPrefix], as it takes a request's whole path for the file's name.
//
// It needs a key before its first link: see [LinkServer.SetKey].
func NewLinkServer(baseURL string) (*LinkServer, error) {
	if _, err := parseBaseURL(baseURL); err != nil {
		return nil, fmt.Errorf("the base URL of links %w", err)
	}
	return &LinkServer{baseURL: baseURL}, nil
}

// SetKey gives the server its secret, of 32 random bytes or more. It may be called
// after the actions are made; until then their attempts fail and are tried again, and
// requests get 503. A different key ends all earlier links.
func (s *LinkServer) SetKey(key []byte) error {
	if len(key) < minLinkKey {
		return fmt.Errorf("the key for links has %d bytes, and needs %d or more", len(key), minLinkKey)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = slices.Clone(key)
	return nil
}

func (s *LinkServer) addFolder(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.folders, dir) {
		s.folders = append(s.folders, dir)
	}
}

var errNoLinkKey = errors.New("the key for links has not been set")

func (s *LinkServer) link(dir, name string, expires time.Time) (string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.key == nil {
		return "", errNoLinkKey
	}
	signature := signLink(s.key, dir, name, expires.Unix())
	return fmt.Sprintf("%s?expires=%d&signature=%s", joinURL(s.baseURL, name), expires.Unix(), signature), nil
}

// signLink must never change: links are in people's mail. The folder is signed but
// not shown, so a link tells nothing of the machine and opens no other folder.
func signLink(key []byte, dir, name string, expires int64) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "link\x00%s\x00%d\x00%s", dir, expires, name)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// folderOf returns the folder that a link was signed for.
func (s *LinkServer) folderOf(name string, expires int64, signature string) (string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.key == nil {
		return "", errNoLinkKey
	}
	for _, dir := range s.folders {
		if hmac.Equal([]byte(signature), []byte(signLink(s.key, dir, name, expires))) {
			return dir, nil
		}
	}
	return "", errWrongLink
}

// ServeHTTP answers a GET or HEAD of a link with its file, or with the part that a
// Range header asks for. With download=1 in its query, the file is an attachment.
// A link that is wrong gets 403, and one that has expired 410.
func (s *LinkServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", safetext.FilePolicy(""))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Dns-Prefetch-Control", "off")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	// The link is the only credential, so a player on any origin may read the file and its headers.
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "*")

	const methods = "GET, HEAD, OPTIONS"
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		err := s.serve(w, r)
		if known, ok := errors.AsType[*linkError](err); ok {
			known.writePage(w)
		} else if errors.Is(err, fs.ErrNotExist) {
			errMissingFile.writePage(w)
		} else if err != nil {
			errUnreadableFile.writePage(w)
		}
	case http.MethodOptions:
		header.Set("Access-Control-Allow-Methods", methods)
		header.Set("Access-Control-Allow-Headers", "*")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", methods)
		http.Error(w, "A link can only be read.", http.StatusMethodNotAllowed)
	}
}

// serve writes nothing if it returns an error.
func (s *LinkServer) serve(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimPrefix(r.URL.Path, "/")
	query := r.URL.Query()
	expires, _ := strconv.ParseInt(query.Get("expires"), 10, 64) // No link is signed for 0.
	dir, err := s.folderOf(name, expires, query.Get("signature"))
	if err != nil {
		return err
	}
	left := time.Until(time.Unix(expires, 0))
	if left <= 0 {
		return errExpiredLink
	}
	return serveFile(w, r, dir, name, left)
}

// serveFile writes nothing if it returns an error.
func serveFile(w http.ResponseWriter, r *http.Request, dir, name string, cacheFor time.Duration) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := openRegular(root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.NewSectionReader(file, 0, headSize))
	if err != nil {
		return err
	}
	contentType := detectType(extOf(name), head)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Security-Policy", safetext.FilePolicy(contentType))
	if r.URL.Query().Get("download") == "1" {
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)})
		w.Header().Set("Content-Disposition", disposition)
	}
	w.Header().Set("Cache-Control", fmt.Sprintf("private, max-age=%d", cacheFor/time.Second))
	http.ServeContent(w, r, name, info.ModTime(), file)
	return nil
}
