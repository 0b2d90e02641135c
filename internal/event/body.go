package event

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	urlencodedType = "application/x-www-form-urlencoded"
	multipartType  = "multipart/form-data"
)

// A Body is a delivery's body in the one shape that keys, matches, groups and templates
// all read. JSON is as it came. A form is an object, in which a field that came once is
// a text and one that came several times is a list.
type Body struct {
	JSON
	isForm bool
}

// ReadBody returns a body with no fields if data is neither JSON nor a form. It returns
// an error only for a form that cannot be read.
func ReadBody(contentType string, data []byte) (Body, error) {
	if text := ParseJSON(data); text != nil {
		return Body{JSON: text}, nil
	}
	var fields form
	var err error
	switch {
	case hasType(contentType, urlencodedType):
		fields, err = readURLEncoded(data)
	case hasType(contentType, multipartType):
		fields, err = readMultipart(contentType, data)
	default:
		return Body{}, nil
	}
	if err != nil {
		return Body{}, err
	}
	return fields.body(), nil
}

// BodyOf is [ReadBody] for a caller to whom a form that cannot be read has no fields.
func BodyOf(contentType string, data []byte) Body {
	body, _ := ReadBody(contentType, data)
	return body
}

// Fields returns the JSON of [BodyOf].
func Fields(contentType string, data []byte) JSON { return BodyOf(contentType, data).JSON }

// IsForm reports whether contentType is that of a form.
func IsForm(contentType string) bool {
	return hasType(contentType, urlencodedType) || hasType(contentType, multipartType)
}

func hasType(contentType, mediaType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), mediaType)
}

// ID is like [JSON.ID], but gives the first value of a form's repeated field.
// Keys are made of it, so that must never change.
func (b Body) ID(path string) string {
	if b.isForm && b.Get(path).IsArray() {
		path += "|0"
	}
	return b.JSON.ID(path)
}

// Text returns the value at path as a flow's match spells it. Null and absent are alike.
func (b Body) Text(path string) string { return textOf(b.Get(path)) }

// Has reports whether the value at path is want, or is a form's repeated field that includes it.
func (b Body) Has(path, want string) bool {
	value := b.Get(path)
	isWanted := func(v gjson.Result) bool { return textOf(v) == want || isNumber(v, want) }
	return isWanted(value) || b.isForm && slices.ContainsFunc(value.Array(), isWanted)
}

func textOf(v gjson.Result) string {
	if v.Type == gjson.Null {
		return "null"
	}
	return v.String()
}

// isNumber reports whether v is the number that text spells, as 19.9 is "19.90". A number
// with more digits than a float64 holds, such as an id, must be spelled the same.
func isNumber(v gjson.Result, text string) bool {
	const exactDigits = 15
	if v.Type != gjson.Number || len(v.Raw) > exactDigits || len(text) > exactDigits {
		return v.Type == gjson.Number && v.Raw == text
	}
	number, err := strconv.ParseFloat(text, 64)
	return err == nil && number == v.Num
}
