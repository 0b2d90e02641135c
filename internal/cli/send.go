package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/cli/sample"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/sender"
)

// A sendCommand holds the flags of hookonce send.
type sendCommand struct {
	*app
	url     string
	source  string
	job     string
	event   string
	body    string
	file    string
	inline  bool
	labels  map[string]string
	headers []string
	repeat  int
}

// A sendResult is what send prints for each delivery.
type sendResult struct {
	Status int    `json:"status"`
	Key    string `json:"key"`
	Type   string `json:"type"`
}

func (a *app) send() *cobra.Command {
	s := &sendCommand{app: a}
	cmd := &cobra.Command{
		Use:   "send",
		Short: "Sign a sample delivery and post it, as the provider would",
		Example: `  hookonce send --job job_1 --repeat 10
  hookonce send --event job.failed --label order=17
  hookonce send --file image.png --inline
  hookonce send --source payments --event invoice.paid`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.url, "url", "", "the `URL` to post to (default: where hookonce serve would listen)")
	flags.StringVar(&s.source, "source", "", "sign for the source with this `name`, if there are several")
	flags.StringVar(&s.job, "job", "", "the `id` of the job or event (default: a new one)")
	flags.StringVar(&s.event, "event", "",
		"the event `type`; for Sume, job.completed (default), job.failed or job.canceled")
	flags.StringVar(&s.body, "body", "", "send this `file` as the body, or - for standard input")
	flags.StringVar(&s.file, "file", "", "serve this `file` on loopback as the job's artifact, until it is fetched")
	flags.BoolVar(&s.inline, "inline", false, "put --file in the delivery itself, so that the server fetches nothing")
	flags.Var(labelFlag(&s.labels), "label", "add this label to the URL; may be repeated")
	flags.StringArrayVar(&s.headers, "header", nil, "set this header, written `'Name: value'`; may be repeated")
	flags.IntVar(&s.repeat, "repeat", 1, "send it `n` times")
	a.jsonFlag(cmd)
	for _, name := range []string{"job", "event", "file"} {
		cmd.MarkFlagsMutuallyExclusive("body", name)
	}
	return cmd
}

func (s *sendCommand) run(cmd *cobra.Command) error {
	if s.repeat < 1 {
		return usage("--repeat must be at least 1")
	}
	if s.inline && s.file == "" {
		return usage("--inline goes with --file")
	}
	s.flags.Listen = os.Getenv("HOOKONCE_LISTEN")
	c, err := config.Receiver(s.flags)
	if err != nil {
		return err
	}
	source, err := c.Source(s.source)
	if err != nil {
		return usageError{err}
	}
	target, err := s.target(c, source)
	if err != nil {
		return err
	}

	var artifact *hookonce.Artifact
	var file *sample.File
	switch {
	case s.inline:
		artifact, err = sample.InlineFile(s.file)
		if err != nil {
			return err
		}
	case s.file != "":
		file, err = sample.ServeFile(s.file)
		if err != nil {
			return err
		}
		defer file.Close()
		artifact = &file.Artifact
	}
	d, err := s.delivery(cmd.InOrStdin(), source, artifact)
	if err != nil {
		return err
	}
	for range s.repeat {
		if err := s.post(cmd, target, source, d); err != nil {
			return err
		}
	}
	if file != nil {
		return awaitFetch(cmd, file)
	}
	return nil
}

// target returns the URL to post to, with the labels in its query.
func (s *sendCommand) target(c *config.Config, source config.Source) (*url.URL, error) {
	target := &url.URL{Scheme: "http", Host: config.Reachable(c.Listen), Path: source.Path}
	if c.TLSCert != "" {
		target.Scheme = "https"
	}
	if s.url != "" {
		given, err := url.Parse(s.url)
		if err != nil || given.Host == "" || (given.Scheme != "http" && given.Scheme != "https") {
			return nil, usage("--url must be a URL such as http://127.0.0.1:8080/")
		}
		target = given
	}
	for name, value := range s.labels {
		if target.RawQuery != "" {
			target.RawQuery += "&"
		}
		target.RawQuery += url.Values{name: {value}}.Encode()
	}
	return target, nil
}

// delivery returns the unsigned delivery that the flags describe.
func (s *sendCommand) delivery(stdin io.Reader, source config.Source, f *hookonce.Artifact) (hookonce.Delivery, error) {
	request := sample.Request{Source: source.Source, ID: s.job, Type: s.event, File: f}
	d, err := request.Delivery()
	if err != nil {
		return d, usageError{err}
	}
	for _, header := range s.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return d, usage("write a header as 'Name: value'")
		}
		d.Header.Set(name, strings.TrimSpace(value))
	}
	if s.body == "-" {
		d.Body, err = io.ReadAll(stdin)
	} else if s.body != "" {
		d.Body, err = os.ReadFile(s.body)
	}
	return d, err
}

// post signs d with the current time, sends it and prints the answer.
func (s *sendCommand) post(cmd *cobra.Command, target *url.URL, source config.Source, d hookonce.Delivery) error {
	provider, ok := source.Provider.(sender.Signer)
	if !ok || source.Path == "" {
		return fmt.Errorf("source %q has no secret to sign with", source.Name)
	}
	var secret string
	if len(source.Secrets) > 0 {
		secret = source.Secrets[0]
	}
	d.URL = new(*target) // Signing may add to it.
	if err := provider.Sign(d, secret, time.Now()); err != nil {
		return err
	}
	status, err := deliver(cmd.Context(), d)
	if err != nil {
		return err
	}

	events, _ := source.Events(d)
	if len(events) == 0 { // It is a handshake, or one that the server refuses too.
		events = []hookonce.Event{{}}
	}
	for _, e := range events {
		if err := s.print(cmd.OutOrStdout(), sendResult{Status: status, Key: e.Key, Type: e.Type}); err != nil {
			return err
		}
	}
	if status/100 != 2 {
		return fmt.Errorf("%s refused the delivery; its log gives the cause", target.Host)
	}
	return nil
}

func (s *sendCommand) print(w io.Writer, r sendResult) error {
	if s.json {
		return printJSON(w, r)
	}
	t := newTable(w)
	t.row(fmt.Sprint(r.Status, " ", http.StatusText(r.Status)), r.Key, r.Type)
	return t.Flush()
}

// deliver posts d and returns the status of the answer. A refused connection is retried
// for a few seconds, because a server that was started a moment ago may not be listening yet.
func deliver(ctx context.Context, d hookonce.Delivery) (status int, err error) {
	client := http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	deadline := time.Now().Add(3 * time.Second)
	for {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL.String(), bytes.NewReader(d.Body))
		if err != nil {
			return 0, err
		}
		req.Header = d.Header
		resp, err := client.Do(req)
		switch {
		case err == nil:
			return resp.StatusCode, resp.Body.Close()
		case !errors.Is(err, syscall.ECONNREFUSED):
			return 0, fmt.Errorf("posting to %s: %w", d.URL.Host, errors.Unwrap(err)) // Not the URL, which may hold a token.
		case time.Now().After(deadline):
			return 0, fmt.Errorf("nothing listens on %s; start hookonce serve, or name the server with --url", d.URL.Host)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// awaitFetch waits until the file has been fetched. If that takes a while, it says what may be missing.
func awaitFetch(cmd *cobra.Command, file *sample.File) error {
	hint := time.After(3 * time.Second)
	for {
		select {
		case <-file.Fetched:
			cmd.PrintErrln("The file was fetched.")
			return nil
		case <-hint:
			cmd.PrintErrln("Serving the file until it is fetched; Ctrl-C gives up. That takes a job id that is new,\n" +
				"and a server that saves files and may fetch from loopback: serve --save DIR --allow-private.\n" +
				"A small file needs no fetching: add --inline.")
		case <-cmd.Context().Done():
			return errors.New("the file was not fetched")
		}
	}
}
