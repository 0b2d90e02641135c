package hookonce

import (
	"errors"
	"net/http"

	"github.com/hookonce/hookonce/internal/event"
)

// answerHandshake answers a request of which nothing is stored.
func answerHandshake(w http.ResponseWriter, reply []byte, report *DeliveryReport) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(reply)
	report.Outcome = Handshake
	report.Status = http.StatusOK
}

// isProbe reports whether d is a request that the sender does not sign, and only wants answered.
func (s *source) isProbe(d Delivery) bool {
	prober, ok := s.provider.(ProbeDetector)
	return ok && prober.IsProbe(d)
}

// isChallenge reports whether r is the GET with which Meta checks an endpoint.
func isChallenge(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Query().Has("hub.verify_token")
}

// answerChallenge sends the challenge back to one who knows the source's token.
func (s *source) answerChallenge(w http.ResponseWriter, r *http.Request, report *DeliveryReport) *refusal {
	query := r.URL.Query()
	var cause error
	switch {
	case s.challengeToken == "":
		cause = errors.New("it is a handshake, and its source has no challenge_token")
	case !event.IsSecret(query.Get("hub.verify_token"), s.challengeToken):
		cause = errors.New("its hub.verify_token is not the source's challenge_token")
	case query.Get("hub.challenge") == "":
		cause = errors.New("it is a handshake with no hub.challenge")
	}
	if cause != nil {
		return refuseAndClose(w, http.StatusUnauthorized, cause)
	}
	answerHandshake(w, []byte(query.Get("hub.challenge")), report)
	return nil
}

// isURLCheck reports whether r is a GET or HEAD with the right token, with which a sender such
// as Mailchimp checks a URL. A signed GET, as Twilio can send, is an event and must not get 200.
func (s *source) isURLCheck(r *http.Request) bool {
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	if !isRead || r.ContentLength != 0 || s.reader.secretParameter == "" {
		return false
	}
	_, err := s.verify(Delivery{URL: r.URL, Header: r.Header})
	return err == nil
}
