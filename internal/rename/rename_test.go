package rename_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/rename"
)

// flow reads steps such as "save tell<mail", where < gives the value of Was.
func flow(steps string) rename.Config {
	f := rename.Flow{Name: "deliver"}
	for word := range strings.FieldsSeq(steps) {
		name, was, _ := strings.Cut(word, "<")
		f.Steps = append(f.Steps, rename.Step{Name: name, Was: was})
	}
	return rename.Config{Flows: []rename.Flow{f}}
}

// sources reads sources such as "prod<sume pay:stripe", where : gives a provider other than Sume.
func sources(text string) (c rename.Config) {
	for word := range strings.FieldsSeq(text) {
		word, provider, _ := strings.Cut(word, ":")
		name, was, _ := strings.Cut(word, "<")
		c.Sources = append(c.Sources, rename.Source{Name: name, Was: was, Provider: "provider " + provider, Key: "default"})
	}
	return c
}

// play applies versions that are separated by |, and returns the reason for which the last is refused.
func play(t *testing.T, h *rename.History, read func(string) rename.Config, versions string) (refusal string) {
	t.Helper()
	for version := range strings.SplitSeq(versions, "|") {
		if refusal != "" {
			t.Fatalf("a version before %q was refused: %s", version, refusal)
		}
		if refusals := h.Update(read(version), nil); refusals != nil {
			refusal = refusals[0].Reason
		}
	}
	return refusal
}

func TestStepsAreFollowedThroughEdits(t *testing.T) {
	for versions, want := range map[string]string{
		"save mail | save tell<mail":                       "[[tell mail]] map[] map[tell:mail]",
		"save mail | save tell<mail | save tell":           "[[tell mail]] map[] map[tell:mail]",
		"save mail | save tell<mail | save mail":           "[[mail tell]] map[] map[tell:mail]",
		"a | b<a | c<b":                                    "[[c b a]] map[] map[b:a c:a]",
		"tell<mail":                                        "[[tell mail]] map[] map[tell:mail]",
		"save mail | save tell":                            "[] map[tell:[mail]] map[]",
		"save mail | save | save tell":                     "[] map[tell:[mail]] map[]",
		"save mail | save tell<mial":                       "[[tell mial]] map[tell:[mail]] map[tell:mial]",
		"save mail | save tell | save mail":                "[] map[mail:[tell]] map[]",
		"save mail | save tell | save tell<mail":           "[[tell mail]] map[] map[]",
		"save mail | save tell | save tell<none":           "[] map[] map[]",
		"save mail | save tell<none | save tell":           "[] map[] map[]",
		"save mail | save tell | save mail tell | tell":    "[] map[] map[]",
		"mail save | save log":                             "[] map[] map[]",
		"a b | c d":                                        "[] map[c:[a b] d:[a b]] map[]",
		"a b | c d | c<a d":                                "[[c a]] map[d:[b]] map[]",
		"a b | c d | c<a d<none":                           "[[c a]] map[] map[]",
		"a | b | c<b":                                      "[[c b]] map[c:[a]] map[c:b]",
		"save mail log | check save tell log audit":        "[] map[tell:[mail]] map[]",
		"save mail log | check save tell<mail log | check": "[[tell mail]] map[] map[tell:mail]",
	} {
		var h rename.History
		if refusal := play(t, &h, flow, versions); refusal != "" {
			t.Errorf("%s: refused: %s", versions, refusal)
		}
		steps := h.Steps("deliver")
		if got := fmt.Sprint(steps.Same, steps.Replaces, steps.KeyNames); got != want {
			t.Errorf("%s: got %s, want %s", versions, got, want)
		}
	}
}

func TestNameOfARenamedStepIsNotUsedAgain(t *testing.T) {
	for _, versions := range []string{"mail | tell<mail mail", "mail | tell<mail | mail tell", "mail | a<mail b<mail", "tell<mail mail"} {
		if refusal := play(t, new(rename.History), flow, versions); !strings.Contains(refusal, "has not been used") {
			t.Errorf("%s: got %q, want a refusal", versions, refusal)
		}
	}
}

func TestSourceInPlaceOfAnotherMustSayWhatItIs(t *testing.T) {
	for versions, want := range map[string]string{
		"sume | prod":                             "add was: sume",
		"sume | prod<smue":                        "add was: sume",
		"sume | pay:stripe | prod pay:stripe":     "add was: sume",
		"sume | prod<sume | sume prod":            "has not been used",
		"sume prod | prod<sume":                   "cannot be merged",
		"sume | prod<sume":                        "",
		"sume | prod<sume | prod | sume":          "",
		"sume | prod<none | prod staging":         "",
		"sume | sume staging":                     "",
		"sume | pay:stripe":                       "",
		"sume staging | prod<sume test<none":      "",
		"sume staging | prod<sume | prod staging": "",
	} {
		refusal := play(t, new(rename.History), sources, versions)
		if !strings.Contains(refusal, want) || want == "" && refusal != "" {
			t.Errorf("%s: got %q, want %q", versions, refusal, want)
		}
	}
}

func TestChangedKeyMustBeConfirmed(t *testing.T) {
	var h rename.History
	withKey := func(key, keyWas string) []rename.Refusal {
		return h.Update(rename.Config{Sources: []rename.Source{{Name: "shop", Key: key, KeyWas: keyWas}}}, nil)
	}
	withKey("default", "")
	if refusals := withKey("body:id", ""); refusals == nil || !strings.Contains(refusals[0].Reason, `key_was: "default"`) {
		t.Errorf("a changed key gave %v", refusals)
	}
	if refusals := withKey("body:id", "default"); refusals != nil {
		t.Errorf("a confirmed key gave %v", refusals)
	}
	if withKey("body:uuid", "default") == nil {
		t.Error("the confirmation of one change also covered the next")
	}
}

// However a flow is edited, a step that is renamed with its Was keeps its keys, and raises no question.
func TestDeclaredEditsKeepEveryKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var h rename.History
		var steps []rename.Step
		keys := map[string]string{}
		for edit := range 12 {
			name := fmt.Sprint("step", edit)
			switch at := random.IntN(len(steps) + 1); {
			case at == len(steps) || random.IntN(3) == 0:
				steps = slices.Insert(steps, at, rename.Step{Name: name, Was: rename.None})
				keys[name] = name
			case random.IntN(2) == 0:
				keys[name] = keys[steps[at].Name]
				steps[at] = rename.Step{Name: name, Was: steps[at].Name}
			default:
				steps = slices.Delete(steps, at, at+1)
			}
			if refusals := h.Update(rename.Config{Flows: []rename.Flow{{Name: "f", Steps: steps}}}, nil); refusals != nil {
				t.Fatalf("%v: %v", steps, refusals)
			}
			got := h.Steps("f")
			for _, s := range steps {
				if got.KeyName(s.Name) != keys[s.Name] || got.Question(s.Name) != "" {
					t.Fatalf("%v: step %s has %+v, want the key name %s", steps, s.Name, got, keys[s.Name])
				}
			}
		}
	}
}
