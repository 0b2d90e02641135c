package render

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/hookonce/hookonce/internal/safetext"
)

// maxQuoted is how much of a value an error quotes, in bytes.
const maxQuoted = 120

type kind int

const (
	nullKind kind = iota
	boolKind
	numberKind
	textKind
	listKind
	objectKind
	goKind // A Go value with fields or methods, such as a time or the whole [Data].
)

// A value is an argument of a function or an action. Its kind alone decides what it
// means, whether it came from a body, a label, an output or the template itself.
type value struct {
	kind kind
	text string // The spelling of a boolean, a number or a text.
	raw  any    // What the template's variables hold.
}

func valueOf(raw any) value {
	switch v := raw.(type) {
	case nil:
		return value{kind: nullKind}
	case lazy:
		return valueOf(v())
	case json.Number:
		return value{kind: numberKind, text: v.String(), raw: raw}
	case *list:
		return value{kind: listKind, raw: raw}
	case *object:
		return value{kind: objectKind, raw: raw}
	case map[string]string:
		return value{kind: objectKind, raw: objectOfTexts(v)}
	}
	switch v := reflect.ValueOf(raw); {
	case v.Kind() == reflect.String:
		return value{kind: textKind, text: v.String(), raw: raw}
	case v.Kind() == reflect.Bool:
		return value{kind: boolKind, text: strconv.FormatBool(v.Bool()), raw: raw}
	case v.CanInt(), v.CanUint():
		return value{kind: numberKind, text: fmt.Sprintf("%d", raw), raw: raw}
	case v.CanFloat():
		return valueOf(json.Number(strconv.FormatFloat(v.Float(), 'f', -1, 64)))
	default:
		return value{kind: goKind, raw: raw}
	}
}

// String describes the value for an error.
func (v value) String() string {
	switch v.kind {
	case nullKind:
		return "null"
	case textKind:
		return strconv.Quote(safetext.Clip(v.text, maxQuoted))
	case listKind:
		return "a list"
	case objectKind:
		return "an object"
	case goKind:
		return "a " + reflect.TypeOf(v.raw).String()
	default:
		return safetext.Clip(v.text, maxQuoted)
	}
}

// printed returns the value as it appears in the output. Null, a list and an object
// have no such form: Go's "<no value>" or "map[a:1]" must never reach a customer.
func (v value) printed() (string, error) {
	if stringer, ok := v.raw.(fmt.Stringer); ok {
		return stringer.String(), nil
	}
	switch v.kind {
	case boolKind, numberKind, textKind:
		return v.text, nil
	case nullKind:
		return "", errNull
	default:
		return "", fmt.Errorf("%v cannot be printed; name a field of it, or use range or json", v)
	}
}

var (
	zeroNumber = regexp.MustCompile(`^-?0(\.0+)?([eE].*)?$`)
	zeroText   = regexp.MustCompile(`^-?0(\.0+)?$`) // An id such as "007" or "0e12" is not zero.
)

func (v value) isZero() bool {
	return v.kind == numberKind && zeroNumber.MatchString(v.text) || v.kind == textKind && zeroText.MatchString(v.text)
}

// isTrue is the test of if, not, and and or. Text counts as the boolean or number that
// it spells, since labels, the fields of a form and many providers' amounts are text.
func (v value) isTrue() bool {
	switch raw := v.raw.(type) {
	case nil:
		return false
	case *list:
		return !isEmpty(raw.text)
	case *object:
		return !isEmpty(raw.text)
	}
	return v.kind == goKind || v.text != "" && !strings.EqualFold(v.text, "false") && !v.isZero()
}

// boolean returns the boolean that v is or spells.
func (v value) boolean() (b, ok bool) {
	b = strings.EqualFold(v.text, "true")
	return b, b || strings.EqualFold(v.text, "false")
}

// decimal bounds the digits and the exponent, so that no payload makes arithmetic slow.
var decimal = regexp.MustCompile(`^-?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)

// number returns the exact number that v is or spells, or nil if there is none.
func (v value) number() *big.Rat {
	if !decimal.MatchString(v.text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(v.text)
	return number
}

// integer returns the whole number that v is or spells.
func (v value) integer() (*big.Int, error) {
	number := v.number()
	if number == nil || !number.IsInt() {
		return nil, fmt.Errorf("%v is not a whole number", v)
	}
	return number.Num(), nil
}

// position returns v as a count, or as a place in a list or a text.
func (v value) position() (int, error) {
	n, err := v.integer()
	if err != nil {
		return 0, err
	}
	if n.Sign() < 0 || n.BitLen() > 31 {
		return 0, fmt.Errorf("%v is out of range", v)
	}
	return int(n.Int64()), nil
}
