// Package demo follows some orders through the real server, with a Sume, a backend
// and a mail server that are made up, and tells what happens.
package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"

	"github.com/hookonce/hookonce/internal/cli/demo/stage"
)

const configuration = `url: ${HOOKS_URL}
listen: ${LISTEN}
admin: /hookonce
sources:
  sume: {provider: sume, path: /, secrets: "${SUME_COM_WEBHOOK_SIGNING_SECRET}", reconcile: true}
flows:
  deliver:
    events: [job.completed]
    steps:
      - name: files
        save: {to: media, link: 7d, allow_private: true}
      - name: order
        context: {within: 1h}
      - name: backend
        forward: {url: %q, input: envelope}
        retry: {first: 1s}
      - name: tell
        email:
          smtp: ${SMTP_URL}
          from: studio@example.com
          to: "{{ .Steps.order.email }}"
          subject: Your video is ready
          text: '{{ link "video" }}'
  late:
    source: hookonce
    events: [job.overdue, job.stuck]
    steps:
      - name: tell
        email:
          smtp: ${SMTP_URL}
          from: studio@example.com
          to: "{{ .Body.context.email }}"
          subject: Your video is late
          text: We are looking into it.
`

// Run plays the demo to out until ctx ends, and leaves nothing behind.
func Run(ctx context.Context, out io.Writer) error {
	backend := httptest.NewServer(new(flakyBackend))
	defer backend.Close()
	c := stage.Config{Text: fmt.Sprintf(configuration, backend.URL), Log: slog.New(slog.DiscardHandler)}
	err := stage.Run(ctx, c, func(ctx context.Context, s *stage.Stage) error {
		return story{Stage: s, out: out}.tell(ctx)
	})
	if err == nil {
		fmt.Fprintln(out, "\nThe demo has ended, and its store and files are gone.")
	}
	return err
}
