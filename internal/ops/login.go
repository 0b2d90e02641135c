package ops

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/logins"
)

const (
	defaultLinkLifetime = 15 * time.Minute
	maxLinkLifetime     = 24 * time.Hour
)

// LoginLink implements [api.Operations].
func (o Ops) LoginLink(ctx context.Context, r api.LoginRequest) (api.LoginLink, error) {
	if r.Lifetime < 0 || r.Lifetime > maxLinkLifetime {
		return api.LoginLink{}, invalid("a login link can last for up to a day")
	}
	base, err := o.consoleURL(ctx)
	if err != nil {
		return api.LoginLink{}, err
	}
	key, err := o.Setting(ctx, login.KeySetting)
	if err != nil {
		return api.LoginLink{}, err
	}
	ticket := login.NewTicket(caller.Of(ctx), cmp.Or(r.Lifetime, defaultLinkLifetime))
	return api.LoginLink{URL: base + "login?ticket=" + login.Signer(key).Issue(ticket), ExpiresAt: ticket.Expires}, nil
}

// GeneratedToken implements [api.Operations].
func (o Ops) GeneratedToken(ctx context.Context) (api.GeneratedToken, error) {
	if _, err := o.consoleURL(ctx); err != nil {
		return api.GeneratedToken{}, err
	}
	token, err := o.Setting(ctx, login.TokenSetting)
	if err == nil && token == "" {
		err = notFound("the server's token is its HOOKONCE_ADMIN_TOKEN, which is not stored")
	}
	return api.GeneratedToken{Token: token}, err
}

// consoleURL returns the URL that a server has published. It is an error if none has.
func (o Ops) consoleURL(ctx context.Context) (string, error) {
	base, err := o.Setting(ctx, login.URLSetting)
	if err == nil && base == "" {
		err = errors.New("no server has offered a console on this store; start hookonce serve, with --admin not off")
	}
	return base, err
}

// SpendTicket notes for every node that a login link has been used, or a session
// ended. It reports false if that had happened before.
func (o Ops) SpendTicket(ctx context.Context, t login.Ticket) (first bool, err error) {
	return logins.SpendTicket(ctx, o.store, t.ID, t.Expires)
}

// IsSpent reports whether a ticket has been spent.
func (o Ops) IsSpent(ctx context.Context, t login.Ticket) (bool, error) {
	return read(ctx, o, func(v store.View) (bool, error) { return logins.IsSpent(v, t.ID) })
}
