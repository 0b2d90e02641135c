package store

import "errors"

// ErrUnreachable is wrapped by a driver's error when the database is down, starting or
// cut off, so that waiting may help. A wrong password, for example, does not wrap it.
var ErrUnreachable = errors.New("the database cannot be reached")
