package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hookonce/hookonce/internal/store"
)

// PostgreSQL's codes for errors.
const (
	readOnlyTransaction = "25006"
	noSuchStatement     = "26000"
	deadlockDetected    = "40P01"
	tooManyConnections  = "53300"
	lockNotAvailable    = "55P03"
	protocolViolation   = "08P01"
)

// sqlState returns the code of an error from the database, or "".
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// classify marks the errors that concern only the rows which a statement touched, and those of an outage.
func classify(err error) error {
	if isUnreachable(err) {
		return fmt.Errorf("%w: %w", store.ErrUnreachable, err)
	}
	code := sqlState(err)
	if code == lockNotAvailable || code == deadlockDetected {
		return fmt.Errorf("%w: %w", store.ErrLocked, err)
	}
	switch code[:min(len(code), 2)] {
	case "22", // A value is wrong.
		"23", // A constraint is broken.
		"54", // Something is too large.
		"P0", // A trigger has objected.
		"XX": // Data or an index is corrupt.
		return fmt.Errorf("%w: %w", store.ErrBadData, err)
	default:
		return err
	}
}

// isUnreachable reports whether err shows a database that is down, starting or cut off.
func isUnreachable(err error) bool {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		if answer.Code == protocolViolation { // PgBouncer has this one code for all its errors.
			return !refusedLogin.MatchString(answer.Message)
		}
		isStoppingOrStarting := strings.HasPrefix(answer.Code, "57P")
		return isStoppingOrStarting || answer.Code == tooManyConnections
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op != "remote error" // That one is a refusal of the client's TLS.
	}
	// The name of a container or service that has stopped does not resolve.
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	_, isConnecting := errors.AsType[*pgconn.ConnectError](err)
	isCutOff := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	return isUnresolved || isCutOff || isConnecting && errors.Is(err, context.DeadlineExceeded)
}

var refusedLogin = regexp.MustCompile(`authentication failed|no such (database|user)|not allowed|required|rejected`)
