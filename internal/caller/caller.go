// Package caller carries, in a context, who is asking for an operation.
package caller

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"sync"
)

// Admin is the name of whoever has the admin token.
const Admin = "admin"

// A Caller is whoever asks for an operation.
type Caller struct {
	// Name is that of an operator, [Admin], or user@host for a process that works on the store itself.
	Name string
	// ReadOnly means that the caller may change nothing, and see nothing with which to cause a change.
	ReadOnly bool
	// Grant is set for an operator. Its sessions and login links hold it, and end when it is revoked.
	Grant string
	// IsSession means that the caller has a session of the console, and has not shown a token.
	IsSession bool
	// RequestID is the same for a request and its repeats. It may be empty.
	RequestID string
}

type contextKey struct{}

// With returns a context whose caller is c.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// Of returns the caller of ctx. The default is the user that this process runs as.
func Of(ctx context.Context) Caller {
	if c, ok := ctx.Value(contextKey{}).(Caller); ok {
		return c
	}
	return Caller{Name: systemUser()}
}

var systemUser = sync.OnceValue(func() string {
	name := strconv.Itoa(os.Getuid()) // A container may have no name for it.
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
})
