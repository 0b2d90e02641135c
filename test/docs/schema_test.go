package docs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/hookonce/hookonce/test/rig"
)

const schemaFile = "docs/hookonce.schema.json"

type schema struct {
	t        *testing.T
	text     string
	compiled *jsonschema.Schema
}

func readSchema(t *testing.T) schema {
	compiled, err := jsonschema.NewCompiler().Compile(filepath.Clean(rig.RepoPath(schemaFile)))
	if err != nil {
		t.Fatal(err)
	}
	return schema{t: t, text: files(t, schemaFile)[schemaFile], compiled: compiled}
}

func (s schema) validate(configuration string) error {
	asJSON, err := yaml.YAMLToJSON([]byte(configuration))
	if err != nil {
		s.t.Fatalf("%v in\n%s", err, configuration)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	if err != nil {
		s.t.Fatal(err)
	}
	return s.compiled.Validate(document)
}

// words returns the names and choices that stand anywhere in the schema.
func (s schema) words() []string {
	all := map[string]bool{}
	for _, match := range regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(s.text, -1) {
		all[match[1]] = true
	}
	return slices.Sorted(maps.Keys(all))
}

// refusals returns the keys that the schema does not allow where they stand, and those whose values are no choice.
func (s schema) refusals(configuration string) (keys, values []string) {
	var walk func(*jsonschema.ValidationError)
	walk = func(e *jsonschema.ValidationError) {
		at := append([]string{""}, e.InstanceLocation...)
		switch k := e.ErrorKind.(type) {
		case *kind.AdditionalProperties:
			keys = append(keys, k.Properties...)
		case *kind.PropertyNames:
			keys = append(keys, k.Property)
		case *kind.FalseSchema:
			keys = append(keys, at[len(at)-1])
		case *kind.Enum:
			values = append(values, at[len(at)-1])
		}
		for _, cause := range e.Causes {
			walk(cause)
		}
	}
	if e, ok := errors.AsType[*jsonschema.ValidationError](s.validate(configuration)); ok {
		walk(e)
	}
	return keys, values
}

// listedBy returns the list that the decoder's error gives after some words.
func listedBy(t *testing.T, configuration, words string) []string {
	t.Helper()
	err := load(t, configuration)
	match := regexp.MustCompile(words + `: (.*)`).FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		t.Fatalf("the error does not say %q: %v", words, err)
	}
	return slices.Sorted(slices.Values(strings.Split(match[1], ", ")))
}

// Places in a configuration, each with %s where its settings go.
const (
	inStep = "flows: {f: {steps: [{%s}]}}"
	inHMAC = "sources: {s: {provider: hmac, secrets: s, header: X-S, %s}}"
)

// The decoder answers a wrong key with those that it knows there, so a key that is added to it alone fails this.
func TestSchemaKnowsTheKeysThatTheDecoderKnows(t *testing.T) {
	s := readSchema(t)
	places := []string{"{%s}", "tls: {%s}", "alerts: {%s}", "flows: {f: {%s}}", inStep}
	for _, section := range []string{"retry", "save", "forward", "exec", "email", "context", "pull"} {
		places = append(places, fmt.Sprintf(inStep, section+": {%s}"))
	}
	for _, provider := range listedBy(t, "sources: {s: {provider: zzz}}", "must be one of") {
		source := "sources: {s: {provider: " + provider + ", %s}}"
		places = append(places, source)
		if slices.Contains(listedBy(t, fmt.Sprintf(source, "zzz: 1"), "its settings are"), "reconcile") {
			places = append(places, fmt.Sprintf(source, "reconcile: {%s}"))
		}
	}

	words := s.words()
	for _, place := range places {
		var all []string
		for _, word := range words {
			if word != "provider" || !strings.HasSuffix(place, ", %s}}") {
				all = append(all, word+": a")
			}
		}
		refused, _ := s.refusals(fmt.Sprintf(place, strings.Join(all, ", ")))
		got := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(refused, word) })
		if want := listedBy(t, fmt.Sprintf(place, "zzz: 1"), "its settings are"); !slices.Equal(got, want) {
			t.Errorf("in %s\nthe schema has  %q\nthe decoder has %q", place, got, want)
		}
	}
}

func TestSchemaOffersTheChoicesThatTheDecoderTakes(t *testing.T) {
	s := readSchema(t)
	for key, place := range map[string]string{
		"provider":         "sources: {s: {%s}}",
		"jobs":             "sources: {s: {provider: sume, reconcile: {%s}}}",
		"digest":           inHMAC,
		"encoding":         inHMAC,
		"secret_encoding":  inHMAC,
		"timestamp_format": fmt.Sprintf(inHMAC, `signed: "{timestamp}{body}", timestamp: "header:X-T", %s`),
		"input":            fmt.Sprintf(inStep, "exec: {%s}"),
		"method":           fmt.Sprintf(inStep, "forward: {url: 'http://127.0.0.1', %s}"),
	} {
		got := slices.DeleteFunc(s.words(), func(word string) bool {
			_, refused := s.refusals(fmt.Sprintf(place, key+": "+word))
			return slices.Contains(refused, key)
		})
		if want := listedBy(t, fmt.Sprintf(place, key+": zzz"), "must be one of"); !slices.Equal(got, want) {
			t.Errorf("for %s\nthe schema has  %q\nthe decoder has %q", key, got, want)
		}
	}
}

func TestSchemaAcceptsEveryConfigurationOfTheManual(t *testing.T) {
	s := readSchema(t)
	for name, text := range configurations(t) {
		if err := s.validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSchemaAndDecoderRefuseTheSameMistakes(t *testing.T) {
	s := readSchema(t)
	step := func(settings string) string { return "flows: {f: {events: a, steps: [{" + settings + "}]}}" }
	for _, mistake := range []string{
		"grace: 30",
		"listen: [a, b]",
		"sources: {s: {secrets: a}}",
		"sources: {s: {provider: hmac, secrets: a}}",
		"sources: {s: {provider: fal}}",
		"sources: {a b: {provider: sume}}",
		"flows: {f: {steps: [{exec: a}]}}",
		"flows: {f: {events: a, steps: []}}",
		step("name: a"),
		step("exec: a, save: b"),
		step("exec: a, concurrency: 0"),
		step("save: {link: 1d}"),
		step("save: {to: a, allow_empty: perhaps}"),
		step("email: {to: a@example.com}"),
	} {
		if inSchema, inDecoder := s.validate(mistake), load(t, mistake); inSchema == nil || inDecoder == nil {
			t.Errorf("%s\nthe schema says %v\nthe decoder says %v", mistake, inSchema, inDecoder)
		}
	}
}
