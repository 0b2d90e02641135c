package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/wire"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// schemas collects the named schemas of the file, as types are described.
type schemas struct {
	source
	named   jsonschema.Definitions
	structs map[string]reflect.Type // The struct behind each name.
}

// renamed holds the types whose Go names would say too little in the file.
var renamed = map[reflect.Type]string{
	reflect.TypeFor[hookonce.File](): "EnvelopeFile",
	reflect.TypeFor[save.File]():     "SavedFile",
	reflect.TypeFor[save.Output]():   "SaveOutput",
}

func newSchemas(s source) *schemas {
	return &schemas{source: s, structs: map[string]reflect.Type{}, named: jsonschema.Definitions{
		"When":     {Type: "string", Description: "How long ago, such as 24h or 7d, or a date or a time."},
		"Duration": {Type: "string", Description: "A duration with its unit, such as 30s, 30m or 2d."},
		"Seconds": {
			Description: "A duration such as 30s or 2m, or a number of seconds.",
			OneOf:       []*jsonschema.Schema{{Type: "string"}, {Type: "number"}},
		},
	}}
}

// ref refers to a named schema as the reflector does. [Generate] moves all of them to the components.
func ref(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

// of returns the schema of the JSON that a type is written as.
func (s *schemas) of(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous:                 true,
		AllowAdditionalProperties: true, // Later releases add fields.
		Namer:                     s.nameOf,
		Mapper:                    s.special,
		LookupComment: func(t reflect.Type, field string) string {
			return s.comments[strings.TrimSuffix(t.String()+"."+field, ".")]
		},
	}
	schema := reflector.ReflectFromType(t)
	for name, definition := range schema.Definitions {
		for _, f := range wire.Fields(s.structs[name], "POST") {
			if f.Has("object") {
				requireObject(definition.Properties.Value(f.Param))
			}
		}
	}
	maps.Copy(s.named, schema.Definitions)
	schema.Definitions, schema.Version = nil, ""
	return schema
}

func (s *schemas) nameOf(t reflect.Type) string {
	name, ok := renamed[t]
	if !ok {
		name = t.Name()
	}
	if other, taken := s.structs[name]; taken && other != t && name != "" {
		panic(fmt.Sprintf("%v and %v would have the same schema; add one to renamed", other, t))
	}
	s.structs[name] = t
	return name
}

// special returns the schema of a type that reflection cannot describe, or nil.
func (s *schemas) special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return &jsonschema.Schema{Description: "Any JSON."}
	case reflect.TypeFor[pull.Duration]():
		return ref("Seconds")
	}
	constants := s.constants[t.String()]
	if constants == nil {
		return nil
	}
	enum := &jsonschema.Schema{Type: "string", Description: s.comments[t.String()]}
	for _, c := range constants {
		enum.Enum = append(enum.Enum, c.value)
		if c.comment != "" {
			enum.Description += fmt.Sprintf("\n- %s: %s", c.value, c.comment)
		}
	}
	s.named[t.Name()] = enum
	return ref(t.Name())
}

// requireObject narrows any JSON to an object with any members. Generators of
// TypeScript take an object that does not say so for one with no members.
func requireObject(schema *jsonschema.Schema) {
	schema.Type = "object"
	schema.AdditionalProperties = jsonschema.TrueSchema
}

// ofField returns the schema of one field of a request, as package wire reads it.
func (s *schemas) ofField(f wire.Field) *jsonschema.Schema {
	switch {
	case f.Type == reflect.TypeFor[time.Time]():
		return ref("When")
	case f.Type == reflect.TypeFor[time.Duration]():
		return ref("Duration")
	case f.Type.Kind() == reflect.Map && f.Place == wire.InQuery:
		return s.of(reflect.TypeFor[[]string]())
	}
	schema := s.of(f.Type)
	if f.Has("object") {
		requireObject(schema)
	}
	if f.Has("object") && f.Has("empty") {
		schema.Description = ""
		return &jsonschema.Schema{OneOf: []*jsonschema.Schema{schema, {Type: "null"}}}
	}
	return schema
}

// commentOn returns the comment of a request's field, which may be that of an embedded struct.
func (s *schemas) commentOn(request reflect.Type, f wire.Field) string {
	owner := request
	if embedded := f.Index[:len(f.Index)-1]; len(embedded) > 0 {
		owner = request.FieldByIndex(embedded).Type
	}
	return s.comments[owner.String()+"."+f.Name]
}

// lineOf returns the schema of a [wire.Line].
func (s *schemas) lineOf(answer reflect.Type) *jsonschema.Schema {
	line := &jsonschema.Schema{
		Type: "object",
		Description: "With this Accept, each line has the answer so far. " +
			"The last is done, and has an error if the operation failed.",
		Properties: jsonschema.NewProperties(),
	}
	line.Properties.Set("answer", s.of(answer))
	line.Properties.Set("done", &jsonschema.Schema{Type: "boolean"})
	line.Properties.Set("error", s.of(reflect.TypeFor[api.Error]()))
	return line
}
