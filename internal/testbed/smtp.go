package testbed

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/hookonce/hookonce/internal/fake/mailbox"
)

// SMTPConfig describes a mail server. The zero value takes any message, with
// neither TLS nor login.
type SMTPConfig struct {
	// StartTLS offers STARTTLS. ImplicitTLS speaks TLS from the start.
	StartTLS, ImplicitTLS bool
	// User and Password, if set, are demanded.
	User, Password string
	// Refuse, if set, is asked at "HELO" with the client's name, at "MAIL" and "RCPT"
	// with the address, and at "DATA" with the message. An [smtp.SMTPError] that it
	// returns is the reply.
	Refuse func(command, argument string) error
}

// An SMTPServer is a mail server on loopback.
type SMTPServer struct {
	// URL is what the email action's smtp setting takes, with the login.
	URL string
	// TLS makes a client trust the server.
	TLS *tls.Config

	config   SMTPConfig
	mu       sync.Mutex
	messages []Message
}

// A Message is an email that an [SMTPServer] has accepted.
type Message struct {
	mailbox.Message
	Hello     string // As given to EHLO.
	Encrypted bool
	Raw       string
}

// SMTP starts a mail server in this process, until the test ends.
func SMTP(t testing.TB, c SMTPConfig) *SMTPServer {
	t.Helper()
	certificate, roots := loopbackCertificate(t)
	s := &SMTPServer{config: c, TLS: &tls.Config{RootCAs: roots}}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		session := &smtpSession{server: s, conn: conn}
		return session, session.refuse("HELO", conn.Hostname())
	}))
	server.AllowInsecureAuth = true
	server.EnableSMTPUTF8 = true
	server.MaxLineLength = 1000 // As RFC 5321 has it.
	server.ErrorLog = log.New(io.Discard, "", 0)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	u := url.URL{Scheme: "smtp", Host: listener.Addr().String()}
	if c.StartTLS || c.ImplicitTLS {
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if c.ImplicitTLS {
		u.Scheme = "smtps"
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	if c.User != "" {
		u.User = url.UserPassword(c.User, c.Password)
	}
	s.URL = u.String()

	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		_ = listener.Close() // In case Serve has not yet begun.
	})
	return s
}

// Messages returns what the server has accepted, oldest first. A message is here
// before its sender hears that it was accepted.
func (s *SMTPServer) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

type smtpSession struct {
	server   *SMTPServer
	conn     *smtp.Conn
	loggedIn bool
	message  Message
}

func (s *smtpSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *smtpSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if c := s.server.config; user != c.User || password != c.Password {
			return smtp.ErrAuthFailed
		}
		s.loggedIn = true
		return nil
	}), nil
}

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	s.message.From = from
	return s.refuse("MAIL", from)
}

// Rcpt is where a missing login is noticed, as it is in Postfix.
func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.server.config.User != "" && !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	err := s.refuse("RCPT", to)
	if err == nil {
		s.message.To = append(s.message.To, to)
	}
	return err
}

func (s *smtpSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	m := s.message
	m.Hello = s.conn.Hostname()
	m.Raw = string(raw)
	_, m.Encrypted = s.conn.TLSConnectionState()
	if err := cmp.Or(s.refuse("DATA", m.Raw), m.Decode(bytes.NewReader(raw))); err != nil {
		return err
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.messages = append(s.server.messages, m)
	return nil
}

func (s *smtpSession) Reset()        { s.message = Message{} }
func (s *smtpSession) Logout() error { return nil }

func (s *smtpSession) refuse(command, argument string) error {
	if refuse := s.server.config.Refuse; refuse != nil {
		return refuse(command, argument)
	}
	return nil
}

// loopbackCertificate returns a certificate for 127.0.0.1, and a pool that trusts it.
func loopbackCertificate(t testing.TB) (tls.Certificate, *x509.CertPool) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(leaf)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, roots
}
