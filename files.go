package hookonce

import (
	"context"
	"io"

	"github.com/hookonce/hookonce/api"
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
type File = api.File

// A FileSaver saves the files that a step makes itself. Package action/save makes one.
type FileSaver interface {
	// SaveFile streams content into a file of a's event, and returns once that is durable.
	// Name is a relative path with slashes, and size is -1 if it is not known. Ctx must
	// come from the one that the step's action was given.
	//
	// To save a name again replaces that file. A file that a failed attempt has saved is
	// removed, unless the attempt that finishes the step saves it too.
	//
	// A call may wait for other files to free memory before it reads content, so one
	// stream must not feed several calls.
	SaveFile(ctx context.Context, a *Attempt, name string, content io.Reader, size int64) error
}
