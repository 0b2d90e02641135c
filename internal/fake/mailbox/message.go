package mailbox

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"strings"
)

// A Message is an email that has been received.
type Message struct {
	// From and To are the addresses that the sender gave to MAIL and RCPT.
	From string   `json:"from"`
	To   []string `json:"to"`
	// Subject, Text and HTML are decoded. Their lines end in LF, but for the last.
	Subject string      `json:"subject"`
	Text    string      `json:"text"`
	HTML    string      `json:"html"`
	Header  mail.Header `json:"headers"`
}

// Decode fills in the header, the subject and the bodies from the raw message.
func (m *Message) Decode(raw io.Reader) error {
	parsed, err := mail.ReadMessage(raw)
	if err != nil {
		return err
	}
	m.Header = parsed.Header
	m.Subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	if err != nil {
		return err
	}
	return m.decodePart(m.Header, parsed.Body)
}

func (m *Message) decodePart(header mail.Header, body io.Reader) error {
	mediaType, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "multipart/") {
		return m.decodeParts(multipart.NewReader(body, params["boundary"]))
	}
	if header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		body = quotedprintable.NewReader(body)
	}
	content, err := io.ReadAll(body)
	text := strings.TrimSuffix(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n")
	if mediaType == "text/html" {
		m.HTML = text
	} else {
		m.Text = text
	}
	return err
}

func (m *Message) decodeParts(parts *multipart.Reader) error {
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := m.decodePart(mail.Header(part.Header), part); err != nil {
			return err
		}
	}
}
