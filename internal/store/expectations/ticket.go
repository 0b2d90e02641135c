package expectations

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// This file has the texts that name an expectation outside the store: its idempotency keys,
// webhook URLs and status URLs. Their forms must never change, since jobs and pages hold them.

// WebhookParameter is the parameter of a webhook URL that names an expectation.
const WebhookParameter = "hookonce_expectation"

// newUID returns a random id. It starts with the time, so that the ids in use lie close together in an index.
func newUID(now time.Time) string {
	return fmt.Sprintf("%011x%s", now.UnixMilli(), strings.ToLower(rand.Text()[:21]))
}

// Ticket returns the ticket of the expectation's present try.
func (x Expectation) Ticket() store.Ticket { return store.Ticket{UID: x.UID, Try: x.Try} }

// IdempotencyKey returns the key with which the job of a try is submitted.
func (x Expectation) IdempotencyKey(try int) string {
	if x.UID == "" {
		return ""
	}
	return fmt.Sprintf("%shk-%s-%d", x.KeyPrefix, x.UID, try)
}

var (
	ticketInKey   = regexp.MustCompile(`hk-([0-9a-z]{32})-([1-9][0-9]{0,8})$`)
	ticketInAlert = regexp.MustCompile(`^` + regexp.QuoteMeta(OverdueType) + `@([0-9a-z]{32})@([1-9][0-9]{0,8})$`)
)

// TicketOfKey returns the ticket that an idempotency key was made from, or the zero Ticket.
func TicketOfKey(key string) store.Ticket { return ticketIn(ticketInKey, key) }

// TicketOfAlert returns the ticket in the key of a job.overdue event, or the zero Ticket.
func TicketOfAlert(key string) store.Ticket { return ticketIn(ticketInAlert, key) }

func ticketIn(pattern *regexp.Regexp, text string) store.Ticket {
	found := pattern.FindStringSubmatch(text)
	if found == nil {
		return store.Ticket{}
	}
	try, _ := strconv.Atoi(found[2]) // The pattern allows only a small number.
	return store.Ticket{UID: found[1], Try: try}
}

// A Signer signs and checks the tokens in webhook URLs and status URLs. It needs no store for that.
type Signer struct{ key string }

// signerSetting names the signing key, which all nodes and commands share.
const signerSetting = "expectation_key"

type signerCache struct{ atomic.Pointer[Signer] }

// LoadSigner returns the store's signer. Only the first call reads the store, and makes the key if there is none.
func LoadSigner(ctx context.Context, s *store.Store) (Signer, error) {
	cache := store.Local[signerCache](s)
	if known := cache.Load(); known != nil {
		return *known, nil
	}
	key, err := store.Read(ctx, s, func(v store.View) (string, error) { return v.Setting(signerSetting) })
	if err == nil && key == "" {
		key, err = s.InitSetting(ctx, signerSetting, rand.Text()+rand.Text())
	}
	if err != nil {
		return Signer{}, fmt.Errorf("reading the key that signs the URLs of expectations: %w", err)
	}
	cache.Store(&Signer{key: key})
	return Signer{key: key}, nil
}

// WebhookToken returns the value of [WebhookParameter] for a ticket.
func (s Signer) WebhookToken(t store.Ticket) string { return s.sign("webhook", t.UID, int64(t.Try)) }

// TicketOf returns the ticket in a webhook token, or the zero Ticket if the token is wrong.
func (s Signer) TicketOf(token string) store.Ticket {
	uid, try := s.check("webhook", token)
	return store.Ticket{UID: uid, Try: int(try)}
}

// StatusToken returns the last part of a status URL.
func (s Signer) StatusToken(uid string, expires time.Time) string {
	return s.sign("status", uid, expires.Unix())
}

// StatusOf returns the random id in a status token and when that expires. The id is "" if the token is wrong.
func (s Signer) StatusOf(token string) (uid string, expires time.Time) {
	uid, seconds := s.check("status", token)
	return uid, time.Unix(seconds, 0)
}

// sign returns "UID.NUMBER.SIGNATURE". The purpose keeps one kind of token from passing for the other.
func (s Signer) sign(purpose, uid string, number int64) string {
	text := uid + "." + strconv.FormatInt(number, 10)
	mac := hmac.New(sha256.New, []byte(s.key))
	mac.Write([]byte(purpose + "\x00" + text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// check undoes sign, and returns zeros for a token that sign did not make.
func (s Signer) check(purpose, token string) (uid string, number int64) {
	uid, rest, _ := strings.Cut(token, ".")
	digits, _, _ := strings.Cut(rest, ".")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !hmac.Equal([]byte(token), []byte(s.sign(purpose, uid, number))) {
		return "", 0
	}
	return uid, number
}
