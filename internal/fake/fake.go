// Package fake stands in for the services around Hookonce: Sume and a mail server.
// The command hookonce fake, the demo and the example studio all use it.
package fake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/fake/mailbox"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

// Config describes a fake. Any field may be zero.
type Config struct {
	// Listen is the address of Sume's API and of GET /mail, and SMTP that of the mail server.
	// The defaults are free ports on loopback.
	Listen, SMTP string
	// Secret signs webhooks, and APIKey opens Sume's API. The defaults are random.
	Secret, APIKey string
	// JobTime is how long a job takes, and SlowTime how long a slow one does. The defaults are 100 ms and 5 s.
	JobTime, SlowTime time.Duration
	// PrintMail, if set, is where each email is printed.
	PrintMail io.Writer
}

// A Fake is a running Sume and mail server.
type Fake struct {
	Sume *sumetest.Server
	Mail *mailbox.Mailbox
}

// Start starts both servers. The caller must close the fake.
func Start(c Config) (*Fake, error) {
	mail, err := mailbox.Start(cmp.Or(c.SMTP, "127.0.0.1:0"), func(m mailbox.Message) {
		printMail(cmp.Or(c.PrintMail, io.Discard), m)
	})
	if err != nil {
		return nil, fmt.Errorf("starting the mail server: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /mail", mailReader{mail})
	sume, err := sumetest.NewServer(sumetest.Config{
		Addr:       c.Listen,
		Other:      routes,
		Secret:     c.Secret,
		APIKey:     c.APIKey,
		FirstRetry: 250 * time.Millisecond,
	})
	if err != nil {
		mail.Close()
		return nil, fmt.Errorf("starting the fake Sume: %w", err)
	}
	p := &planner{jobTime: c.JobTime, slowTime: cmp.Or(c.SlowTime, 5*time.Second), flaked: map[string]bool{}}
	sume.SetPlanner(p.plan)
	return &Fake{Sume: sume, Mail: mail}, nil
}

// Close stops both servers.
func (f *Fake) Close() error {
	f.Mail.Close()
	return f.Sume.Close()
}

// Variables returns the environment with which Hookonce and an application find the fake.
func (f *Fake) Variables() map[string]string {
	return map[string]string{
		"SMTP_URL":          f.Mail.URL,
		"SUME_API_BASE_URL": f.Sume.URL,
		APIKeyVariable:      f.Sume.APIKey,
		SecretVariable:      f.Sume.Secret,
	}
}

// The variables that hold Sume's credentials.
const (
	APIKeyVariable = "SUME_API_KEY"
	SecretVariable = "SUME_COM_WEBHOOK_SIGNING_SECRET"
)

func printMail(w io.Writer, m mailbox.Message) {
	lines := []string{fmt.Sprintf("Email to %s: %s", strings.Join(m.To, ", "), m.Subject)}
	lines = append(lines, strings.Split(strings.TrimSpace(m.Text), "\n")...)
	for i, line := range lines {
		lines[i] = safetext.Line(line)
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(lines, "\n  "))
}

// A mailReader answers GET /mail?to=ADDRESS&wait=10s&count=1 with a JSON list of messages.
type mailReader struct{ mail *mailbox.Mailbox }

func (h mailReader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	wait, badWait := units.Duration(cmp.Or(query.Get("wait"), "0s"))
	count, badCount := strconv.Atoi(cmp.Or(query.Get("count"), "1"))
	if errors.Join(badWait, badCount) != nil {
		http.Error(w, "wait must be a duration such as 10s, and count a number", http.StatusBadRequest)
		return
	}
	// An address has no spaces, so one can only be a + that was not encoded.
	to := strings.ReplaceAll(query.Get("to"), " ", "+")
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(h.mail.Await(ctx, to, count))
}
