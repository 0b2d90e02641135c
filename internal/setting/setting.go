// Package setting lets a constructor say which of its settings is wrong, so that
// the configuration file's reader can point at the line.
package setting

import "fmt"

// A Checker is an action that can look for a reason why it would fail on this machine,
// such as a script whose interpreter is missing. The binary warns of that at start-up.
type Checker interface {
	Check() error
}

// An Error is a mistake in one setting. A constructor returns several with errors.Join.
type Error struct {
	Name string // As the configuration file spells it, such as "allow_private".
	Err  error
}

// Errorf returns an [Error] about the named setting.
func Errorf(name, format string, args ...any) error {
	return &Error{Name: name, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Split undoes errors.Join, however deeply it was nested. It returns nil for nil.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, err := range joined.Unwrap() {
		all = append(all, Split(err)...)
	}
	return all
}
