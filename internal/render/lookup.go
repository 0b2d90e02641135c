package render

import (
	"errors"
	"fmt"
	"reflect"
)

var errNull = errors.New("a value is missing or null")

// lookup returns the operation behind a chain of names, such as .Body.order.id. Its first
// argument is where the chain starts. Any others are for the last name, which is then a
// method, as in .ReceivedAt.Format "2006".
func lookup(names []string) operation {
	return func(args []value) (any, error) {
		current := args[0]
		for i, name := range names {
			var methodArgs []value
			if i == len(names)-1 {
				methodArgs = args[1:]
			}
			child, err := lookupName(current, name, methodArgs)
			if err != nil {
				return nil, err
			}
			current = valueOf(child)
		}
		return current.raw, nil
	}
}

func lookupName(parent value, name string, args []value) (any, error) {
	if parent.kind == nullKind || parent.kind == listKind {
		return nil, fmt.Errorf("%v has no field %q", parent, name)
	}
	var child any
	var found bool
	if o, ok := parent.raw.(*object); ok {
		child, found = o.get(name)
	} else if method := reflect.ValueOf(parent.raw).MethodByName(name); method.IsValid() {
		return callMethod(method, args)
	} else {
		child, found = structField(parent.raw, name)
	}
	switch {
	case !found && parent.kind == objectKind:
		return nil, fmt.Errorf("the field %q is missing", name)
	case !found:
		return nil, fmt.Errorf("%v has no field %q", parent, name)
	case len(args) > 0:
		return nil, fmt.Errorf("%q is a field, and takes no arguments", name)
	default:
		return child, nil
	}
}

func structField(parent any, name string) (child any, found bool) {
	v := reflect.ValueOf(parent)
	if v.Kind() != reflect.Struct {
		return nil, false
	}
	field := v.FieldByName(name)
	if !field.IsValid() || !field.CanInterface() {
		return nil, false
	}
	return field.Interface(), true
}

func callMethod(method reflect.Value, args []value) (any, error) {
	signature := method.Type()
	if signature.NumOut() == 0 || signature.NumOut() > 1 && signature.Out(1) != reflect.TypeFor[error]() {
		return nil, errors.New("it does not give one value")
	}
	if signature.NumIn() != len(args) {
		return nil, fmt.Errorf("it needs %d arguments, and has %d", signature.NumIn(), len(args))
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		var err error
		if in[i], err = convert(arg, signature.In(i)); err != nil {
			return nil, err
		}
	}
	out := method.Call(in)
	if len(out) > 1 && !out[1].IsNil() {
		return nil, out[1].Interface().(error)
	}
	return out[0].Interface(), nil
}

// convert returns v as an argument of a method.
func convert(v value, to reflect.Type) (reflect.Value, error) {
	if reflect.Zero(to).CanInt() {
		if n, err := v.integer(); err == nil && n.IsInt64() {
			return reflect.ValueOf(n.Int64()).Convert(to), nil
		}
	} else if v.raw != nil && reflect.TypeOf(v.raw).AssignableTo(to) {
		return reflect.ValueOf(v.raw), nil
	}
	return reflect.Value{}, fmt.Errorf("%v is not of type %v", v, to)
}
