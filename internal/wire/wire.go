// Package wire carries the requests of package api over HTTP. The client, the server, the commands'
// flags and the generator of the OpenAPI file all read a request's struct through it, so they agree.
//
// A field has the name in its json tag. It goes in the path if the route has that name in braces,
// in the query for GET and DELETE, and otherwise in a JSON body. Two more tags adjust that:
//
//	query:"name"    another name for the query, where lists and maps repeat their parameter
//	api:"required"  the field must be given
//	api:"empty"     the field may be given with an empty value, which any other is refused for
//	api:"positive"  a duration may not be given as zero
//	api:"any"       in the path, "-" stands for the empty value
//	api:"object"    the field's raw JSON is an object
package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// Prefix is what the path of every route starts with.
const Prefix = "/api/v1"

// anyValue stands in a path for a value that is left open. No source can have this name.
const anyValue = "-"

// A Place is the part of a request that holds a field.
type Place string

// The places.
const (
	InPath  Place = "path"
	InQuery Place = "query"
	InBody  Place = "body"
)

// A Field is one field of a request.
type Field struct {
	reflect.StructField
	Param string // Its name in the request.
	Place Place
}

// Has reports whether the field's api tag has an option.
func (f Field) Has(option string) bool {
	return slices.Contains(strings.Split(f.Tag.Get("api"), ","), option)
}

// Fields returns the fields of a request to a route, such as "GET /events/{source}/{key}".
func Fields(request reflect.Type, route string) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(request) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous || name == "-":
		case strings.Contains(route, "{"+name+"}"):
			fields = append(fields, Field{StructField: f, Param: name, Place: InPath})
		case hasBody(route):
			fields = append(fields, Field{StructField: f, Param: name, Place: InBody})
		default:
			fields = append(fields, Field{StructField: f, Param: cmp.Or(f.Tag.Get("query"), name), Place: InQuery})
		}
	}
	return fields
}

func hasBody(route string) bool {
	method, _, _ := strings.Cut(route, " ")
	return method == http.MethodPost || method == http.MethodPut
}

// Given returns the query names of the fields of a request that are set.
func Given(request any) (names []string) {
	value := reflect.ValueOf(request)
	for _, f := range Fields(value.Type(), http.MethodGet) {
		if !value.FieldByIndex(f.Index).IsZero() {
			names = append(names, f.Param)
		}
	}
	return names
}

// Bearer returns the token in the value of an Authorization header, and reports whether its scheme is Bearer.
func Bearer(authorization string) (token string, ok bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}

// CheckNotEmpty returns an error if a field of a request that is set has an empty value, or an item with one.
func CheckNotEmpty(request any) error {
	value := reflect.ValueOf(request)
	for _, f := range Fields(value.Type(), http.MethodGet) {
		field := value.FieldByIndex(f.Index)
		if field.IsZero() {
			continue
		}
		if pairs, ok := reflect.TypeAssert[map[string]string](field); ok && len(pairs) > 0 {
			for name, text := range pairs {
				if isBlank(name) || isBlank(text) {
					return fmt.Errorf("%s: the name or the value of %.80q is empty", f.Param, name+"="+text)
				}
			}
		} else if texts, err := format(field.Interface()); err != nil || slices.ContainsFunc(texts, isBlank) {
			return fmt.Errorf("%s: %w", f.Param, errEmpty)
		}
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
