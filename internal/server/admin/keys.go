package admin

import (
	"context"
	"crypto/rand"

	"github.com/hookonce/hookonce/internal/login"
)

// keys holds the admin token and what is derived from it. A new token therefore ends
// every session and login link.
type keys struct {
	token string
	// cookieName differs between stores, because browsers share cookies among the ports of a host.
	cookieName string
	link       login.Signer
	session    login.Signer
}

// publishKeys derives the keys, and saves in the store what a login link is made of.
func publishKeys(ctx context.Context, c Config) (keys, error) {
	token, err := chooseToken(ctx, c)
	if err != nil {
		return keys{}, err
	}
	root := login.Signer(token)
	k := keys{
		token:      token,
		cookieName: "hookonce-" + root.Sign("cookie")[:6],
		link:       login.Signer(root.Sign("link")),
		session:    login.Signer(root.Sign("session")),
	}
	if err := c.Ops.SetSetting(ctx, login.KeySetting, string(k.link)); err != nil {
		return keys{}, err
	}
	return k, c.Ops.SetSetting(ctx, login.URLSetting, c.URL)
}

// chooseToken returns the configured token, and forgets any that was generated earlier.
// If none is configured, it returns the store's generated token, which it makes on first use.
func chooseToken(ctx context.Context, c Config) (string, error) {
	if c.Token != "" {
		return c.Token, c.Ops.SetSetting(ctx, login.TokenSetting, "")
	}
	return c.Ops.InitSetting(ctx, login.TokenSetting, rand.Text())
}
