package wire

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/units"
)

// errEmpty refuses an empty value. That is usually a variable that is not set, and to ignore it would select too much.
var errEmpty = errors.New("it is empty; give it a value, or leave it out")

// Set gives a request, which is a pointer, the value of one query parameter or flag.
// A list or a map gains an item.
func Set(request any, param, text string) error {
	value := reflect.ValueOf(request).Elem()
	fields := Fields(value.Type(), http.MethodGet)
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Param == param })
	if i < 0 {
		return errors.New("there is no such parameter")
	}
	return fields[i].parse(value, text)
}

// Repeats reports whether a query parameter of a request may be given more than once.
func Repeats(request any, param string) bool {
	f, err := find(Fields(reflect.TypeOf(request), http.MethodGet), InQuery, param)
	return err == nil && f.repeats()
}

func setQuery(request reflect.Value, fields []Field, query url.Values) error {
	for _, param := range slices.Sorted(maps.Keys(query)) {
		f, err := find(fields, InQuery, param)
		if err != nil {
			return err
		}
		if len(query[param]) > 1 && !f.repeats() {
			return fmt.Errorf("%s takes one value", param)
		}
		for _, text := range query[param] {
			if err := f.parse(request, text); err != nil {
				return fmt.Errorf("%s: %w", param, err)
			}
		}
	}
	return nil
}

// find returns the field with a name. A name that is misspelt or misplaced is an error, and is never ignored.
func find(fields []Field, place Place, param string) (Field, error) {
	var known []string
	for _, f := range fields {
		if f.Place == place && f.Param == param {
			return f, nil
		}
		if f.Place == place {
			known = append(known, f.Param)
		}
	}
	if known == nil {
		return Field{}, fmt.Errorf("this route takes no %s, and got %.40q there", place, param)
	}
	kind := "parameter"
	if place == InBody {
		kind = "field"
	}
	return Field{}, fmt.Errorf("unknown %s %.40q; the %[1]ss are: %[3]s", kind, param, strings.Join(known, ", "))
}

func (f Field) repeats() bool { return f.Type.Kind() == reflect.Slice || f.Type.Kind() == reflect.Map }

// parse sets a field of request from text.
func (f Field) parse(request reflect.Value, text string) (err error) {
	if isBlank(text) && !f.Has("empty") {
		return errEmpty
	}
	field := request.FieldByIndex(f.Index)
	switch to := field.Addr().Interface().(type) {
	case *[]string:
		*to = append(*to, text)
	case *map[string]string:
		err = AddPair(to, text)
	case **string:
		*to = &text
	case *time.Time:
		*to, err = units.Time(text, time.Now())
	case *time.Duration:
		*to, err = units.Duration(text)
		if err == nil && *to == 0 && f.Has("positive") {
			return errors.New("it must be more than 0; leave it out for its default")
		}
	case *int:
		if *to, err = strconv.Atoi(text); err != nil {
			return errors.New("write a whole number")
		}
	case *bool:
		if *to, err = strconv.ParseBool(text); err != nil {
			return errors.New("write true or false")
		}
	default:
		field.SetString(text)
	}
	return err
}

// AddPair adds an item that is written name=value to a map, which it makes if need be.
func AddPair(to *map[string]string, text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write it as name=value")
	}
	if earlier, has := (*to)[name]; has && earlier != value {
		return fmt.Errorf("%.40q is given twice, with different values", name)
	}
	if *to == nil {
		*to = map[string]string{}
	}
	(*to)[name] = value
	return nil
}

// format is the reverse of [Field.parse]. It returns a text for each item of a list or a map.
func format(value any) (texts []string, err error) {
	switch value := value.(type) {
	case []string:
		texts = value
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if strings.Contains(name, "=") {
				return nil, fmt.Errorf("a query cannot hold the name %.40q, which has an equals sign", name)
			}
			texts = append(texts, name+"="+value[name])
		}
	case *string:
		texts = []string{*value}
	case time.Time:
		texts = []string{value.Format(time.RFC3339Nano)}
	case time.Duration:
		texts = []string{strconv.FormatFloat(value.Seconds(), 'f', -1, 64) + "s"}
	default:
		texts = []string{fmt.Sprint(value)}
	}
	if len(texts) == 0 {
		return nil, errEmpty
	}
	return texts, nil
}
