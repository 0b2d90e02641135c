package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// connectWithin is how long a server has to take the connection.
	connectWithin = 30 * time.Second
	// submitWithin is how long it has from then to the end of the message, unless the
	// step has a timeout. Until that end, giving up cannot cause a second copy.
	submitWithin = 2 * time.Minute
	// answerWithin is how long it has to answer the end of the message (RFC 5321 §4.5.3.2.6).
	answerWithin = 10 * time.Minute
	// quitWithin is how long it has to say goodbye.
	quitWithin = 2 * time.Second
)

// submit hands m to the server, and returns without waiting for the answer. If it
// fails, the server has no message.
//
// It holds the conversation itself, because go-mail's Client heeds a context only
// while it dials, and reports a failed RSET or QUIT as a failure to send.
func (s *server) submit(ctx context.Context, m *message) (*submission, error) {
	conn, err := s.dial(ctx, "tcp", s.address)
	if err != nil {
		return nil, retry.Unavailable(fmt.Errorf("%s: connecting: %w", s.address, err))
	}
	if _, hasTimeout := ctx.Deadline(); !hasTimeout {
		_ = conn.SetDeadline(time.Now().Add(submitWithin))
	}
	hangUp := func() { _ = conn.Close() }
	stopWatching := context.AfterFunc(ctx, hangUp)
	defer stopWatching()

	client, err := s.open(conn)
	if err != nil {
		hangUp()
		return nil, withCause(ctx, err)
	}
	quit := func() {
		_ = conn.SetDeadline(time.Now().Add(quitWithin))
		_ = client.Quit()
		hangUp()
	}
	data, err := s.write(client, m)
	if err != nil {
		quit()
		return nil, withCause(ctx, err)
	}
	if !stopWatching() {
		return nil, context.Cause(ctx)
	}

	answer := make(chan error, 1)
	go func() {
		_ = conn.SetDeadline(time.Now().Add(answerWithin))
		answer <- s.finish(data)
		quit()
	}()
	return &submission{answer: answer, hangUp: hangUp}, nil
}

// withCause adds to err why ctx ended, if that is what closed the connection.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, net.ErrClosed) && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return err
}

// open returns a client that is ready for a message.
func (s *server) open(conn net.Conn) (*smtp.Client, error) {
	if s.security == implicitTLS {
		conn = tls.Client(conn, s.tls)
	}
	client, err := smtp.NewClient(conn, s.host)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS {
		err = errors.New("the server does not speak TLS from the start; write smtp:// for STARTTLS")
	}
	if err != nil {
		return nil, s.failure(openingStage, "connecting", err)
	}
	if err := client.Hello(s.hello); err != nil {
		return nil, s.failure(openingStage, "greeting as "+s.hello, err)
	}
	if err := s.startTLS(client); err != nil {
		return nil, s.failure(openingStage, "starting TLS", err)
	}
	if err := s.logIn(client); err != nil {
		return nil, s.failure(openingStage, "logging in", err)
	}
	return client, nil
}

func (s *server) startTLS(client *smtp.Client) error {
	offered, _ := client.Extension("STARTTLS")
	switch {
	case s.security == implicitTLS, s.security == noTLS:
		return nil
	case offered:
		return client.StartTLS(s.tls)
	case s.security == startTLSIfOffered:
		return nil
	default:
		return errors.New("the server does not offer STARTTLS; to send without encryption, add ?tls=off to the URL")
	}
}

func (s *server) logIn(client *smtp.Client) error {
	if s.user == "" {
		return nil
	}
	const evenWithoutTLS = true // startTLS has already refused a connection that lacks needed TLS.
	_, offered := client.Extension("AUTH")
	switch methods := strings.Fields(strings.ToUpper(offered)); {
	case slices.Contains(methods, "PLAIN"):
		return client.Auth(smtp.PlainAuth("", s.user, s.password, s.host, evenWithoutTLS))
	case slices.Contains(methods, "LOGIN"):
		return client.Auth(smtp.LoginAuth(s.user, s.password, s.host, evenWithoutTLS))
	case slices.Contains(methods, "CRAM-MD5"):
		return client.Auth(smtp.CRAMMD5Auth(s.user, s.password))
	default:
		return errors.New("the server offers none of PLAIN, LOGIN and CRAM-MD5; " +
			"if it needs no login, take the user and password out of the URL")
	}
}

// write sends all of m but the dot that ends it. It stops at the first recipient
// who is refused, so that a retry repeats nothing for the others.
func (s *server) write(client *smtp.Client, m *message) (io.Closer, error) {
	// A message that asks for SMTPUTF8 can bounce at a later server that lacks it.
	needsUTF8 := slices.ContainsFunc(m.to, func(a *mail.Address) bool { return !isASCII(a.Address) })
	client.SkipSMTPUTF8(!needsUTF8)
	if err := client.Mail("<" + m.from.Address + ">"); err != nil {
		return nil, s.failure(openingStage, "sending as "+m.from.Address, err)
	}
	for _, to := range m.to {
		if err := client.Rcpt("<" + to.Address + ">"); err != nil {
			return nil, s.failure(recipientStage, "sending to "+safetext.Line(to.Address), err)
		}
	}
	data, err := client.Data()
	if err != nil {
		return nil, s.failure(messageStage, "sending the message", err)
	}
	if _, err := data.Write(m.encoded); err != nil {
		return nil, s.failure(messageStage, "sending the message", err)
	}
	return data, nil
}

// finish sends the dot that ends a message, and returns nil if the server accepts it.
func (s *server) finish(data io.Closer) error {
	err := data.Close()
	switch {
	case err == nil:
		return nil
	case replyIn(err) != nil:
		return s.failure(messageStage, "sending the message", err)
	default:
		return s.failure(messageStage, "waiting for the answer to a message that may have been taken", err)
	}
}

// failure says what went wrong on one line, without the password, and marks the
// error with whose fault it is.
func (s *server) failure(at stage, doing string, err error) error {
	mark := markFor(at, err)
	if !errors.Is(err, net.ErrClosed) {
		err = errors.New(safetext.Line(safetext.Clip(s.secrets.Hide(describe(err)), maxReply)))
	}
	return mark(fmt.Errorf("%s: %s: %w", s.address, doing, err))
}
