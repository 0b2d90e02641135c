package save

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
)

const (
	minLinkKey = 32
	// redirectLasts is how long the presigned URL lasts that a link to a bucket redirects to.
	// A player goes on using it for ranges, and comes back to the link when it fails.
	redirectLasts = 5 * time.Minute
)

// A LinkServer is the [http.Handler] that serves the links to saved files. It sends
// a folder's file itself, and redirects to a bucket's.
//
// A link names the file's row in the store, and a time. It works in any process that has
// the store and can reach the file, and stops within a second when the file is erased.
type LinkServer struct {
	baseURL string

	mu    sync.RWMutex
	key   []byte
	files *saved.Files

	signers cache[files.Signer]
	rows    cache[*linked]
}

// NewLinkServer returns a server whose links start with baseURL. Mount it there with
// [http.StripPrefix]. It serves the store of the inbox whose steps it is given to.
func NewLinkServer(baseURL string) (*LinkServer, error) {
	if _, err := parseBaseURL(baseURL); err != nil {
		return nil, fmt.Errorf("the base URL of links %w", err)
	}
	return &LinkServer{baseURL: baseURL}, nil
}

// SetStore tells the server its store. An inbox does that by itself, unless its save
// actions are wrapped in others. Until the server has a store, requests get 503.
func (s *LinkServer) SetStore(h *hookonce.Store) { s.attach(saved.In(store.Unwrap(h))) }

// attach returns the key that the store is to sign links with, or "" for its own.
func (s *LinkServer) attach(all *saved.Files) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = all
	return deriveKey(s.key)
}

// SetKey replaces the key that the store makes for links with one of your own, of 32
// random bytes or more. A different key ends all earlier links.
func (s *LinkServer) SetKey(key []byte) error {
	if len(key) < minLinkKey {
		return fmt.Errorf("the key for links has %d bytes, and needs %d or more", len(key), minLinkKey)
	}
	s.mu.Lock()
	s.key = slices.Clone(key)
	all := s.files
	s.mu.Unlock()
	if all == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeWithin)
	defer cancel()
	return all.SetLinkKey(ctx, deriveKey(key))
}

// deriveKey returns what the store keeps in place of a program's key, so that commands can sign links too.
func deriveKey(key []byte) string {
	if key == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(slices.Concat([]byte("hookonce links\x00"), key)))
}

// ServeHTTP answers a GET or HEAD of a link with its file, or with the part that a
// Range header asks for. With download=1 in its query, the file is an attachment.
// A link that is wrong gets 403, and one that has expired or whose file was removed 410.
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

// A linked is the file that a link names, and the means to reach it.
type linked struct {
	files.File
	storage storage
}

// serve writes nothing if it returns an error.
func (s *LinkServer) serve(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	expires, _ := strconv.ParseInt(query.Get("expires"), 10, 64) // No link is signed for 0.
	f, err := s.resolve(r.Context(), strings.TrimPrefix(r.URL.Path, "/"), expires, query.Get("signature"))
	if err != nil {
		return err
	}
	left := time.Until(time.Unix(expires, 0))
	var disposition string
	if query.Get("download") == "1" {
		disposition = mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(f.Location)})
	}

	// A presigned URL is good for one method, so a HEAD is answered here.
	if b, isBucket := f.storage.to.(*bucket); isBucket && r.Method == http.MethodGet {
		target, err := b.redirect(r.Context(), f.storage.nameOf(f.File), min(left+time.Second, redirectLasts), disposition)
		if err == nil {
			w.Header().Set("Location", target)
			w.WriteHeader(http.StatusFound)
		}
		return err
	}
	file, err := f.storage.Open(r.Context(), f.File)
	if err != nil {
		return err
	}
	defer file.Close()
	contentType, err := servedType(f.File, file)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Security-Policy", safetext.FilePolicy(contentType))
	w.Header().Set("Cache-Control", fmt.Sprintf("private, max-age=%d", left/time.Second))
	if disposition != "" {
		w.Header().Set("Content-Disposition", disposition)
	}
	http.ServeContent(w, r, "", f.SavedAt, file)
	return nil
}

// servedType returns the row's content type, or what the content shows if that says little.
func servedType(f files.File, file io.ReadSeeker) (string, error) {
	if known := headerValue(f.ContentType); !isVague(mediaType(known)) {
		return known, nil
	}
	head, err := io.ReadAll(io.LimitReader(file, headSize))
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	return detectType(extOf(f.Location), head), err
}

// resolve checks a link and returns its file. A link that is wrong or has expired costs no read of a row.
func (s *LinkServer) resolve(ctx context.Context, linkPath string, expires int64, signature string) (*linked, error) {
	s.mu.RLock()
	all, ownKey := s.files, s.key
	s.mu.RUnlock()
	if all == nil {
		return nil, errUnreadableFile
	}
	signer, err := s.signers.get(ctx, "", all.Signer)
	if err != nil {
		return nil, err
	}

	var load func(context.Context) (*linked, error)
	if key := cmp.Or(deriveKey(ownKey), signer.Key); key == "" {
		return nil, errWrongLink
	} else if hmac.Equal([]byte(signature), []byte(saved.Signature(key, linkPath, expires))) {
		id, _, _ := strings.Cut(linkPath, "/")
		load = func(ctx context.Context) (*linked, error) { return loadLinked(ctx, all, id) }
	} else if dir, ok := folderOfOldLink(signer, ownKey, linkPath, expires, signature); ok {
		load = func(ctx context.Context) (*linked, error) { return loadOldLinked(ctx, all, dir, linkPath, expires) }
	} else {
		return nil, errWrongLink
	}
	if !time.Now().Before(time.Unix(expires, 0)) {
		return nil, errExpiredLink
	}
	return s.rows.get(ctx, signature, load)
}

func loadLinked(ctx context.Context, all *saved.Files, id string) (*linked, error) {
	f, opener, err := all.Reach(ctx, id)
	switch {
	case errors.Is(err, saved.ErrRemoved):
		return nil, errRemovedFile
	case err != nil:
		return nil, err
	}
	found := &linked{File: f, storage: opener.(storage)}
	// A bucket would send whatever has the name by now, so that is checked before the redirect.
	if _, isBucket := found.storage.to.(*bucket); isBucket {
		object, err := opener.Open(ctx, f)
		if err != nil {
			return nil, err
		}
		_ = object.Close()
	}
	return found, nil
}
