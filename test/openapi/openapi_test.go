package openapi

import (
	"bytes"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/server/admin"
	"github.com/hookonce/hookonce/test/rig"
)

var update = flag.Bool("update", false, "write docs/openapi.yaml")

func TestFileIsWhatTheGoTypesGive(t *testing.T) {
	want, err := Generate()
	if err != nil {
		t.Fatal(err)
	}
	path := rig.RepoPath("docs/openapi.yaml")
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("docs/openapi.yaml is out of date; run go generate ./api (%v)", err)
	}
}

func TestEveryOperationHasOneRoute(t *testing.T) {
	var methods, routed []string
	for method := range reflect.TypeFor[api.Operations]().Methods() {
		methods = append(methods, method.Name)
	}
	for _, route := range admin.Routes() {
		routed = append(routed, route.Operation)
	}
	if slices.Sort(routed); !slices.Equal(routed, methods) {
		t.Errorf("the methods are %q\nand the routes %q", methods, routed)
	}
}

// openapi-typescript makes a Record<string, never> of an object that does not say what it holds.
func TestEveryObjectSaysWhatItHolds(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromFile(rig.RepoPath("docs/openapi.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var check func(path string, s *openapi3.Schema)
	check = func(path string, s *openapi3.Schema) {
		more := s.AdditionalProperties
		if s.Type.Is("object") && len(s.Properties) == 0 && more.Has == nil && more.Schema == nil {
			t.Errorf("%s is an object with no members", path)
		}
		for name, property := range s.Properties {
			check(path+"."+name, property.Value)
		}
		for _, choice := range s.OneOf {
			check(path, choice.Value)
		}
	}
	for name, schema := range doc.Components.Schemas {
		check(name, schema.Value)
	}
}
