package render

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
)

var order = &hookonce.Attempt{
	Event: hookonce.Event{
		Labels: map[string]string{"seats": "12", "trial": "true"},
		Body: []byte(`{"nine":9,"ten":10,"price":19.90,"zero":0,"thousand":1e3,"id":9007199254740993,"huge":1e999999999,
			"plan":"pro","paid":true,"error":null,"items":[1,2],"total":"65215","sent":"false"}`),
	},
	Outputs: map[string]json.RawMessage{"order": []byte(`{"premium":false,"total":250}`)},
}

func holds(t *testing.T, text string, a *hookonce.Attempt) (bool, error) {
	t.Helper()
	condition, err := ParseCondition("if", text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return condition.Holds(a)
}

func TestConditionComparesJSONValues(t *testing.T) {
	for want, expressions := range map[bool][]string{
		true: {
			`.Body.paid`, `not .Steps.order.premium`, `eq .Body.paid true`, `eq .Body.plan "free" "pro"`, `lt .Body.plan "q"`,
			`eq .Body.ten 10`, `eq .Body.ten 10.0`, `eq .Body.price 19.9`, `eq .Body.thousand 1000`, `eq .Body.ten "10"`,
			`lt .Body.nine .Body.ten`, `gt .Steps.order.total 99.5`, `ge .Body.ten 10`, `le .Body.zero 0`, `gt .Body.ten "9"`,
			`eq .Body.id 9007199254740993`, `gt .Labels.seats 9`, `eq .Labels.seats 12`, `eq .Labels.trial true`,
			`eq .Body.error nil`, `ne .Body.items nil`, `eq (len .Body.items) 2`, `eq .ReceivedAt.Month 1`,
			`eq .ReceivedAt .ReceivedAt`, `and .Body.paid (gt .Body.ten 1)`, `eq .Body.price "19.9"`, `not .Body.zero`,
			`gt .Body.total "9000"`, `gt .Body.total .Labels.seats`, `and .Body.paid .Body.ten`, `not .Body.sent`,
			`eq .ReceivedAt.Month "January"`, `lt "2026-01-02" "2026-01-10"`,
		},
		false: {
			`.Steps.order.premium`, `ne .Body.zero 0`, `eq .Body.id 9007199254740992`, `gt .Body.nine .Body.ten`,
			`eq .Body.total "65215.0"`, `eq .Body.error "null"`, `eq (index .Body "nope") "x"`, `eq .Body.plan 1`,
			`eq .Body.huge 1`, `.Body.zero`, `.Body.error`, `.Body.sent`, `and .Body.sent .Body.paid`,
			`and .Body.zero .Body.paid`, `and (index .Body "nope") (eq .Body.nope.code 1)`,
		},
	} {
		for _, expression := range expressions {
			if got, err := holds(t, " {{ "+expression+" }}\n", order); got != want || err != nil {
				t.Errorf("%s gave %v, %v", expression, got, err)
			}
		}
	}
}

func TestConditionThatIsNeitherTrueNorFalseIsAPermanentError(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .Body.plan }}`:                      `if came out as "pro"`,
		`{{ .Body.items }}`:                     `.Body.items: a list cannot be printed`,
		`{{ gt .Body.plan "9000" }}`:            `which of "pro" and "9000"`,
		`{{ if .Body.error }}true{{ end }}`:     `came out as ""`,
		`{{ .Body.ten }} > 5`:                   `came out as "true > 5"`,
		`{{ .Body.nope }}`:                      `.Body.nope: the field "nope" is missing`,
		`{{ gt .Body.plan 1 }}`:                 `which of "pro" and 1 is greater`,
		`{{ gt .Body.error 1 }}`:                `which of null and 1`,
		`{{ gt .Body.huge 1 }}`:                 `which of 1e999999999 and 1`,
		`{{ eq .Body.paid 1 }}`:                 `cannot compare true with 1`,
		`{{ eq .Body.items .Body.items }}`:      `cannot compare a list with a list`,
		`{{ printf "%9999s." .Body.plan }}True`: `pro.True"`,
	} {
		_, err := holds(t, text, order)
		if !hookonce.IsPermanent(err) || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%s gave %v; want %q", text, err, want)
		}
	}
}

func TestConditionWithoutBracesIsRefusedAtOnce(t *testing.T) {
	if _, err := ParseCondition("if", ".Body.paid"); err == nil || hookonce.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
	if got, err := holds(t, "true", order); !got || err != nil {
		t.Errorf("true gave %v, %v", got, err)
	}
}

func TestNumbersCompareByValueHoweverTheyAreSpelled(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	spell := func(n int) string {
		return []string{fmt.Sprint(n), fmt.Sprint(n, ".00"), fmt.Sprint(n*10, "e-1")}[random.IntN(3)]
	}
	for range 200 {
		x, y := random.IntN(25)-12, random.IntN(25)-12
		a := &hookonce.Attempt{Event: hookonce.Event{Body: fmt.Appendf(nil, `{"x":%s,"y":%s}`, spell(x), spell(y))}}
		for name, want := range map[string]bool{"eq": x == y, "ne": x != y, "lt": x < y, "le": x <= y, "gt": x > y, "ge": x >= y} {
			if got, err := holds(t, "{{ "+name+" .Body.x .Body.y }}", a); got != want || err != nil {
				t.Fatalf("%s of %s gave %v, %v", name, a.Event.Body, got, err)
			}
		}
	}
}

// With is how a template asks whether a field is there, so 0 must count as there.
func TestZeroIsPresentAndFalseIsFalse(t *testing.T) {
	tmpl, err := Parse[Data]("text", `{{ with index .Body "zero" }}{{ . }}{{ end }}{{ if .Steps.order.premium }}!{{ end }}`)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := tmpl.Render(t.Context(), DataOf(order)); got != "0" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
