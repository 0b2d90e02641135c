package rest

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/hookonce/hookonce/internal/setting"
)

// checkKey returns a [setting.Error] unless key can be sent as a bearer token. It never quotes the key.
func checkKey(key string) error {
	switch {
	case key == "":
		return setting.Errorf("api_key", "there is no API key")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return setting.Errorf("api_key",
			`has a space or a character that no key has; give the key alone, with no "Bearer" before it`)
	case strings.ContainsAny(key[:1], "$%{<"):
		return setting.Errorf("api_key", "looks like a placeholder and not a key; a variable is written ${NAME}")
	case strings.ContainsAny(key[:1], `"'`):
		return setting.Errorf("api_key", "starts with a quotation mark, which would be sent as part of the key")
	}
	return nil
}

// checkBaseURL returns a [setting.Error] unless a key can safely be sent to baseURL.
// It never quotes baseURL, which may hold a key by mistake.
func checkBaseURL(baseURL, example string) error {
	u, err := url.Parse(baseURL)
	switch {
	case strings.ContainsAny(baseURL, "${}"):
		return setting.Errorf("base_url", "holds a placeholder that is not filled in; a variable is written ${NAME}")
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return setting.Errorf("base_url", "write a URL such as %s", example)
	case u.User != nil || strings.ContainsAny(baseURL, "?#"):
		return setting.Errorf("base_url", "must have no user name, query or fragment")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return setting.Errorf("base_url", "must start with https://, or the API key would cross the network in the clear")
	}
	return nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
