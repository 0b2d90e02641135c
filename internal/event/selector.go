package event

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Selector says where a value is: in a header, at a JSON path in the body, or in a label
// of the job's expectation. If all fields are empty, the value is the body's hash.
type Selector struct {
	Header, Path string
	Label        string `json:",omitempty"`
}

// Selectors is a list of selectors whose values are joined.
type Selectors []Selector

// ParseSelectors reads selectors that are written "header:Name", "body:json.path" or "hash".
func ParseSelectors(texts []string) (Selectors, error) {
	list, err := ParseSerial(texts)
	if list.UsesLabels() {
		return nil, errors.New("only a flow's serial can be a label; write header:X-Event-Id, body:data.id or hash")
	}
	return list, err
}

// ParseSerial is like [ParseSelectors], and also reads "label:name".
func ParseSerial(texts []string) (Selectors, error) {
	var list Selectors
	for _, text := range texts {
		kind, name, _ := strings.Cut(text, ":")
		kind = strings.ToLower(strings.TrimSpace(kind))
		name = strings.TrimSpace(name)
		switch {
		case kind == "header" && name != "" && !strings.ContainsAny(name, " ,:"):
			list = append(list, Selector{Header: name})
		case kind == "body" && name != "" && !strings.ContainsAny(name, "[,"):
			list = append(list, Selector{Path: strings.TrimPrefix(name, "$.")})
		case kind == "label" && name != "" && !strings.ContainsAny(name, ",="):
			list = append(list, Selector{Label: name})
		case kind == "hash" && name == "":
			list = append(list, Selector{})
		default:
			return nil, fmt.Errorf("%.60q names no place; "+
				"write header:X-Event-Id, body:data.items.0.id or hash, or a list of them", text)
		}
	}
	return list, nil
}

// UsesLabels reports whether one of the values is in a label.
func (l Selectors) UsesLabels() bool {
	return slices.ContainsFunc(l, func(selector Selector) bool { return selector.Label != "" })
}

// BodyPath returns a JSON path without the "body:" or "$." that it may be written with.
func BodyPath(text string) string {
	path := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "body:"))
	return strings.TrimPrefix(path, "$.")
}

// Key returns the values joined by colons, or "" if one is missing.
func (l Selectors) Key(header http.Header, body []byte) string {
	return JoinKey(l.read(header, body, nil)...)
}

// Type returns the values that are there, joined by dots.
func (l Selectors) Type(header http.Header, body []byte) string {
	values := slices.DeleteFunc(l.read(header, body, nil), func(value string) bool { return value == "" })
	return strings.Join(values, ".")
}

func (l Selectors) read(header http.Header, body []byte, labels map[string]string) []string {
	var fields Body
	values := make([]string, len(l))
	for i, selector := range l {
		switch {
		case selector.Header != "":
			values[i] = header.Get(selector.Header)
		case selector.Label != "":
			values[i] = labels[selector.Label]
		case selector.Path != "":
			if fields.JSON == nil {
				fields = BodyOf(header.Get("Content-Type"), body)
			}
			values[i] = fields.ID(selector.Path)
		default:
			values[i] = HashKey(body)
		}
	}
	return values
}

var escaper = strings.NewReplacer("%", "%25", ":", "%3A")

// JoinKey joins values into one key, or returns "" if one is missing. Different lists of
// the same length give different keys. Keys are stored, so this format must never change.
func JoinKey(values ...string) string {
	if len(values) == 1 {
		return values[0]
	}
	escaped := make([]string, len(values))
	for i, value := range values {
		if value == "" {
			return ""
		}
		escaped[i] = escaper.Replace(value)
	}
	return strings.Join(escaped, ":")
}

// HashKey returns the key of a delivery that is identified by its body on purpose. Unlike
// a [BodyKey], which marks a missing id, it starts flows as any other key does.
func HashKey(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}
