package save

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/hookonce/hookonce"
)

// An artifact is a file as its job describes it. Only ID and URL are sure to be set.
type artifact struct {
	hookonce.Artifact
	// isMade is set for a file that the step has made. Its ID is its name, and it has no URL.
	isMade bool
}

// newArtifact fills in and tidies what a provider may be loose about.
func newArtifact(listed hookonce.Artifact) artifact {
	a := artifact{Artifact: listed}
	if a.ID == "" {
		a.ID = fmt.Sprintf("%.12x", sha256.Sum256([]byte(a.URL)))
	}
	if a.isInline() {
		a.ContentType = cmp.Or(a.ContentType, dataURLType(a.URL))
	}
	a.SHA256 = strings.ToLower(a.SHA256)
	return a
}

// isInline reports whether the file stands in the event's body.
func (a artifact) isInline() bool { return strings.HasPrefix(a.URL, "data:") }

// host says where the file comes from. It is all of a URL that may go into an error.
func (a artifact) host() string {
	if u, err := parseWebURL(a.URL); err == nil {
		return u.Host
	}
	return "the body"
}

// check returns an error unless c has the size and checksum that the job gives.
func (a artifact) check(c content) error {
	switch {
	case c.size == 0 && !a.mayBeEmpty():
		return errors.New("the body is empty")
	case c.size < a.SizeBytes:
		return fmt.Errorf("the body is short: %d of %d bytes", c.size, a.SizeBytes)
	case a.SizeBytes > 0 && c.size > a.SizeBytes:
		return a.tooLong()
	case a.SHA256 != "" && c.sha256 != a.SHA256:
		return fmt.Errorf("wrong checksum: the SHA-256 is %s, and the job gives %s", c.sha256, a.SHA256)
	}
	return nil
}

func (a artifact) tooLong() error {
	return fmt.Errorf("the body is longer than the %d bytes that the job gives", a.SizeBytes)
}

// accepts reports whether a file that was saved before would pass as a download.
func (a artifact) accepts(c content) bool {
	switch {
	case a.check(c) != nil:
		return false
	case a.SHA256 != "":
		return true
	case startsAsGzip(c.head) && a.expectedType() != "" && !a.isGzip():
		return false
	}
	return a.errorPage("", c.head) == ""
}

var plainExt = regexp.MustCompile(`^[a-z0-9]{1,10}$`)

// unknownExt is the extension of a file whose type is not known.
const unknownExt = "bin"

// ext returns an extension with no dot. It rests on the job alone, so that a file
// can be looked for before it is fetched, and never on the machine's MIME tables.
// It must never change, or saved files would not be found.
func (a artifact) ext() string {
	byType := extOfType(a.ContentType)
	if isVague(mediaType(a.ContentType)) {
		return cmp.Or(a.urlExt(), byType, unknownExt)
	}
	return cmp.Or(byType, a.urlExt(), unknownExt)
}

// extOfType returns the usual extension of a content type, or "".
func extOfType(contentType string) string {
	if known := mimetype.Lookup(mediaType(contentType)); known != nil {
		return strings.TrimPrefix(known.Extension(), ".")
	}
	return ""
}

// urlExt returns the extension in the URL's path or a made file's name, or "" if it has no plain one.
func (a artifact) urlExt() string {
	var name string
	if a.isMade {
		name = a.ID
	} else if u, err := parseWebURL(a.URL); err == nil {
		name = u.Path
	}
	if ext := extOf(name); plainExt.MatchString(ext) {
		return ext
	}
	return ""
}

// expectedType returns the media type that the job or the URL gives, or "".
func (a artifact) expectedType() string {
	declared := mediaType(a.ContentType)
	switch byURL := typeOfExt[a.urlExt()]; {
	case !isVague(declared):
		return declared
	case byURL != "":
		return byURL
	case declared == "text/plain":
		return declared
	}
	return ""
}

// isGzip reports whether the file itself is meant to be packed.
func (a artifact) isGzip() bool {
	return strings.Contains(a.expectedType(), "gzip") || typeOfExt[a.urlExt()] == "application/gzip"
}

// contentTypeOf returns the content type of a file that starts with head.
func (a artifact) contentTypeOf(head []byte) string { return detectType(a.urlExt(), head) }

func extOf(name string) string {
	return strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
}
