package api

import (
	"errors"
	"fmt"
	"net/http"
)

// A Code says why a request failed. Codes stay the same from release to release, and messages may not.
type Code string

// The codes. Each is also an error, to compare with [errors.Is].
const (
	ErrInvalid      Code = "invalid"      // The request is wrong.
	ErrUnauthorized Code = "unauthorized" // The token is missing or wrong.
	ErrForbidden    Code = "forbidden"    // The token does not open this route.
	ErrNotFound     Code = "not_found"    // There is no such event, expectation, change, flow, step or route.
	ErrConflict     Code = "conflict"     // The job has another expectation or try, or an erasure's selection has changed.
	ErrLeaseLost    Code = "lease_lost"   // A worker no longer holds its task.
	ErrStaleCursor  Code = "stale_cursor" // A restore or a failover has lost the cursor's event. List from the start.
	ErrTooLarge     Code = "too_large"    // The request's body, or a worker's output, is over its limit.
	ErrBusy         Code = "busy"         // Too many requests are waiting. Try again.
	ErrUnavailable  Code = "unavailable"  // The server or its store has failed. Try again.
)

func (c Code) Error() string { return string(c) }

// Errorf returns an [*Error] with this code and a formatted message.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// HTTPStatus returns the status of an answer with this code.
func (c Code) HTTPStatus() int {
	switch c {
	case ErrInvalid:
		return http.StatusBadRequest
	case ErrUnauthorized:
		return http.StatusUnauthorized
	case ErrForbidden:
		return http.StatusForbidden
	case ErrNotFound:
		return http.StatusNotFound
	case ErrConflict, ErrLeaseLost:
		return http.StatusConflict
	case ErrStaleCursor:
		return http.StatusGone
	case ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	default:
		return http.StatusServiceUnavailable
	}
}

// An Error is the answer to a request that failed.
type Error struct {
	// Message says what is wrong, for people.
	Message string `json:"error"`
	Code    Code   `json:"code"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// CodeOf returns the code of an error. A failure of the store or the network has none of
// its own, and counts as [ErrUnavailable]. The code of nil is empty.
func CodeOf(err error) Code {
	if code, ok := errors.AsType[Code](err); ok || err == nil {
		return code
	}
	return ErrUnavailable
}
