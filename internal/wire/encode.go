package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
)

// NewRequest returns the HTTP request that [Decode] reads as request. The route's path is appended to base.
func NewRequest(ctx context.Context, base, route string, request any) (*http.Request, error) {
	method, path, _ := strings.Cut(route, " ")
	e := encoder{path: path, query: url.Values{}}
	value := reflect.ValueOf(request)
	for _, f := range Fields(value.Type(), route) {
		if err := e.add(f, value.FieldByIndex(f.Index)); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Param, err)
		}
	}
	if !hasBody(route) {
		return http.NewRequestWithContext(ctx, method, strings.TrimSuffix(base+e.path+"?"+e.query.Encode(), "?"), nil)
	}
	body := "{" + strings.Join(e.members, ",") + "}"
	r, err := http.NewRequestWithContext(ctx, method, base+e.path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	return r, nil
}

// An encoder collects the parts of a request.
type encoder struct {
	path    string
	query   url.Values
	members []string // The members of the body. They are joined by hand so that raw JSON stays as it is written.
}

func (e *encoder) add(f Field, value reflect.Value) (err error) {
	switch {
	case f.Place == InPath:
		return e.addToPath(f, value.String())
	case value.IsZero() && value.Kind() != reflect.Int: // A number's default may not be 0.
		return nil
	case f.Place == InQuery:
		e.query[f.Param], err = format(value.Interface())
		return err
	}
	text, err := marshal(value)
	if len(text) > 0 {
		e.members = append(e.members, fmt.Sprintf("%q:%s", f.Param, text))
	}
	return err
}

func (e *encoder) addToPath(f Field, text string) error {
	switch {
	case text == "" && f.Has("any"):
		text = anyValue
	case text == "":
		return errors.New("it is empty")
	case text == "." || text == "..": // Servers would take it for a relative path.
		text = strings.Repeat("%2E", len(text))
	default:
		text = url.PathEscape(text)
	}
	e.path = strings.Replace(e.path, "{"+f.Param+"}", text, 1)
	return nil
}

func marshal(value reflect.Value) ([]byte, error) {
	if raw, ok := reflect.TypeAssert[json.RawMessage](value); ok {
		if len(raw) > 0 && !json.Valid(raw) {
			return nil, errors.New("it is not JSON")
		}
		return raw, nil
	}
	if !isText(value.Type()) {
		return json.Marshal(value.Interface())
	}
	texts, err := format(value.Interface())
	if err != nil {
		return nil, err
	}
	return json.Marshal(texts[0])
}
