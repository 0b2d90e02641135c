package forward

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
)

// maxExcerpt is how much of a failed reply its error quotes.
const maxExcerpt = 512

// read returns a reply's body up to one byte past the largest output, which tells
// one that fits from one that is too large. It returns nothing of a reply that
// breaks off, since that might end in half a secret, which could not be hidden.
func read(reply *http.Response) []byte {
	body, err := io.ReadAll(io.LimitReader(reply.Body, setting.MaxOutput+1))
	if err != nil {
		return nil
	}
	return body
}

// output returns the reply if it is JSON that fits, and otherwise nil. It cannot
// fail: the backend has done the work, and must not be asked again for its reply.
func output(reply *http.Response) any {
	body := read(reply)
	if len(body) > setting.MaxOutput {
		return nil
	}
	if text := event.ParseJSON(body); text != nil {
		return json.RawMessage(text)
	}
	return nil
}

// failure returns the error for a reply that is not a 2xx.
func (x *action) failure(reply *http.Response) error {
	body := read(reply) // Reading it frees the connection, even if it is not quoted.
	status := strings.TrimSpace(fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode)))
	err := fmt.Errorf("%s answered %s", x.target.base.Host, status)
	if reply.StatusCode/100 == 3 {
		err = fmt.Errorf("%w, and redirects are not followed; set url to the final address", err)
	} else if said := x.excerpt(body); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	switch {
	case slices.Contains(x.permanent, reply.StatusCode):
		return hookonce.Permanent(err)
	case httpclient.IsUnavailable(reply.StatusCode):
		err = hookonce.Outage(err)
	}
	return hookonce.RetryAfter(err, httpclient.RetryAfter(reply.Header))
}

// parsePermanent returns all the statuses that end a run: 410 and those that are listed.
func parsePermanent(listed []int) ([]int, error) {
	for _, status := range listed {
		if status < 300 || status > 599 {
			return nil, setting.Errorf("permanent", "%d is not the status of a failure; list some from 300 to 599", status)
		}
	}
	return append([]int{http.StatusGone}, listed...), nil
}

// excerpt returns the start of a reply as one harmless line.
func (x *action) excerpt(body []byte) string {
	// Hide secrets before cutting, which could leave half of one.
	text := strings.TrimSpace(x.secrets.all.Hide(string(body)))
	if len(text) > maxExcerpt {
		text = text[:maxExcerpt] + " …"
	}
	return safetext.Line(strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " "))
}
