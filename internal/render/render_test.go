package render

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
)

var data = DataOf(&hookonce.Attempt{
	Event: hookonce.Event{
		Key:    "job_1",
		Labels: map[string]string{"order": `<b>"17"</b>`},
		Body:   []byte(`{"size":12345678,"error":null,"files":[{"id":"a"},{"id":"b"}]}`),
	},
	Outputs: map[string]json.RawMessage{"backend": []byte(`{"email":"a@example.com"}`), "quiet": []byte(`null`)},
})

func TestTemplatesSeeTheEnvelope(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      ``,
		`{{ .Key }} {{ .Steps.backend.email }}`: `job_1 a@example.com`,
		`{{ .Body.size }}`:                      `12345678`,
		`{{ range .Body.files }}{{ .id }}{{end}}`:                     `ab`,
		`{{ json .Labels.order }}`:                                    `"<b>\"17\"</b>"`,
		`{{ json .Body.error }}`:                                      `null`,
		`{{ $k := .Key }}{{ $k }}`:                                    `job_1`,
		`{{ .ReceivedAt.Year }}`:                                      `1`,
		`{{ with index .Body "nope" }}{{ . }}{{ else }}none{{ end }}`: `none`,
	} {
		tmpl, err := Parse[Data]("text", text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got, err := tmpl.Render(t.Context(), data); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestMissingOrNullFieldIsAPermanentError(t *testing.T) {
	for _, text := range []string{
		`{{ .Body.nope }}`, `{{ .Body.error }}`, `{{ index .Body "nope" }}`, `{{ .Labels.nope }}`, `{{ .Steps.quiet }}`,
		`{{ .Steps.quiet.email }}`, `{{ range .Body.files }}{{ .nope }}{{ end }}`, `{{ define "x" }}{{ .error }}{{ end }}{{ template "x" .Body }}`,
	} {
		for _, parse := range []func(string, string) (*Template[Data], error){Parse[Data], ParseHTML[Data]} {
			tmpl, err := parse("text", text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			if got, err := tmpl.Render(t.Context(), data); !hookonce.IsPermanent(err) {
				t.Errorf("%s gave %q, %v; want a permanent error", text, got, err)
			}
		}
	}
}

func TestMistakesShowWhenParsed(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .key }}`: "the fields are .Source, .Key",
		`{{ range .Body.files }}{{ $.Nope }}{{ end }}`: ".Nope",
		`{{ .Key.x }}`:          ".Key.x",
		`{{ eq .Key }}`:         "eq has too few arguments",
		`{{ not eq .Key "x" }}`: "not has too many arguments",
		`{{ call .Key }}`:       "no function to call",
		`<a href="{{ if .Key }}/a?{{ else }}/b{{ end }}{{ .Key }}">`: "a value appears in an ambiguous context",
		`{{ .Key `:            "unclosed action",
		`{{ upper .Key }}`:    `"upper" not defined`,
		`<a href="{{ .Key }}`: "non-text context",
	} {
		if _, err := ParseHTML[Data]("html", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", text, err, want)
		}
	}
}

func TestFieldsAreThoseOfTheWholeData(t *testing.T) {
	got := Fields(`{{ range .Steps.files.files }}{{ .location }}{{ $.Labels.to }}{{ end }}`)
	if want := [][]string{{"Steps", "files", "files"}, {"Labels", "to"}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q; want %q", got, want)
	}
}
