package save

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/files"
)

// The links of store formats 1 and 2 name a path in a folder, and no row. They are in
// people's mail, so they are served until they expire.

// folderOfOldLink returns the folder that a link was signed for. The folder is signed but not shown.
func folderOfOldLink(s files.Signer, ownKey []byte, name string, expires int64, signature string) (folder, bool) {
	if ownKey == nil {
		ownKey = []byte(s.Key)
	}
	for _, d := range s.Destinations {
		mac := hmac.New(sha256.New, ownKey)
		fmt.Fprintf(mac, "link\x00%s\x00%d\x00%s", d.Location, expires, name)
		if hmac.Equal([]byte(signature), base64.RawURLEncoding.AppendEncode(nil, mac.Sum(nil))) {
			return folder{dir: d.Location}, true
		}
	}
	return folder{}, false
}

// loadOldLinked finds the row whose output had a link with this expiry. Several jobs may
// have had the path, and the link of an earlier one must not open the file of a later one.
func loadOldLinked(ctx context.Context, all *saved.Files, dir folder, name string, expires int64) (*linked, error) {
	location := dir.location(name)
	rows, err := all.At(ctx, location)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(f files.File) bool { return f.Location != location && !f.Erased })
	if len(rows) == 0 {
		// Its row has yet to be made, or its output is gone. No row means that nothing newer is there.
		found, err := dir.stat(ctx, name)
		if found == nil {
			return nil, cmp.Or(err, fs.ErrNotExist)
		}
		f := files.File{Details: files.Details{Location: location, Mark: found.mark}}
		return &linked{File: f, storage: storage{to: dir}}, nil
	}

	// The link is of the first file that had a link which lasts as long. In doubt, it is of one that is gone.
	rows = slices.DeleteFunc(rows, func(f files.File) bool { return f.Old == nil || f.Old.LinkExpires < expires })
	if len(rows) == 0 {
		return nil, errRemovedFile
	}
	first := slices.MinFunc(rows, func(a, b files.File) int { return cmp.Compare(a.Old.LinkExpires, b.Old.LinkExpires) })
	if slices.ContainsFunc(rows, func(f files.File) bool {
		return f.Old.LinkExpires == first.Old.LinkExpires && f.State != files.Saved
	}) {
		return nil, errRemovedFile
	}
	return &linked{File: first, storage: storage{to: dir}}, nil
}
