package email_test

import (
	"fmt"

	"github.com/hookonce/hookonce/action/email"
)

// New checks the templates, so a misspelt field is found before any customer is written to.
func ExampleNew() {
	c := email.Config{
		SMTP:    "smtp://127.0.0.1:2525",
		From:    "Studio <studio@example.com>",
		To:      "{{ .Steps.backend.email }}",
		Subject: "Your video is ready",
		Text:    "Job {{ .Key }} is done.",
	}
	_, err := email.New(c) // The result is the Action of a hookonce.Step.
	fmt.Println(err)

	c.Text = "Job {{ .Kye }} is done."
	_, err = email.New(c)
	fmt.Println(err)
	// Output:
	// <nil>
	// text: the template names .Kye, and there is no such field; the fields are .Source, .Key, .Type, .Labels, .Headers, .ReceivedAt, .Body, .BodyBase64, .Steps, .Files
}
