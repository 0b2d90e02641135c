package render

import (
	"fmt"
	"math"
	"text/template"
	"unicode/utf8"
)

// An operation works out one step of a template.
type operation func(args []value) (any, error)

// A function is an operation that a template can call by name.
type function struct {
	minArgs, maxArgs int
	call             operation
}

const unlimited = math.MaxInt

// functions replaces all of Go's built-in functions but and and or, which are in compile.go.
var functions = map[string]function{
	"not":      {1, 1, func(args []value) (any, error) { return !args[0].isTrue(), nil }},
	"eq":       {2, unlimited, equalsAny},
	"ne":       {2, 2, differs},
	"lt":       {2, 2, ordered(func(order int) bool { return order < 0 })},
	"le":       {2, 2, ordered(func(order int) bool { return order <= 0 })},
	"gt":       {2, 2, ordered(func(order int) bool { return order > 0 })},
	"ge":       {2, 2, ordered(func(order int) bool { return order >= 0 })},
	"index":    {1, unlimited, index},
	"len":      {1, 1, length},
	"slice":    {1, 3, slice},
	"json":     {1, 1, func(args []value) (any, error) { return encodeJSON(args[0].raw) }},
	"link":     {1, 2, nil}, // It needs the attempt's files, so compile.go supplies it.
	"printf":   {1, unlimited, printf},
	"print":    {0, unlimited, printing(fmt.Sprint)},
	"println":  {0, unlimited, printing(fmt.Sprintln)},
	"html":     {0, unlimited, printing(template.HTMLEscaper)},
	"js":       {0, unlimited, printing(template.JSEscaper)},
	"urlquery": {0, unlimited, printing(template.URLQueryEscaper)},
}

// printing returns an operation that hands its arguments to format, if all can be printed.
func printing[T ~string](format func(...any) T) operation {
	return func(args []value) (any, error) {
		printable := make([]any, len(args))
		for i, arg := range args {
			if _, err := arg.printed(); err != nil {
				return nil, err
			}
			printable[i] = arg.raw
		}
		return format(printable...), nil
	}
}

// index follows names and positions from its first argument. Unlike a field, it gives
// null for what is not there.
func index(args []value) (any, error) {
	current := args[0]
	for _, key := range args[1:] {
		var child any
		switch parent := current.raw.(type) {
		case nil:
		case *object:
			if key.kind != textKind && key.kind != numberKind {
				return nil, fmt.Errorf("%v is not the name of a field", key)
			}
			child, _ = parent.get(key.text)
		case *list:
			i, err := key.position()
			if err != nil {
				return nil, err
			}
			if items := parent.items(); i < len(items) {
				child = parent.child(items[i])
			}
		default:
			return nil, fmt.Errorf("%v is not a list or an object", current)
		}
		current = valueOf(child)
	}
	return current.raw, nil
}

// length counts the items of a list, the fields of an object or the characters of a text.
func length(args []value) (any, error) {
	switch v := args[0]; v.kind {
	case listKind:
		return len(v.raw.(*list).items()), nil
	case objectKind:
		return len(v.raw.(*object).members()), nil
	case textKind:
		return utf8.RuneCountInString(v.text), nil
	default:
		return nil, fmt.Errorf("%v has no length", v)
	}
}

// slice cuts a list, or a text between its characters. It stops at the end of a short one.
func slice(args []value) (any, error) {
	bounds := [2]int{0, unlimited}
	for i, arg := range args[1:] {
		var err error
		if bounds[i], err = arg.position(); err != nil {
			return nil, err
		}
	}
	start, end := bounds[0], bounds[1]
	if start > end {
		return nil, fmt.Errorf("its start, %d, is after its end, %d", start, end)
	}
	switch v := args[0]; v.kind {
	case listKind:
		whole := v.raw.(*list)
		count := len(whole.items())
		return whole.slice(min(start, count), min(end, count)), nil
	case textKind, numberKind:
		return v.text[offsetOf(v.text, start):offsetOf(v.text, end)], nil
	default:
		return nil, fmt.Errorf("%v is not a list or a text", v)
	}
}

// offsetOf returns where the nth character of text starts, or the length of a shorter text.
func offsetOf(text string, n int) int {
	for offset := range text {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(text)
}
