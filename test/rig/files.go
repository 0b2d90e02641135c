package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// CompletedWith returns the body of a completed job with a picture for each id, at base/JOB/ID.
func CompletedWith(job, base string, ids ...string) string {
	var artifacts []string
	for _, id := range ids {
		artifacts = append(artifacts, fmt.Sprintf(`{"id":%q,"content_type":"image/png","url":%q}`, id, base+"/"+job+"/"+id))
	}
	return fmt.Sprintf(`{"event":"job.completed","job_id":%q,"payload":{"artifacts":[%s]}}`,
		job, strings.Join(artifacts, ","))
}

// FilesIn returns the names of all files below a folder, hidden ones too. A relative folder is in the site.
func (s *Site) FilesIn(folder string) (names []string) {
	if !filepath.IsAbs(folder) {
		folder = s.Path(folder)
	}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// Erased is the answer of "erase".
type Erased struct {
	Events       int      `json:"events"`
	FilesRemoved int      `json:"files_removed"`
	FilesPending int      `json:"files_pending"`
	Files        []string `json:"files"`
}

// A Destination is what a folder or a bucket holds.
type Destination struct {
	Name     string `json:"name"`
	Files    int64  `json:"files"`
	Bytes    int64  `json:"bytes"`
	Removing int64  `json:"removing"`
	Problem  string `json:"problem"`
}
