// Package openapi generates docs/openapi.yaml from the routes, and from the Go types and their comments.
// It is in the tests' module so that users of the library do not download its tools.
package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/invopop/jsonschema"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/admin"
	"github.com/hookonce/hookonce/internal/wire"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

const module = "github.com/hookonce/hookonce"

const header = `# Generated from package api. Do not edit: run "go generate ./api".
openapi: 3.1.0
info:
  title: Hookonce API
  version: "1"
  description: >-
    On the admin listener, or under admin's path on the public one. Its JSON is that of the commands' --json. Later
    releases may add fields and codes, so ignore those that you do not know. A parameter or a field that is unknown,
    or that selects and is empty, is refused. Percent-encode keys and ids in a path. Where a source may be left open,
    write - in its place.
servers:
- url: ` + wire.Prefix + "\n"

// The parts of an OpenAPI file that Hookonce uses.
type (
	document struct {
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
		Responses       map[string]message        `json:"responses"`
		Schemas         jsonschema.Definitions    `json:"schemas"`
	}
	securityScheme struct {
		Type        string `json:"type"`
		Scheme      string `json:"scheme"`
		Description string `json:"description"`
	}
	operation struct {
		ID          string                `json:"operationId"`
		Description string                `json:"description"`
		Security    []map[string][]string `json:"security"`
		Parameters  []parameter           `json:"parameters,omitempty"`
		RequestBody *message              `json:"requestBody,omitempty"`
		Responses   map[string]message    `json:"responses"`
	}
	parameter struct {
		Name        string             `json:"name"`
		In          wire.Place         `json:"in"`
		Required    bool               `json:"required,omitempty"`
		Description string             `json:"description,omitempty"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	// A message is the body of a request, or a response.
	message struct {
		Ref         string             `json:"$ref,omitempty"`
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Content     map[string]content `json:"content,omitempty"`
	}
	content struct {
		Schema *jsonschema.Schema `json:"schema"`
	}
)

// A route is what the file says of one route.
type route struct {
	name, pattern, description string
	tokens                     []string
	defaults                   any // The request before anything is read into it.
	answer                     reflect.Type
	isMadeOnce, hasLines       bool
}

// workerRoutes are served by package pull. Each is described by the comment of its request.
var workerRoutes = []route{
	{name: "ClaimTasks", pattern: "claim", defaults: pull.Claim{}, answer: reflect.TypeFor[pull.Tasks]()},
	{name: "RenewTask", pattern: "renew", defaults: pull.Renewal{}, answer: nothing},
	{name: "CompleteTask", pattern: "done", defaults: pull.Success{}, answer: nothing},
	{name: "FailTask", pattern: "fail", defaults: pull.Failure{}, answer: nothing},
}

var nothing = reflect.TypeFor[admin.Nothing]()

func allRoutes(s source) (routes []route) {
	for _, r := range admin.Routes() {
		tokens := []string{"token"}
		if r.Access != admin.ForAdmin {
			tokens = append(tokens, "operator_token")
		}
		if r.IsForReaders() {
			tokens = append(tokens, "read_only_token")
		}
		if r.Access == admin.ForApps {
			tokens = append(tokens, "app_token")
		}
		routes = append(routes, route{
			name:        r.Operation,
			pattern:     r.Pattern,
			description: s.comments["api.Operations."+r.Operation],
			tokens:      tokens,
			defaults:    r.Defaults,
			answer:      r.Answer,
			isMadeOnce:  r.IsMadeOnce,
			hasLines:    r.HasLines,
		})
	}
	for _, r := range workerRoutes {
		r.pattern = "POST /work/{flow}/{step}/" + r.pattern
		r.description = s.comments[reflect.TypeOf(r.defaults).String()]
		r.tokens = []string{"step_token"}
		routes = append(routes, r)
	}
	return routes
}

// saveFile describes the one route whose body is not JSON.
func (s *schemas) saveFile() operation {
	text := &jsonschema.Schema{Type: "string"}
	return operation{
		ID: "saveTaskFile",
		Description: "Saves a file that the holder of a task has made, if the step has save. To send a name again " +
			"replaces that file. It answers 413 for too large a file or too many, and 422 for one that fails its checks.",
		Security: []map[string][]string{{"step_token": {}}},
		Parameters: append(s.parametersOf(route{pattern: "/work/"}),
			parameter{Name: "name", In: wire.InPath, Required: true, Schema: text},
			parameter{Name: pull.LeaseHeader, In: "header", Required: true, Schema: text},
		),
		RequestBody: &message{Required: true, Content: map[string]content{"application/octet-stream": {Schema: text}}},
		Responses:   s.responsesOf(route{answer: nothing}),
	}
}

// Generate returns the text of docs/openapi.yaml.
func Generate() ([]byte, error) {
	source, err := readSource(module, module+"/api", module+"/action/save", module+"/internal/worker/pull")
	if err != nil {
		return nil, err
	}
	s := newSchemas(source)
	s.of(reflect.TypeFor[save.Output]()) // No route names it, but it stands among the outputs of a run.
	bearer := func(text string) securityScheme {
		return securityScheme{Type: "http", Scheme: "bearer", Description: text}
	}
	doc := document{Paths: map[string]map[string]operation{}, Components: components{
		SecuritySchemes: map[string]securityScheme{
			"token":          bearer("HOOKONCE_ADMIN_TOKEN, or what hookonce console --token prints."),
			"operator_token": bearer("The token of one of operators."),
			"read_only_token": bearer("That of an operator with read_only. " +
				"It may also make a dry run of a change or an erasure."),
			"app_token":  bearer("One of app_tokens."),
			"step_token": bearer("A token of the step's action pull."),
		},
		Responses: map[string]message{"Failure": {
			Description: "The status is 400 for invalid, 401 for unauthorized (429 after many), 403 for forbidden, " +
				"404 for not_found, 409 for conflict and lease_lost, 410 for stale_cursor, 413 for too_large " +
				"(a body over 1 MiB), and 503 for busy and unavailable.",
			Content: asJSON(s.of(reflect.TypeFor[api.Error]())),
		}},
		Schemas: s.named,
	}}
	for _, r := range allRoutes(source) {
		method, path, _ := strings.Cut(r.pattern, " ")
		if doc.Paths[path] == nil {
			doc.Paths[path] = map[string]operation{}
		}
		doc.Paths[path][strings.ToLower(method)] = s.operationOf(r)
	}

	doc.Paths["/work/{flow}/{step}/files/{name}"] = map[string]operation{"put": s.saveFile()}

	// A task holds its envelope as text that is encoded already.
	s.named["Task"].Properties.Set("envelope", s.of(reflect.TypeFor[hookonce.Envelope]()))

	text, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	text, err = yaml.JSONToYAML(bytes.ReplaceAll(text, []byte("#/$defs/"), []byte("#/components/schemas/")))
	return append([]byte(header), text...), err
}

func asJSON(schema *jsonschema.Schema) map[string]content {
	return map[string]content{"application/json": {Schema: schema}}
}

func (s *schemas) operationOf(r route) operation {
	op := operation{
		ID:          strings.ToLower(r.name[:1]) + r.name[1:],
		Description: r.description,
		Parameters:  s.parametersOf(r),
		RequestBody: s.bodyOf(r),
		Responses:   s.responsesOf(r),
	}
	if r.isMadeOnce {
		op.Parameters = append(op.Parameters, parameter{
			Name:        wire.RequestIDHeader,
			In:          "header",
			Description: "A random text. The same request with the same text is not done again, so it is safe to repeat.",
			Schema:      &jsonschema.Schema{Type: "string"},
		})
	}
	if r.hasLines {
		op.Responses["200"].Content[wire.Lines] = content{Schema: s.lineOf(r.answer)}
	}
	for _, token := range r.tokens {
		op.Security = append(op.Security, map[string][]string{token: {}})
	}
	return op
}

func (s *schemas) parametersOf(r route) (parameters []parameter) {
	if strings.Contains(r.pattern, "/work/") {
		text := &jsonschema.Schema{Type: "string"}
		return []parameter{
			{Name: "flow", In: wire.InPath, Required: true, Schema: text},
			{Name: "step", In: wire.InPath, Required: true, Schema: text},
		}
	}
	request := reflect.ValueOf(r.defaults)
	for _, f := range wire.Fields(request.Type(), r.pattern) {
		if f.Place == wire.InBody {
			continue
		}
		schema := s.ofField(f)
		if value := request.FieldByIndex(f.Index); !value.IsZero() {
			schema.Default = value.Interface()
		}
		if r.name == "Expectations" && f.Param == "state" {
			schema = &jsonschema.Schema{Type: "string", Enum: []any{api.Open, api.Overdue}}
		}
		if r.name == "Expectations" && f.Param != "cursor" && !slices.Contains(ops.ExpectationFilters, f.Param) {
			continue
		}
		parameters = append(parameters, parameter{
			Name:        f.Param,
			In:          f.Place,
			Required:    f.Place == wire.InPath || f.Has("required"),
			Description: s.commentOn(request.Type(), f),
			Schema:      schema,
		})
	}
	return parameters
}

// bodyOf returns nil for a route that takes no body.
func (s *schemas) bodyOf(r route) *message {
	request := reflect.TypeOf(r.defaults)
	body := &jsonschema.Schema{
		Type:                 "object",
		Description:          s.comments[request.String()],
		Properties:           jsonschema.NewProperties(),
		AdditionalProperties: jsonschema.FalseSchema,
	}
	for _, f := range wire.Fields(request, r.pattern) {
		if f.Place != wire.InBody {
			continue
		}
		schema := s.ofField(f)
		schema.Description = cmp.Or(s.commentOn(request, f), schema.Description)
		body.Properties.Set(f.Param, schema)
		if f.Has("required") {
			body.Required = append(body.Required, f.Param)
		}
	}
	if body.Properties.Len() == 0 {
		return nil
	}
	name := s.nameOf(request)
	s.named[name] = body
	return &message{Required: body.Required != nil, Content: asJSON(ref(name))}
}

func (s *schemas) responsesOf(r route) map[string]message {
	responses := map[string]message{"default": {Ref: "#/components/responses/Failure"}}
	switch r.answer {
	case nothing:
		responses["204"] = message{Description: "It is done."}
	case reflect.TypeFor[admin.Download]():
		file := map[string]content{wire.Bytes: {Schema: &jsonschema.Schema{Type: "string", Format: "binary"}}}
		responses["200"] = message{Description: "The file.", Content: file}
		responses["206"] = message{Description: "The range that was asked for.", Content: file}
	case reflect.TypeFor[[]byte]():
		text := map[string]content{"text/plain": {Schema: &jsonschema.Schema{Type: "string"}}}
		responses["200"] = message{Description: "The body.", Content: text}
	default:
		responses["200"] = message{Description: "The answer.", Content: asJSON(s.of(r.answer))}
	}
	switch r.defaults.(type) {
	case api.PublishRequest, api.ExpectRequest:
		responses["200"] = message{Description: "It was there already.", Content: asJSON(s.of(r.answer))}
		responses["201"] = message{Description: "It is new.", Content: asJSON(s.of(r.answer))}
	}
	return responses
}
