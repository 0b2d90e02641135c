package event

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// maxDepth is how deep encoding/json lets values nest.
const maxDepth = 10_000

// JSON is a body that is known to be valid JSON, or nil, which has no fields.
type JSON []byte

// ParseJSON returns body without a byte order mark, or nil if it is not JSON.
func ParseJSON(body []byte) JSON {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	valid := gjson.ValidBytes
	if len(body) > maxDepth {
		// A body this long could nest without bound. json.Valid is slower, but limits the depth.
		valid = json.Valid
	}
	if !valid(body) {
		return nil
	}
	return body
}

// IsCleanJSON reports whether body can be embedded in other JSON as it is.
func IsCleanJSON(body []byte) bool { return utf8.Valid(body) && json.Valid(body) }

// Get returns the value at a gjson path.
func (j JSON) Get(path string) gjson.Result { return gjson.GetBytes(j, path) }

// ID returns the string or number at path, and "" for any other value.
// A number is returned as it is written. Different strings always give different results.
func (j JSON) ID(path string) string {
	switch v := j.Get(path); v.Type {
	case gjson.Number:
		return v.Raw
	case gjson.String:
		if strings.Contains(v.Str, "\uFFFD") && strings.Contains(v.Raw, `\u`) {
			// Every lone surrogate, such as \ud800, decodes to U+FFFD. Return the raw text
			// under a prefix, so that ids which differ only in those stay different.
			return "\uFFFD\x00" + v.Raw
		}
		return v.Str
	default:
		return ""
	}
}
