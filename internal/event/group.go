package event

import (
	"net/http"
	"slices"
)

// A NoGroup is the reason why a run of a serial flow is in no group. It is stored in statistics.
type NoGroup string

// The reasons.
const (
	NoValue NoGroup = "no_value"
	NoLabel NoGroup = "no_label"
	NotAnID NoGroup = "not_an_id" // The body has an object, a list or a boolean there.
)

// Explain gives the cause and the cure, as the end of a sentence about runs in no group.
func (reason NoGroup) Explain() string {
	switch reason {
	case NotAnID:
		return "serial names an object, a list or a boolean; name the id inside it, as in serial: body:customer.id"
	case NoLabel:
		return "no expectation had the label of serial when the event came; a label in the URL does not count"
	default:
		return "the event had no value where serial says"
	}
}

// Group returns the group that l selects, or else why there is none. Labels are those of the
// job's expectation. A URL's are not signed, and so must not decide which runs wait for which.
func (l Selectors) Group(header http.Header, body []byte, labels map[string]string) (string, NoGroup) {
	values := l.read(header, body, labels)
	missing := slices.Index(values, "")
	if missing < 0 {
		return Key(JoinKey(values...)), ""
	}
	switch selector := l[missing]; {
	case selector.Label != "":
		return "", NoLabel
	case selector.Path != "":
		if v := Fields(header.Get("Content-Type"), body).Get(selector.Path); v.IsObject() || v.IsArray() || v.IsBool() {
			return "", NotAnID
		}
	}
	return "", NoValue
}
