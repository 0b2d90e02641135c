package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"regexp"

	"github.com/tidwall/gjson"
)

const (
	// maxParts bounds a multipart form, as [url.ParseQuery] bounds the other kind.
	maxParts = 10_000
	// payloadField is where GitHub, Slack and others put JSON in a form.
	payloadField = "payload"
)

// A form holds the values of each field, in order. A value is a string or an upload.
type form map[string][]any

// An upload describes a file in a multipart form. Its content is only in the stored body.
type upload struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`
}

// percentOrSemicolon matches an escape, and the two characters for which [url.ParseQuery]
// would drop a whole field: a semicolon, and a percent sign that starts no escape.
var percentOrSemicolon = regexp.MustCompile(`%[[:xdigit:]]{2}|[%;]`)

func readURLEncoded(data []byte) (form, error) {
	values, err := url.ParseQuery(string(data))
	if err != nil {
		values, err = url.ParseQuery(percentOrSemicolon.ReplaceAllStringFunc(string(data), escapeIfStray))
	}
	fields := make(form, len(values))
	for name, texts := range values {
		for _, text := range texts {
			fields[name] = append(fields[name], text)
		}
	}
	return fields, err
}

func escapeIfStray(match string) string {
	if len(match) == 1 {
		return url.QueryEscape(match)
	}
	return match
}

func readMultipart(contentType string, data []byte) (form, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, fmt.Errorf("its Content-Type is not valid: %w", err)
	}
	// The boundary is in a header, which is seldom signed. If text could come before it,
	// a captured delivery could be sent again with a boundary from inside one of its fields.
	boundary := parameters["boundary"]
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("--"+boundary)) {
		return nil, errors.New("it does not start with the boundary in its Content-Type")
	}
	reader := multipart.NewReader(bytes.NewReader(data), boundary)
	fields := form{}
	for range maxParts + 1 {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the form was cut short.
			return fields, nil
		}
		if err != nil {
			return nil, errors.New("it is cut short, or the headers of one of its parts are not valid")
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, fmt.Errorf("its field %.60q: %w", part.FormName(), err)
		}
		var value any = string(content)
		if isPayload := part.FormName() == payloadField && ParseJSON(content) != nil; part.FileName() != "" && !isPayload {
			value = upload{Filename: part.FileName(), ContentType: part.Header.Get("Content-Type"), Size: len(content)}
		}
		fields[part.FormName()] = append(fields[part.FormName()], value)
	}
	return nil, fmt.Errorf("it has over %d fields", maxParts)
}

// body returns the form as JSON. An object or a list in the field "payload" is the body,
// and an object also gets those of the form's other fields that it does not have.
func (f form) body() Body {
	var payload JSON
	if values := f[payloadField]; len(values) > 0 {
		text, _ := values[0].(string)
		payload = ParseJSON(bytes.TrimSpace([]byte(text)))
	}
	parsed := gjson.ParseBytes(payload)
	switch {
	case parsed.IsArray(), parsed.IsObject() && len(f) == 1 && len(f[payloadField]) == 1:
		return Body{JSON: payload}
	case !parsed.IsObject():
		return Body{JSON: f.object(), isForm: true}
	}

	if len(f[payloadField]) == 1 {
		delete(f, payloadField)
	}
	separator := ""
	for name := range parsed.ForEach {
		delete(f, name.Str)
		separator = ","
	}
	if len(f) == 0 {
		return Body{JSON: payload}
	}
	// Both are objects, so they are joined between the last brace of one and the first of the other.
	return Body{JSON: fmt.Appendf(nil, "%s%s%s", payload[:len(payload)-1], separator, f.object()[1:])}
}

func (f form) object() JSON {
	members := make(map[string]any, len(f))
	for name, values := range f {
		members[name] = values
		if len(values) == 1 {
			members[name] = values[0]
		}
	}
	text, _ := json.Marshal(members) // Texts and uploads always encode.
	return text
}
