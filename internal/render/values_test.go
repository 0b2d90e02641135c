package render

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
)

type parser = func(name, text string) (*Template[Data], error)

func fill(t *testing.T, parse parser, text string, a *hookonce.Attempt) (string, error) {
	t.Helper()
	tmpl, err := parse("text", text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return tmpl.Render(t.Context(), DataOf(a))
}

func withBody(body string) *hookonce.Attempt {
	return &hookonce.Attempt{Event: hookonce.Event{Body: []byte(body)}}
}

// withValue returns an attempt that has the JSON as "x" in its body and in a step's
// output, and also in a label if it is a text. It returns the fields that hold it.
func withValue(text string) (a *hookonce.Attempt, fields []string) {
	a = withBody(`{"before": [{}], "x": ` + text + `}`)
	a.Outputs = map[string]json.RawMessage{"order": a.Event.Body}
	fields = []string{".Body.x", ".Steps.order.x"}
	var label string
	if text[0] == '"' && json.Unmarshal([]byte(text), &label) == nil {
		a.Event.Labels = map[string]string{"x": label}
		fields = append(fields, ".Labels.x")
	}
	return a, fields
}

// fails stands for a permanent error that names the field.
const fails = "FAILS"

func TestEveryFunctionAndActionWithEveryKindOfValue(t *testing.T) {
	const F = fails
	values := [...]string{`null`, `false`, `0`, `17`, `2.675`, `""`, `"false"`, `"0.00"`, `"17"`, `"é<b"`, `[]`, `[1,"a"]`, `{"a":1}`}
	for text, wants := range map[string][len(values)]string{
		`{{ X }}`:                             {F, "false", "0", "17", "2.675", "", "false", "0.00", "17", "é<b", F, F, F},
		`{{ print X "." }}`:                   {F, "false.", "0.", "17.", "2.675.", ".", "false.", "0.00.", "17.", "é<b.", F, F, F},
		`{{ println X }}`:                     {F, "false\n", "0\n", "17\n", "2.675\n", "\n", "false\n", "0.00\n", "17\n", "é<b\n", F, F, F},
		`{{ html X }}`:                        {F, "false", "0", "17", "2.675", "", "false", "0.00", "17", "é&lt;b", F, F, F},
		`{{ js X }}`:                          {F, "false", "0", "17", "2.675", "", "false", "0.00", "17", `é\u003Cb`, F, F, F},
		`{{ X | urlquery }}`:                  {F, "false", "0", "17", "2.675", "", "false", "0.00", "17", "%C3%A9%3Cb", F, F, F},
		`{{ json X }}`:                        values,
		`{{ if X }}y{{ else }}n{{ end }}`:     {"n", "n", "n", "y", "y", "n", "n", "n", "y", "y", "n", "y", "y"},
		`{{ if not X }}n{{ else }}y{{ end }}`: {"n", "n", "n", "y", "y", "n", "n", "n", "y", "y", "n", "y", "y"},
		`{{ with X }}y{{ else }}n{{ end }}`:   {"n", "n", "y", "y", "y", "n", "n", "y", "y", "y", "n", "y", "y"},
		`{{ json (and X 1) }}`:                {"null", "false", "0", "1", "1", `""`, `"false"`, `"0.00"`, "1", "1", "[]", "1", "1"},
		`{{ json (or X 1) }}`:                 {"1", "1", "1", "17", "2.675", "1", "1", "1", `"17"`, `"é<b"`, "1", `[1,"a"]`, `{"a":1}`},
		`{{ eq X 0 }}`:                        {"false", F, "true", "false", "false", "false", "false", "true", "false", "false", F, F, F},
		`{{ ne X false }}`:                    {"true", "false", F, F, F, "true", "false", "true", "true", "true", F, F, F},
		`{{ gt X "9" }}`:                      {F, F, "false", "true", "false", F, F, "false", "true", F, F, F, F},
		`{{ len X }}`:                         {F, F, F, F, F, "0", "5", "4", "2", "3", "0", "2", "1"},
		`{{ json (slice X 0 1) }}`:            {F, F, `"0"`, `"1"`, `"2"`, `""`, `"f"`, `"0"`, `"1"`, `"é"`, "[]", "[1]", F},
		`{{ json (index X 1) }}`:              {"null", F, F, F, F, F, F, F, F, F, "null", `"a"`, "null"},
		`{{ X.a }}`:                           {F, F, F, F, F, F, F, F, F, F, F, F, "1"},
		`{{ range X }}.{{ else }}n{{ end }}`:  {"n", F, "n", strings.Repeat(".", 17), F, ".", ".", ".", ".", ".", "n", "..", "."},
		`{{ printf "%s" X }}`:                 {F, "false", "0", "17", "2.675", "", "false", "0.00", "17", "é<b", F, F, F},
		`{{ printf "%3v" X }}`:                {F, "false", "  0", " 17", "2.675", "   ", "false", "0.00", " 17", "é<b", F, F, F},
		`{{ printf "%05d" X }}`:               {F, F, "00000", "00017", F, F, F, "00000", "00017", F, F, F, F},
		`{{ X | printf "%.2f" }}`:             {F, F, "0.00", "17.00", "2.68", F, F, "0.00", "17.00", F, F, F, F},
		`{{ printf "%t" X }}`:                 {F, "false", F, F, F, F, "false", F, F, F, F, F, F},
	} {
		for i, value := range values {
			a, fields := withValue(value)
			for _, field := range fields {
				got, err := fill(t, Parse[Data], strings.ReplaceAll(text, "X", field), a)
				if hookonce.IsPermanent(err) && strings.Contains(err.Error(), field) {
					got = fails
				} else if err != nil {
					got = err.Error()
				}
				if got != wants[i] {
					t.Errorf("%s with %s in %s gave %q; want %q", text, value, field, got, wants[i])
				}
			}
		}
	}
}

func TestTemplatesGiveWhatTheyRead(t *testing.T) {
	a := withBody(` {"price":12.3456,"id":12345678901234567890123,"days":7,"list":[ 1, {"b": 2} ,"c" ],"map":{"z":1,"a":2,"z":3},
		"bad":"a` + "\xff" + `b","n\u00e4me":"escaped"}`)
	for text, want := range map[string]string{
		`{{ printf "%.2f|%8.1f|%e|%g" .Body.price .Body.price .Body.price .Body.price }}`: "12.35|    12.3|1.234560e+01|12.3456",
		`{{ printf "%d %[1]v %.0[1]f" .Body.id }}`:                                        strings.TrimSpace(strings.Repeat("12345678901234567890123 ", 3)),
		`{{ printf "%d%%! %q %x" .Body.days "%!" 255 }}`:                                  `7%! "%!" ff`,
		`{{ (.ReceivedAt.AddDate 0 0 .Body.days).Format "2 January" }}`:                   "8 January",
		`{{ "2006" | .ReceivedAt.UTC.Format }} {{ .ReceivedAt.Month }}`:                   "0001 January",
		`{{ range $k, $v := .Body.map }}{{ $k }}={{ $v }} {{ end }}`:                      "a=2 z=1 ",
		`{{ range $i, $v := slice .Body.list 1 9 }}{{ $i }}={{ json $v }} {{ end }}`:      `0={"b":2} 1="c" `,
		`{{ range .Body.list }}{{ . }}{{ break }}{{ end }}`:                               "1",
		`{{ if $n := .Body.days }}{{ $n }}{{ end }}`:                                      "7",
		`{{ $n := 1 }}{{ with $n = .Body.days }}{{ . }}{{ end }}{{ $n }}`:                 "77",
		`{{ or (and 0 .Body.nope) (or "" "x") .Body.nope }}`:                              "x",
		`{{ index .Body "list" 1 "b" }} {{ json (index .Body "nope" "deeper") }}`:         "2 null",
		`{{ .Body.näme }} {{ .Body.bad }}`:                                                "escaped a\uFFFDb",
		`[{{ index .Labels "absent" }}] {{ json .Labels }} {{ json .Steps }}`:             "[] {} {}",
		`{{ define "x" }}{{ . }}{{ end }}{{ template "x" 1 }}{{ template "x" 2 }}`:        "12",
	} {
		if got, err := fill(t, Parse[Data], text, a); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}

// A generator makes random JSON, and random templates that read it as X.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) json(depth int) string {
	switch n := g.IntN(8); {
	case n == 0 && depth > 0:
		return fmt.Sprintf("[ %s,%s ]", g.json(depth-1), g.json(depth-1))
	case n == 1 && depth > 0:
		return fmt.Sprintf(`{"a": %s, "b":%s}`, g.json(depth-1), g.json(depth-1))
	case n == 2:
		return fmt.Sprintf(g.pick(`%d.%d`, `"%d.%d"`, `%de%d`), g.IntN(200)-100, g.IntN(3))
	default:
		return g.pick(`null`, `true`, `false`, `0`, `-0.0`, `1`, `1e999999`, `123456789012345678901234567890`, `[]`, `{}`,
			`""`, `"0"`, `"False"`, `"é"`, `"tel:+1 555"`, `"javascript:x"`, `"a;b"`, `"https://example.com/"`)
	}
}

func (g generator) expression(depth int, names []string) string {
	if depth == 0 {
		return g.pick("X", "X", "X", "X.a", "0", "1", "1.5", `"a"`, "true")
	}
	name := g.pick(names...)
	f, listed := functions[name]
	if !listed {
		f = function{minArgs: 1, maxArgs: unlimited}
	}
	count := min(f.minArgs+g.IntN(3), f.maxArgs)
	words := []string{name}
	if name == "printf" {
		words = append(words, `"`+g.pick("%", "%", "%05", "%.2", "%*", "%[2]", "%v %")+g.pick(strings.Split(" s v q t d x f g c T p", " ")...)+`"`)
	}
	for len(words) <= count {
		words = append(words, g.expression(g.IntN(depth), names))
	}
	return "(" + strings.Join(words, " ") + ")"
}

var failureMarker = regexp.MustCompile(`%!|%25!|no value|&lt;nil|<nil>|map\[|ZgotmplZ|render\.|json\.Number|0x[0-9a-f]{6}|_call`)

func TestNoTemplateSendsTheMarkerOfAFailure(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(26, 1))}
	names := strings.Fields("and or not eq ne lt le gt ge index len slice json printf printf printf print println html js urlquery link")
	for name := range functions {
		if !strings.Contains(strings.Join(names, " "), name) {
			t.Errorf("%s is not tried", name)
		}
	}
	succeeded := 0
	const rounds = 1500
	for range rounds {
		action := strings.ReplaceAll(g.pick(`{{ E }}`, `{{ E }}`, `{{ with E }}{{ . }}{{ end }}`, `{{ if E }}y{{ end }}`,
			`{{ range E }}{{ . }}{{ break }}{{ end }}`), "E", g.expression(g.IntN(3), names))
		parse, text := Parse[Data], action
		if g.IntN(2) == 0 {
			parse, text = ParseHTML[Data], fmt.Sprintf(g.pick(`%s`, `<a href="%s">`, `<p style="color: %s">`, `<img srcset="%s">`), action)
		}
		a, fields := withValue(g.json(2))
		var first string
		for i, field := range fields {
			got, err := fill(t, parse, strings.ReplaceAll(text, "X", field), a)
			switch {
			case err != nil && (!hookonce.IsPermanent(err) || strings.Contains(err.Error(), callFunc)):
				t.Fatalf("%s with %s failed with %v", text, a.Event.Body, err)
			case err != nil:
				got = fails
			case failureMarker.MatchString(got):
				t.Fatalf("%s with %s gave %q", text, a.Event.Body, got)
			case i == 0:
				succeeded++
			}
			if i == 0 {
				first = got
			} else if got != first {
				t.Fatalf("%s with %s gave %q from the body, and %q from %s", text, a.Event.Body, first, got, field)
			}
		}
	}
	if succeeded < rounds/3 {
		t.Errorf("only %d of %d templates gave any output to check", succeeded, rounds)
	}
}

func TestEachValueHasOneTruth(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(26, 2))}
	for range 200 {
		a, fields := withValue(g.json(1))
		for _, field := range fields {
			want, _ := fill(t, Parse[Data], "{{ if "+field+" }}true{{ else }}false{{ end }}", a)
			for _, expression := range []string{"not (not X)", "not (not (and X true))", "not (not (or X false))", "X"} {
				got, err := holds(t, "{{ "+strings.ReplaceAll(expression, "X", field)+" }}", a)
				// Alone, a value such as "a;b" may be refused. It must never give the other answer.
				if refused := err != nil && expression == "X"; !refused && (fmt.Sprint(got) != want || err != nil) {
					t.Fatalf("%s with %s gave %v, %v; if gave %s", expression, a.Event.Body, got, err, want)
				}
			}
		}
	}
}
