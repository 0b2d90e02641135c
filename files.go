package hookonce

import (
	"context"
	"io"
	"time"
)

// An Artifact is a file that a job made, as its event describes it. Only URL is
// required. The more a provider fills in, the better the file can be checked.
type Artifact struct {
	// ID tells the file from the others of its event. It is part of the saved file's
	// name, so it must be the same each time. The default is a hash of URL.
	ID string
	// URL is an http or https URL. A file that stands in the body itself is given as
	// a data URL, such as "data:audio/mpeg;base64," followed by the body's base64.
	URL string
	// Type is "image", "video", "audio", "model" or "file". By default it follows
	// from the content type.
	Type string
	// Stage marks a file that is not the job's result, such as a video's "poster".
	Stage string
	// ContentType is a media type, such as "video/mp4".
	ContentType string
	// SizeBytes is the file's length, or 0 if the event does not give it.
	SizeBytes int64
	// SHA256 is the file's checksum in hex.
	SHA256 string
}

// A File is one that a step has saved for an event.
type File struct {
	// ID is the artifact's, or the name under which the step made the file.
	ID string `json:"id"`
	// Location is an absolute path, or s3://bucket/key.
	Location    string `json:"location"`
	ContentType string `json:"content_type"`
	SizeBytes   int64  `json:"size_bytes"`
	// SHA256 is the file's checksum, in lower-case hex.
	SHA256 string `json:"sha256"`
	// Type is "image", "video", "audio", "model" or "file".
	Type string `json:"type"`
	// Stage is set if the provider marks the file as a by-product, such as a "poster".
	Stage string `json:"stage"`
	// URL is a link that was signed when the file was read, or its public URL. It is
	// empty if the step gives its files neither, and once the file is erased or expired.
	URL string `json:"url,omitempty"`
	// Step is the one that saved it.
	Step string `json:"step"`
	// RemovedAt is set once the file is gone.
	RemovedAt time.Time `json:"removed_at,omitzero"`
}

// A FileSaver saves the files that a step makes itself. Package action/save makes one.
type FileSaver interface {
	// SaveFile streams content into a file of a's event, and returns once that is durable.
	// Name is a relative path with slashes, and size is -1 if it is not known. Ctx must
	// come from the one that the step's action was given.
	//
	// To save a name again replaces that file. A file that a failed attempt has saved is
	// removed, unless the attempt that finishes the step saves it too.
	SaveFile(ctx context.Context, a *Attempt, name string, content io.Reader, size int64) error
}
