// Package mailbox is a mail server that delivers nothing, and keeps each message for a test to read.
package mailbox

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-smtp"
)

// A Mailbox is a running mail server. It has no TLS and no login.
type Mailbox struct {
	// URL is what the email action's smtp setting takes.
	URL string

	listener  net.Listener
	server    *smtp.Server
	onMessage func(Message)

	mu       sync.Mutex
	messages []Message
	arrived  chan struct{} // Closed and replaced for each message.
}

// Start listens on addr. If onMessage is not nil, it is called with each message. The caller must close the mailbox.
func Start(addr string, onMessage func(Message)) (*Mailbox, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	b := &Mailbox{
		URL:       "smtp://" + listener.Addr().String(),
		listener:  listener,
		onMessage: onMessage,
		arrived:   make(chan struct{}),
	}
	b.server = smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &session{mailbox: b}, nil
	}))
	b.server.EnableSMTPUTF8 = true
	go func() { _ = b.server.Serve(listener) }()
	return b, nil
}

// Close stops the server.
func (b *Mailbox) Close() {
	_ = b.server.Close()
	_ = b.listener.Close() // In case Serve has not yet begun.
}

// Await returns the messages for an address, or all messages if it is empty, oldest first.
// If there are fewer than count, it waits for more until ctx ends.
func (b *Mailbox) Await(ctx context.Context, to string, count int) []Message {
	for {
		found, arrived := b.find(to)
		if len(found) >= count {
			return found
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return found
		}
	}
}

func (b *Mailbox) find(to string) (found []Message, arrived <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	found = []Message{}
	for _, m := range b.messages {
		if to == "" || slices.Contains(m.To, to) {
			found = append(found, m)
		}
	}
	return found, b.arrived
}

func (b *Mailbox) add(m Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.messages = append(b.messages, m)
	close(b.arrived)
	b.arrived = make(chan struct{})
	if b.onMessage != nil {
		b.onMessage(m)
	}
}

type session struct {
	mailbox *Mailbox
	message Message
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	s.message.From = from
	return nil
}

// Rcpt refuses refused@ at any domain, so that a test can see what a mistyped address does.
func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "refused@") {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "There is no such mailbox"}
	}
	s.message.To = append(s.message.To, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	if err := s.message.Decode(r); err != nil {
		return errors.Join(errors.New("the message cannot be read"), err)
	}
	s.mailbox.add(s.message)
	return nil
}

func (s *session) Reset()        { s.message = Message{} }
func (s *session) Logout() error { return nil }
