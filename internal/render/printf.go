package render

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// printf is fmt.Sprintf for JSON's values. Where Sprintf would write a marker such as
// "%!d(string=x)", it returns an error.
func printf(args []value) (any, error) {
	format := args[0]
	if format.kind != textKind {
		return nil, fmt.Errorf("its format is %v, and must be a text", format)
	}
	if err := checkFormat(format.text, len(args)-1); err != nil {
		return nil, err
	}
	var firstErr error
	operands := make([]any, len(args)-1)
	for i, arg := range args[1:] {
		operands[i] = formatter(func(state fmt.State, verb rune) {
			operand, err := operandFor(arg, state, verb)
			firstErr = cmp.Or(firstErr, err)
			if verb == 'v' {
				verb = 's'
			}
			_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), operand) // A State cannot fail.
		})
	}
	text := fmt.Sprintf(format.text, operands...)
	return text, firstErr
}

// A formatter is a function that implements [fmt.Formatter].
type formatter func(state fmt.State, verb rune)

// Format calls f.
func (f formatter) Format(state fmt.State, verb rune) { f(state, verb) }

const knownVerbs = "%svqtdboxXfFeEgG"

var directive = regexp.MustCompile(`%[-+# \d.\[\]]*(.?)`)

// checkFormat returns an error unless format has known verbs, and one for each operand.
func checkFormat(format string, count int) error {
	var directives strings.Builder
	for _, match := range directive.FindAllStringSubmatch(format, -1) {
		verb := match[1]
		if verb == "" || !strings.Contains(knownVerbs, verb) {
			return fmt.Errorf("%.20q is not a format that it knows; write %%%% for a percent sign", match[0])
		}
		if verb != "%" {
			directives.WriteString(match[0])
		}
	}
	// With operands that print nothing, all that Sprintf writes is its complaints.
	silent := make([]any, count)
	for i := range silent {
		silent[i] = formatter(func(fmt.State, rune) {})
	}
	if fmt.Sprintf(directives.String(), silent...) != "" {
		return fmt.Errorf("its format does not fit the number of its values, which is %d", count)
	}
	return nil
}

// operandFor returns v as a Go value that package fmt prints rightly with verb.
func operandFor(v value, state fmt.State, verb rune) (any, error) {
	text, err := v.printed()
	if err != nil {
		return nil, err
	}
	switch verb {
	case 't':
		b, ok := v.boolean()
		if !ok {
			return nil, fmt.Errorf("%v is not true or false", v)
		}
		return b, nil
	case 'x', 'X':
		if v.kind == textKind {
			return text, nil
		}
		return v.integer()
	case 'd', 'b', 'o':
		return v.integer()
	case 'f', 'F', 'e', 'E', 'g', 'G':
		return floatFor(v, state, verb)
	default:
		return text, nil
	}
}

// floatFor rounds in decimal and with halves away from zero, as amounts are rounded.
// By way of a float64, 2.675 would be printed as 2.67.
func floatFor(v value, state fmt.State, verb rune) (*big.Float, error) {
	number := v.number()
	if number == nil {
		return nil, fmt.Errorf("%v is not a number", v)
	}
	places, given := state.Precision()
	if !given {
		places = 6
	}
	if verb == 'f' || verb == 'F' {
		number.SetString(number.FloatString(places))
	}
	const bitsPerDigit, spareBits = 4, 64
	bits := number.Num().BitLen() + bitsPerDigit*places + spareBits
	return new(big.Float).SetPrec(uint(bits)).SetRat(number), nil
}
