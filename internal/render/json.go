package render

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Lists and objects stay as JSON text, and are decoded one level at a time as a template
// reads them. Decoding a whole body into maps would take fifty times its size.

// decode returns the value of valid JSON. A number keeps its spelling, so that an id
// is printed digit for digit.
func decode(text string) any {
	switch parsed := gjson.Parse(text); {
	case parsed.IsArray():
		return &list{container: container{text: parsed.Raw}}
	case parsed.IsObject():
		return &object{container: container{text: parsed.Raw}}
	case parsed.IsBool():
		return parsed.Bool()
	case parsed.Type == gjson.Number:
		return json.Number(parsed.Raw)
	case parsed.Type == gjson.String:
		return validUTF8(parsed.Str)
	default:
		return nil
	}
}

// validUTF8 replaces each invalid byte with U+FFFD, as encoding/json does.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// isEmpty reports whether the text of a list or an object has nothing between its brackets.
func isEmpty(text string) bool {
	inside := strings.TrimLeft(text[1:], " \t\r\n")
	return inside[0] == ']' || inside[0] == '}'
}

// A container is what a list and an object have in common.
type container struct {
	text string
	// large caches the large children that were looked up, so that a loop which reads
	// one of them in each round scans it only once.
	large map[span]any
}

// A span is the place of a child in the text of its container.
type span struct{ start, end int32 }

// cachedFrom is the size in bytes from which a child is cached.
const cachedFrom = 1024

func spanOf(child gjson.Result) span {
	return span{start: int32(child.Index), end: int32(child.Index + len(child.Raw))}
}

func (c *container) child(at span) any {
	if cached, ok := c.large[at]; ok {
		return cached
	}
	child := decode(c.text[at.start:at.end])
	if at.end-at.start >= cachedFrom {
		if c.large == nil {
			c.large = map[span]any{}
		}
		c.large[at] = child
	}
	return child
}

// MarshalJSON implements [json.Marshaler].
func (c *container) MarshalJSON() ([]byte, error) { return []byte(validUTF8(c.text)), nil }

// A list is a JSON array.
type list struct {
	container
	spans []span // Filled in by items.
}

func (l *list) items() []span {
	if l.spans == nil {
		parsed := gjson.Parse(l.text)
		l.spans = make([]span, 0, parsed.Get("#").Int())
		for _, item := range parsed.ForEach {
			l.spans = append(l.spans, spanOf(item))
		}
	}
	return l.spans
}

// slice returns the items from start up to end.
func (l *list) slice(start, end int) *list {
	var inside string
	if items := l.items()[start:end]; len(items) > 0 {
		inside = l.text[items[0].start:items[len(items)-1].end]
	}
	return &list{container: container{text: "[" + inside + "]"}}
}

// An object is a JSON object.
type object struct {
	container
	sorted []member // Filled in by members.
	// absent is what index gives for a name that the object does not have.
	absent any
}

type member struct {
	name string
	span
}

// objectOfTexts returns labels or headers as an object. One that is absent counts as empty text.
func objectOfTexts(texts map[string]string) *object {
	o := objectOf(texts)
	o.absent = ""
	return o
}

func objectOf[V string | json.RawMessage](members map[string]V) *object {
	text := "{}"
	if len(members) > 0 {
		text, _ = encodeJSON(members) // Texts and stored outputs always encode.
	}
	return &object{container: container{text: text}}
}

// members returns the members in the order of their names. Where a name is repeated
// the first counts, as it does for a source's key and a flow's match.
func (o *object) members() []member {
	if o.sorted == nil {
		for name, child := range gjson.Parse(o.text).ForEach {
			o.sorted = append(o.sorted, member{name: validUTF8(name.Str), span: spanOf(child)})
		}
		slices.SortStableFunc(o.sorted, func(a, b member) int { return strings.Compare(a.name, b.name) })
		o.sorted = slices.CompactFunc(o.sorted, func(a, b member) bool { return a.name == b.name })
	}
	return o.sorted
}

func (o *object) get(name string) (child any, found bool) {
	members := o.members()
	i, found := slices.BinarySearchFunc(members, name, func(m member, name string) int {
		return strings.Compare(m.name, name)
	})
	if !found {
		return o.absent, false
	}
	return o.child(members[i].span), true
}

// encodeJSON returns v as one line of JSON.
func encodeJSON(v any) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(b.String(), "\n"), err
}
