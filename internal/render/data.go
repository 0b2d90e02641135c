package render

import (
	"encoding/base64"
	"sync"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
)

// Data is what a template sees: the envelope, capitalised. It is not for concurrent use.
type Data struct {
	Source, Key, Type string
	Labels, Headers   map[string]string
	ReceivedAt        time.Time
	Body              lazy // The body's JSON, the fields of a form, or null.
	BodyBase64        lazy // Empty if the body is JSON.
	Steps             lazy
	Files             lazy

	files     []hookonce.File
	inputSize int // Of the body and the outputs, in bytes.
}

// An Input is [Data], or a struct that embeds it.
type Input interface{ data() Data }

func (d Data) data() Data { return d }

// A lazy is a value that is worked out only if a template reads it.
type lazy func() any

// MarshalJSON implements [encoding/json.Marshaler].
func (l lazy) MarshalJSON() ([]byte, error) {
	text, err := encodeJSON(l())
	return []byte(text), err
}

// DataOf returns what the templates of an attempt see. It decodes nothing yet.
func DataOf(a *hookonce.Attempt) Data {
	e := a.Event
	inputSize := len(e.Body)
	for _, output := range a.Outputs {
		inputSize += len(output)
	}
	return Data{
		Source:     e.Source,
		Key:        e.Key,
		Type:       e.Type,
		Labels:     e.Labels,
		Headers:    e.Headers,
		ReceivedAt: e.ReceivedAt,
		Body:       sync.OnceValue(func() any { return decode(string(event.Fields(e.ContentType, e.Body))) }),
		BodyBase64: sync.OnceValue(func() any { return base64UnlessJSON(e.Body) }),
		Steps:      sync.OnceValue(func() any { return objectOf(a.Outputs) }),
		Files:      sync.OnceValue(func() any { return listOfFiles(a.Files) }),
		files:      a.Files,
		inputSize:  inputSize,
	}
}

func listOfFiles(files []hookonce.File) any {
	text, _ := encodeJSON(append([]hookonce.File{}, files...)) // Texts, numbers and times always encode.
	return decode(text)
}

func base64UnlessJSON(body []byte) string {
	if event.ParseJSON(body) != nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(body)
}
