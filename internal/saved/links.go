package saved

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
)

// Signer returns what links are signed and checked with at present.
func (fs *Files) Signer(ctx context.Context) (files.Signer, error) {
	return store.Read(ctx, fs.store, files.ReadSigner)
}

// SetLinkKey replaces the key that signs links.
func (fs *Files) SetLinkKey(ctx context.Context, key string) error {
	return fs.store.Write(ctx, func(t *store.Txn) error { return files.PutLinkKey(t, key) })
}

// At returns the rows of the files that have, or have had, a location.
func (fs *Files) At(ctx context.Context, location string) ([]files.File, error) {
	return store.Read(ctx, fs.store, func(v store.View) ([]files.File, error) { return files.At(v, location) })
}

// Signature returns the signature of a link whose path below the base is "ID/NAME".
// It must never change: links are in people's mail.
func Signature(key, linkPath string, expires int64) string {
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "file\x00%d\x00%s", expires, linkPath)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// link returns the URL of f, or "" if it has none. The link is signed as at the start of
// the current period, where periods last half as long as a link and are counted from since.
func (fs *Files) link(ctx context.Context, s *files.Signer, f files.File, since, now time.Time) (string, error) {
	d, isKnown := s.Destinations.Of(f)
	lasts := f.Link
	if lasts == 0 && f.Old != nil && f.Old.Linked {
		lasts = d.Link
	}
	switch {
	case f.State != files.Saved:
		return "", nil
	case f.PublicURL != "":
		return f.PublicURL, nil
	case lasts == 0 || !isKnown:
		return "", nil
	}
	from := now.Add(-(max(now.Sub(since), 0) % (lasts / 2)))

	if d.LinkBase == "" {
		storage, err := fs.storageOf(f, s.Destinations)
		if err != nil {
			return "", err
		}
		return storage.Presign(ctx, f, from, lasts)
	}
	// The name is only there for people, and for programs that save a link under its last part.
	name := path.Base(f.Location)
	expires := from.Add(lasts + time.Second - 1).Unix()
	return fmt.Sprintf("%s/%s/%s?expires=%d&signature=%s", strings.TrimRight(d.LinkBase, "/"), f.ID, url.PathEscape(name),
		expires, Signature(s.Key, f.ID+"/"+name, expires)), nil
}
