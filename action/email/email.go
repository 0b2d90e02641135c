// Package email is the action that sends a message over SMTP.
//
// The configuration fixes how many recipients a message has and which headers:
// a payload only fills them in. Every attempt sends the same Message-ID, so that
// a mail system can tell a repeat from a new message.
//
// The output names what was sent: {"to": […], "subject": …, "message_id": …}.
//
// Only a refusal of this recipient or this message fails the step for good. Trouble
// with the account, the server or the connection is tried again.
//
// Once the server has the whole message it may deliver it, whether or not anyone
// waits for its answer. So the action waits for up to 10 minutes, and its steps
// have no timeout unless they set one.
package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
)

// Config describes a message and the server that takes it.
//
// To, ReplyTo, Subject, Text and HTML are templates that see the envelope,
// capitalised. A field that is missing or null fails the step for good.
type Config struct {
	// SMTP is smtp://user:password@host:587, which demands STARTTLS of any host but
	// loopback, or smtps://user:password@host:465, which is TLS from the start. The
	// login and the port are optional. For a relay without TLS, add "?tls=off".
	SMTP string
	// From is one address, such as "Studio <studio@example.com>".
	From string
	// To is one address, or several with commas between them. Only commas that are
	// written here separate addresses; one from a payload fails the step for good.
	To string
	// ReplyTo is optional, and written like To.
	ReplyTo string
	Subject string
	Text    string
	// HTML is optional, and sent beside Text. Its values are escaped.
	HTML string
	// Hello is the name with which to greet the server. The default is this host's
	// name if that is a full one, and otherwise the domain of From.
	Hello string
	// TLS is optional. The default trusts the system's certificate authorities.
	TLS *tls.Config
}

type action struct {
	server     *server
	draft      *draft
	unanswered unanswered
}

// New returns an action that sends an email. It makes no connection.
func New(c Config) (hookonce.Action, error) {
	server, serverErr := parseServer(c.SMTP, c.TLS)
	draft, draftErr := parseDraft(c)
	if err := errors.Join(serverErr, draftErr, checkHello(c.Hello)); err != nil {
		return nil, err
	}
	server.hello = c.Hello
	if server.hello == "" {
		hostname, _ := os.Hostname() // Without one, the sender's domain will do.
		server.hello = defaultHello(hostname, domainOf(draft.from))
	}
	return &action{server: server, draft: draft}, nil
}

// DefaultTimeout is none, as each stage of sending has a limit of its own.
func (*action) DefaultTimeout() time.Duration { return -1 }

func (x *action) Do(ctx context.Context, a *hookonce.Attempt) (any, error) {
	m, err := x.draft.fill(ctx, a)
	if err != nil {
		return nil, err
	}
	pending := x.unanswered.take(a.IdempotencyKey)
	if pending == nil {
		pending, err = x.server.submit(ctx, m)
		if err != nil {
			return nil, err
		}
	}

	select {
	case err := <-pending.answer:
		if err != nil {
			return nil, err
		}
		return m.output(), nil
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && a.IdempotencyKey != "" {
		x.unanswered.keep(a.IdempotencyKey, pending)
	} else {
		pending.hangUp()
	}
	return nil, fmt.Errorf("%w: %s has the message, and has not yet answered", context.Cause(ctx), x.server.address)
}

// Preview implements [render.Previewer].
func (x *action) Preview(a *hookonce.Attempt) (render.Preview, error) {
	m, err := x.draft.fill(context.Background(), a)
	if err != nil {
		return render.Preview{}, err
	}
	to := strings.Join(bareAddresses(m.to), ", ")
	details := []render.Detail{
		{Name: "From", Value: m.from.Address},
		{Name: "To", Value: to},
		{Name: "Reply-To", Value: strings.Join(bareAddresses(m.replyTo), ", ")},
		{Name: "Subject", Value: m.subject},
		{Name: "HTML", Value: m.html},
	}
	return render.Preview{
		Summary: "email to " + to + " through " + x.server.address,
		Details: slices.DeleteFunc(details, func(d render.Detail) bool { return d.Value == "" }),
		Body:    m.text,
		Output:  m.output(),
	}, nil
}
