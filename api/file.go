package api

import "time"

// A File is one that a step has saved for an event.
type File struct {
	// ID is the artifact's, or the name under which the step made the file. It is empty once the file is erased.
	ID string `json:"id"`
	// Location is an absolute path, or s3://bucket/key. It is empty once the file is erased and gone.
	Location    string `json:"location"`
	ContentType string `json:"content_type"`
	SizeBytes   int64  `json:"size_bytes"`
	// SHA256 is the file's checksum, in lower-case hex.
	SHA256 string `json:"sha256"`
	// Type is "image", "video", "audio", "model" or "file".
	Type string `json:"type"`
	// Stage is set if the provider marks the file as a by-product, such as a "poster".
	Stage string `json:"stage"`
	// URL is a link that was signed when the file was read, or the file's public URL. It is
	// left out if the step gives its files neither, and once the file is erased or expired.
	URL string `json:"url,omitempty"`
	// Step is the one that saved it.
	Step string `json:"step"`
	// RemovedAt is set once the file is gone.
	RemovedAt time.Time `json:"removed_at,omitzero"`
}

// A FileRequest asks for the content of one of an event's files.
type FileRequest struct {
	// Source may be left open if only one source has the key.
	Source string `json:"source" api:"any"`
	Key    string `json:"key"`
	// Location is that of the file, as the event lists it.
	Location string `json:"location" api:"required"`
}

// A Destination is a folder or a bucket that holds saved files.
type Destination struct {
	// Name is a path, or s3://bucket/prefix with its endpoint.
	Name  string `json:"name"`
	Files int64  `json:"files"`
	Bytes int64  `json:"bytes"`
	// Removing counts the files that are erased or expired, and whose removal is pending.
	Removing int64 `json:"removing"`
	// Problem says why the removal of one of those has failed.
	Problem string `json:"problem,omitempty"`
}
