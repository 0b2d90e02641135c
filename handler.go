package hookonce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
)

// A handler is the endpoint of one source.
type handler struct {
	inbox      *Inbox
	sourceName string
	logs       *deliveryLogs // Its source's, which it needs even if that is removed.
}

// deliveryLogs throttles each kind of line on its own, so that a stranger's flood
// of rejections or large bodies cannot hide the other kinds.
type deliveryLogs struct {
	rejections, crowding, conflicts, keyless, forms, tickets, failures safetext.ThrottledLog
}

// A refusal is the answer to a delivery that was not stored, and its cause.
type refusal struct {
	status int
	cause  error
}

var outcomes = map[store.Outcome]Outcome{store.Accepted: Accepted, store.Duplicate: Duplicate, store.Conflict: Conflict}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	// This comes first because net/http drains even the body of a refused request.
	// Not every ResponseWriter has a connection to set a deadline on.
	_ = http.NewResponseController(w).SetReadDeadline(start.Add(readWithin))
	report := DeliveryReport{Source: h.sourceName, RemoteAddr: r.RemoteAddr}
	if refused := h.receive(w, r, start, &report); refused != nil {
		report.Status = refused.status
		report.Cause = refused.cause
		report.Outcome = h.refuse(w, r, refused)
	}
	if h.inbox.onDelivery != nil {
		report.Duration = time.Since(start)
		h.inbox.onDelivery(report)
	}
}

// receive takes a delivery from the wire to the disk, and acknowledges it.
func (h *handler) receive(w http.ResponseWriter, r *http.Request, start time.Time, report *DeliveryReport) *refusal {
	snap := h.inbox.current.Load()
	s, err := snap.webhookSource(h.sourceName)
	if err != nil {
		return refuseAndClose(w, http.StatusServiceUnavailable, err)
	}
	if isChallenge(r) {
		return s.answerChallenge(w, r, report)
	}
	if s.isURLCheck(r) {
		answerHandshake(w, nil, report)
		return nil
	}
	if r.Method != http.MethodPost {
		cause := fmt.Errorf("%w: its method is %.16s, not POST", ErrUnsigned, r.Method)
		return refuseAndClose(w, http.StatusUnauthorized, cause)
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		cause := fmt.Errorf("its Content-Encoding is %.32q; send the body as it was signed", encoding)
		return refuseAndClose(w, http.StatusUnsupportedMediaType, cause)
	}
	body, memory, refused := h.inbox.memory.readBody(w, r, s.maxBody)
	defer memory.release()
	if refused != nil {
		return refused
	}

	d := Delivery{URL: r.URL, Header: r.Header, Body: body}
	secret, err := s.verify(d)
	report.Secret = secret
	switch {
	case err == nil:
	case s.isProbe(d):
		answerHandshake(w, nil, report)
		return nil
	case errors.Is(err, ErrCannotVerify):
		return &refusal{status: http.StatusServiceUnavailable, cause: err}
	default:
		return &refusal{status: http.StatusUnauthorized, cause: err}
	}
	events, reply, refused := s.reader.read(d)
	if refused != nil {
		return refused
	}
	if len(events) == 0 {
		answerHandshake(w, reply, report)
		return nil
	}

	// The request's context is not used: a sender that hangs up has still delivered.
	// If the body took most of the time allowed, the commit still gets a seventh of it.
	left := max(s.commitWithin-time.Since(start), s.commitWithin/7)
	ctx, cancel := context.WithTimeoutCause(context.Background(), left, intake.ErrSlowCommit)
	defer cancel()
	offers := make([]intake.NewEvent, len(events))
	ticket, hasTicket := h.ticketOf(r)
	for i, e := range events {
		e.Ticket = ticket
		e.Siblings = s.expectable.Statuses.SiblingsOf(e.Key)
		offers[i] = h.inbox.offerDelivery(e, r.Header, snap)
	}
	stored, err := h.inbox.storeEvents(ctx, offers)
	if err != nil {
		return &refusal{status: http.StatusServiceUnavailable, cause: err}
	}
	s.acknowledge(w)
	report.Status = s.status
	h.warnOfBrokenForm(d, offers[0].Key)
	if hasTicket && (ticket == store.Ticket{} || offers[0].Expectation == "") {
		h.warnOfUnusedTicket(ticket, offers[0].Key)
	}
	for i, outcome := range stored {
		h.noteStored(ctx, &offers[i], outcome, report)
	}
	return nil
}

// ticketOf reports whether a delivery's URL names an expectation. The ticket is zero unless it does so rightly.
func (h *handler) ticketOf(r *http.Request) (ticket store.Ticket, isNamed bool) {
	tokens, _ := cutParameter(r.URL.RawQuery, expectations.WebhookParameter)
	if len(tokens) == 1 {
		ticket = h.inbox.signer.TicketOf(tokens[0])
	}
	return ticket, len(tokens) > 0
}

func (h *handler) warnOfUnusedTicket(ticket store.Ticket, key string) {
	cause := "its expectation has been withdrawn, or is another source's"
	if ticket == (store.Ticket{}) {
		cause = expectations.WebhookParameter + " is wrong; submit the job with the webhook_url unchanged"
	}
	h.logs.tickets.Print(h.inbox.log, slog.LevelWarn, "a delivery is accepted, but its URL names no expectation",
		"source", h.sourceName, "key", key, "cause", cause)
}

func (s *source) acknowledge(w http.ResponseWriter) {
	if s.answer == "" {
		w.WriteHeader(s.status)
		return
	}
	w.Header().Set("Content-Type", s.answerType)
	w.WriteHeader(s.status)
	_, _ = io.WriteString(w, s.answer)
}

// warnOfBrokenForm logs why a stored form has no fields.
func (h *handler) warnOfBrokenForm(d Delivery, key string) {
	contentType := d.Header.Get("Content-Type")
	if !event.IsForm(contentType) {
		return
	}
	if _, err := event.ReadBody(contentType, d.Body); err != nil {
		h.logs.forms.Print(h.inbox.log, slog.LevelWarn, "a form cannot be read; it is stored, but has no fields",
			"source", h.sourceName, "key", key, "cause", err.Error())
	}
}

// noteStored logs what became of one event of a delivery, and adds that to the report.
// A delivery of several events counts as accepted if any was, and else as a conflict if any was.
func (h *handler) noteStored(ctx context.Context, e *intake.NewEvent, outcome store.Outcome, report *DeliveryReport) {
	if report.Outcome == "" || report.Outcome == Duplicate || outcome == store.Accepted {
		report.Outcome = outcomes[outcome]
	}
	hasNoKey := event.IsBodyKey(e.Key)
	if outcome == store.Accepted && hasNoKey && len(e.Starts) == 0 {
		report.Keyless = true
	}

	log := h.inbox.log
	switch {
	case outcome == store.Conflict:
		h.logs.conflicts.Print(log, slog.LevelWarn,
			"a known key came again with another type; it is kept as a conflict, and starts nothing",
			logFields(e)...)
	case hasNoKey:
		h.logs.keyless.Print(log, slog.LevelWarn,
			"a delivery has no key; it is stored under its body's hash, and starts only flows that name its type exactly",
			logFields(e)...)
	case log.Enabled(ctx, slog.LevelDebug):
		log.Debug(string(outcome), logFields(e)...)
	}
}

func logFields(e *intake.NewEvent) []any {
	fields := []any{"source", e.Source, "key", e.Key, "type", e.Type}
	if e.Expectation != "" {
		fields = append(fields, "expectation", e.Expectation)
	}
	return fields
}

// refuse logs and answers a delivery that was not stored.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) Outcome {
	defer w.WriteHeader(refused.status)
	if refused.status != http.StatusServiceUnavailable {
		h.logs.rejections.Print(h.inbox.log, slog.LevelWarn, "rejected a delivery",
			"source", h.sourceName, "status", refused.status, "cause", refused.cause.Error(), "from", r.RemoteAddr)
		return Rejected
	}
	w.Header().Set("Retry-After", "5")
	throttled := &h.logs.failures
	if errors.Is(refused.cause, errCrowded) || errors.Is(refused.cause, ErrCannotVerify) { // A stranger can cause these.
		throttled = &h.logs.crowding
	}
	throttled.Print(h.inbox.log, slog.LevelError, "could not store a delivery, and asked for it again",
		"source", h.sourceName, "status", refused.status, "cause", refused.cause.Error())
	return Unavailable
}
