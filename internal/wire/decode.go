package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Decode reads an HTTP request to a route into request, which is a pointer. It refuses whatever
// it would otherwise ignore, because a filter that is misspelt, misplaced or empty would select too much.
func Decode(r *http.Request, route string, request any) error {
	value := reflect.ValueOf(request).Elem()
	fields := Fields(value.Type(), route)
	for _, f := range fields {
		if text := r.PathValue(f.Param); f.Place == InPath && (text != anyValue || !f.Has("any")) {
			value.FieldByIndex(f.Index).SetString(text)
		}
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if err := setQuery(value, fields, query); err != nil || !hasBody(route) {
		return err
	}
	return setBody(value, fields, r.Body)
}

func setBody(request reflect.Value, fields []Field, body io.Reader) error {
	var members map[string]json.RawMessage
	decoder := json.NewDecoder(body)
	if err := decoder.Decode(&members); err != nil && !errors.Is(err, io.EOF) {
		return explain("the body", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("the body must be one JSON object, with nothing after it")
	}
	for _, param := range slices.Sorted(maps.Keys(members)) {
		f, err := find(fields, InBody, param)
		if err != nil {
			return err
		}
		if err := f.unmarshal(request, members[param]); err != nil {
			return err
		}
	}
	return nil
}

// unmarshal sets a field of request from JSON.
func (f Field) unmarshal(request reflect.Value, text json.RawMessage) error {
	field := request.FieldByIndex(f.Index)
	isNull := string(text) == "null"
	if isText(f.Type) && !isNull {
		var s string
		if err := json.Unmarshal(text, &s); err != nil {
			return explain(f.Param, err)
		}
		if err := f.parse(request, s); err != nil {
			return fmt.Errorf("%s: %w", f.Param, err)
		}
		return nil
	}
	if err := json.Unmarshal(text, field.Addr().Interface()); err != nil {
		return explain(f.Param, err)
	}
	if isEmpty := isNull || f.repeats() && field.Len() == 0; isEmpty && !f.Has("empty") {
		return fmt.Errorf("%s: %w", f.Param, errEmpty)
	}
	return nil
}

// isText reports whether a type is written as a JSON string, in the same way as in a query.
func isText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[time.Duration]()
}

// jsonKinds names the kinds of a request's fields as its sender knows them.
var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string",
	reflect.Int:    "a whole number",
	reflect.Bool:   "true or false",
	reflect.Slice:  "an array",
	reflect.Map:    "an object",
}

// explain says why a part of a body could not be decoded, in the terms of JSON and not of Go.
func explain(part string, err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("%w: the limit is %d bytes", err, tooLarge.Limit)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		got, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("%s has a JSON %s where %s belongs", part, got, jsonKinds[wrong.Type.Kind()])
	}
	return fmt.Errorf("%s is not JSON: %w", part, err)
}
