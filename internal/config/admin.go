package config

import (
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/login"
)

// DefaultAdmin is where the admin listener is unless something says otherwise.
const DefaultAdmin = "127.0.0.1:8081"

const tokenVariable = "HOOKONCE_ADMIN_TOKEN"

// minToken is the length under which a token could be guessed.
const minToken = 16

// Admin describes where the console and the API are, and who may use them.
type Admin struct {
	Off    bool
	Listen string // Empty for the default.
	Path   string // If it is set, they are under it on the public listener, and have none of their own.
	URL    string // Where a proxy offers them, if one does. It ends in a slash.
	Token  string // Empty if one is to be generated.

	AppTokens []string
	Operators []login.Operator
}

func (c *Config) readAdmin(top *section, f Flags) {
	c.Admin = parse(top.get("admin").or("--admin", f.Admin), adminPlace)
	const advice = "write the console's URL, such as https://example.com/hookonce/"
	if url := readURL(top.get("admin_url").or("--admin-url", f.AdminURL), advice); url != "" {
		c.Admin.URL = url + "/"
	}
	token := value{r: top.r, node: &node{}, name: "the token"}.or(tokenVariable, os.Getenv(tokenVariable))
	c.Admin.Token = strings.TrimSpace(token.secret())
	if token.isSet() && len(c.Admin.Token) < minToken && !isReference(c.Admin.Token) {
		token.fail("the token is short enough to be guessed; use %d characters or more", minToken)
	}
	c.Admin.readAppTokens(top.get("app_tokens"))
	c.Admin.readOperators(top.get("operators"))
}

var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)+$`)

// adminPlace reads an address, a path or "off".
func adminPlace(text string) (a Admin, err error) {
	switch {
	case slices.Contains([]string{"off", "false", "no"}, strings.ToLower(text)):
		a.Off = true
	case strings.HasPrefix(text, "/"):
		a.Path = strings.TrimRight(text, "/")
		if !plainPath.MatchString(a.Path) || a.Path == "/healthz" {
			return Admin{}, errors.New("write a path of its own, such as /hookonce")
		}
	case strings.Contains(text, ":"):
		a.Listen, err = address(text)
	default:
		a.Listen, err = address("127.0.0.1:" + text) // A port alone does not open it to the network.
	}
	if err != nil {
		err = fmt.Errorf("%w, a path such as /hookonce, or off", err)
	}
	return a, err
}

func (a *Admin) readAppTokens(list value) {
	for i, v := range list.each() {
		a.AppTokens = append(a.AppTokens, a.readToken(v, fmt.Sprintf("entry %d of app_tokens", i+1)))
	}
	if a.Off && a.AppTokens != nil {
		list.warn("app_tokens open nothing, since admin is off")
	}
}

// Reachable returns the address at which a listener on addr is found from this machine.
func Reachable(addr string) string {
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}
