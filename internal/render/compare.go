package render

import (
	"fmt"
	"reflect"
	"strings"
)

// equals compares two texts exactly. Text beside a number or a boolean is read as one.
func equals(a, b value) (bool, error) {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case a.kind == nullKind:
		return b.kind == nullKind, nil
	case a.kind == textKind && b.kind == textKind:
		return a.text == b.text, nil
	case a.kind == boolKind && (b.kind == boolKind || b.kind == textKind):
		return strings.EqualFold(a.text, b.text), nil
	case a.kind == numberKind && (b.kind == numberKind || b.kind == textKind):
		if x, y := a.number(), b.number(); x != nil && y != nil {
			return x.Cmp(y) == 0, nil
		}
		return fmt.Sprint(a.raw) == b.text, nil // A weekday or a month equals its name.
	case a.kind == goKind && reflect.ValueOf(a.raw).Comparable():
		return a.raw == b.raw, nil
	default:
		return false, fmt.Errorf("cannot compare %v with %v", a, b)
	}
}

// equalsAny reports whether the first argument equals one of the others.
func equalsAny(args []value) (any, error) {
	for _, candidate := range args[1:] {
		same, err := equals(args[0], candidate)
		if same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func differs(args []value) (any, error) {
	same, err := equals(args[0], args[1])
	return !same, err
}

// ordered returns a comparison that holds if accept takes the order of its two arguments.
// Numbers go by value, also when they are written as text. Other texts go by their bytes.
func ordered(accept func(order int) bool) operation {
	return func(args []value) (any, error) {
		a, b := args[0], args[1]
		switch x, y := a.number(), b.number(); {
		case x != nil && y != nil:
			return accept(x.Cmp(y)), nil
		case x == nil && y == nil && a.kind == textKind && b.kind == textKind:
			return accept(strings.Compare(a.text, b.text)), nil
		default:
			return nil, fmt.Errorf("cannot tell which of %v and %v is greater", a, b)
		}
	}
}
