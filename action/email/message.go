package email

import (
	"bytes"
	"context"
	"errors"
	"net/mail"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/setting"
)

// maxSubject, in characters, keeps a subject within the longest line that SMTP allows.
const maxSubject = 250

type template = render.Template[render.Data]

// A draft is a message with its templates not yet filled in.
type draft struct {
	from          *mail.Address
	to, replyTo   addressList
	subject, text *template
	html          *template // Nil for a message of text alone.
}

// A message is a draft that has been filled in for one attempt.
type message struct {
	id          string
	from        *mail.Address
	to, replyTo []*mail.Address
	subject     string
	text, html  string
	encoded     []byte // All of the above, as it is sent.
}

type output struct {
	To        []string `json:"to"`
	Subject   string   `json:"subject"`
	MessageID string   `json:"message_id"`
}

func parseDraft(c Config) (*draft, error) {
	var errs []error
	check := func(name string, err error) {
		if err != nil {
			errs = append(errs, setting.Errorf(name, "%w", err))
		}
	}
	given := func(name, value, hint string) bool {
		missing := strings.TrimSpace(value) == ""
		if missing {
			errs = append(errs, setting.Errorf(name, "it is missing; give %s", hint))
		}
		return !missing
	}

	var d draft
	var err error
	if given("from", c.From, "the sender's address") {
		d.from, err = parseSender(c.From)
		check("from", err)
	}
	if given("to", c.To, "the recipient's address, or a template for it") {
		d.to, err = parseAddressList("to", c.To)
		check("to", err)
	}
	if c.ReplyTo != "" {
		d.replyTo, err = parseAddressList("reply_to", c.ReplyTo)
		check("reply_to", err)
	}
	if given("subject", c.Subject, "the message's subject") {
		d.subject, err = render.Parse[render.Data]("subject", c.Subject)
		check("subject", err)
	}
	if given("text", c.Text, "the message as plain text, even beside html") {
		d.text, err = render.Parse[render.Data]("text", c.Text)
		check("text", err)
	}
	if c.HTML != "" {
		d.html, err = render.ParseHTML[render.Data]("html", c.HTML)
		check("html", err)
	}
	return &d, errors.Join(errs...)
}

// fill returns the message of an attempt. Unless ctx has ended, its errors are permanent.
func (d *draft) fill(ctx context.Context, a *hookonce.Attempt) (*message, error) {
	data := render.DataOf(a)
	to, toErr := d.to.fill(ctx, data)
	replyTo, replyToErr := d.replyTo.fill(ctx, data)
	subject, subjectErr := d.subject.Render(ctx, data)
	text, textErr := d.text.Render(ctx, data)
	var html string
	var htmlErr error
	if d.html != nil {
		html, htmlErr = d.html.Render(ctx, data)
	}
	if err := errors.Join(toErr, replyToErr, subjectErr, textErr, htmlErr); err != nil {
		return nil, err
	}

	m := &message{
		id:      a.IdempotencyKey + "@" + domainOf(d.from),
		from:    d.from,
		to:      to,
		replyTo: replyTo,
		subject: subjectLine(subject),
		text:    text,
		html:    html,
	}
	if err := m.encode(); err != nil {
		return nil, hookonce.Permanent(err)
	}
	return m, nil
}

func (m *message) encode() error {
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.SetMessageIDWithValue(m.id)
	msg.SetGenHeader("Auto-Submitted", "auto-generated") // Asks for no out-of-office replies.
	msg.FromMailAddress(m.from)
	msg.ToMailAddress(m.to...)
	msg.ReplyToMailAddress(m.replyTo...)
	msg.Subject(m.subject)
	msg.SetBodyString(gomail.TypeTextPlain, m.text)
	if m.html != "" {
		msg.AddAlternativeString(gomail.TypeTextHTML, m.html)
	}
	var encoded bytes.Buffer
	_, err := msg.WriteTo(&encoded)
	m.encoded = encoded.Bytes()
	return err
}

func (m *message) output() output {
	return output{To: bareAddresses(m.to), Subject: m.subject, MessageID: m.id}
}

func bareAddresses(addresses []*mail.Address) (bare []string) {
	for _, a := range addresses {
		bare = append(bare, a.Address)
	}
	return bare
}

// subjectLine makes spaces of line breaks and other control characters.
func subjectLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxSubject {
		line = append(line[:maxSubject-1], '…')
	}
	return string(line)
}
