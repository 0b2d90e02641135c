package wire

// RequestIDHeader is the header that a request and its repeats have in common.
const RequestIDHeader = "Idempotency-Key"

// The content types of answers, besides JSON.
const (
	// Bytes is that of a file.
	Bytes = "application/octet-stream"
	// Lines is that of a [Line] on each line. A client asks for it with Accept.
	Lines = "application/x-ndjson"
)

// A Line says how far an operation has got. The last line is done, and has an error if the operation failed.
type Line[Answer, Error any] struct {
	Answer Answer `json:"answer,omitzero"`
	Done   bool   `json:"done,omitempty"`
	Error  *Error `json:"error,omitempty"`
}
