package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/setting"
)

// A security says how a connection comes to be encrypted.
type security int

const (
	startTLS          security = iota // A server that does not offer it is sent nothing.
	startTLSIfOffered                 // For loopback, where nobody can listen in.
	implicitTLS
	noTLS
)

// A server is where messages are handed in.
type server struct {
	host, address  string
	user, password string
	secrets        *secret.Set
	security       security
	tls            *tls.Config
	hello          string
	dial           func(ctx context.Context, network, address string) (net.Conn, error)
}

const exampleURL = "such as smtp://user:password@mail.example.com:587"

func parseServer(text string, config *tls.Config) (*server, error) {
	u, err := parseURL(strings.TrimSpace(text))
	if err != nil {
		return nil, setting.Errorf("smtp", "%w", err)
	}
	password, _ := u.User.Password()
	s := &server{
		host:     u.Hostname(),
		user:     u.User.Username(),
		password: password,
		secrets:  secret.Of(secret.InLogin(u)...),
		tls:      cmp.Or(config.Clone(), &tls.Config{}),
		dial:     (&net.Dialer{Timeout: connectWithin}).DialContext,
	}
	if (s.user == "") != (s.password == "") {
		return nil, setting.Errorf("smtp", "a login needs both a user and a password, %s", exampleURL)
	}
	s.tls.ServerName = cmp.Or(s.tls.ServerName, s.host)

	port := cmp.Or(u.Port(), "587")
	switch {
	case u.Scheme == "smtps":
		s.security = implicitTLS
		port = cmp.Or(u.Port(), "465")
	case port == "465": // Each end would wait for the other to speak.
		return nil, setting.Errorf("smtp", "port 465 is TLS from the start; write smtps://")
	case u.RawQuery == "tls=off":
		s.security = noTLS
	case isLoopback(s.host):
		s.security = startTLSIfOffered
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, setting.Errorf("smtp", "its port is over 65535")
	}
	s.address = net.JoinHostPort(s.host, port)
	return s, nil
}

// parseURL keeps the password out of its errors. So it quotes neither the URL nor
// an error of package url.
func parseURL(text string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(text), "://")
	u, err := url.Parse(text)
	brokenLogin := strings.Contains(text, "@") && (err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@"))
	switch {
	case text == "":
		return nil, fmt.Errorf("it is missing; give the server's URL, %s", exampleURL)
	case render.IsTemplate(text):
		return nil, errors.New("it cannot be a template; in a password, percent-encode { as %7B")
	case scheme != "smtp" && scheme != "smtps":
		return nil, fmt.Errorf("it must start with smtp:// (STARTTLS) or smtps:// (TLS), %s", exampleURL)
	case brokenLogin:
		return nil, fmt.Errorf("it is not a URL %s; percent-encode all but letters and digits in the user and password: "+
			"/ as %%2F, ? as %%3F, # as %%23, %% as %%25, a space as %%20", exampleURL)
	case err != nil, u.Hostname() == "", len(u.Path) > 1, u.Fragment != "":
		return nil, fmt.Errorf("it is not a URL %s", exampleURL)
	case u.RawQuery != "" && (u.RawQuery != "tls=off" || scheme != "smtp"):
		return nil, errors.New("the only option is ?tls=off, after smtp://, for a relay without TLS")
	}
	return u, nil
}

// helloName matches a host name, or an IP address in brackets.
var helloName = regexp.MustCompile(`^([A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*|\[(IPv6:)?[0-9A-Fa-f.:]+\])$`)

func checkHello(name string) error {
	switch {
	case render.IsTemplate(name):
		return setting.Errorf("hello", "it cannot be a template")
	case name != "" && !helloName.MatchString(name):
		return setting.Errorf("hello", "it must be a host name, such as hooks.example.com")
	}
	return nil
}

// defaultHello prefers the host's name, but only a full one: many servers refuse
// a name with no dot, such as a container has.
func defaultHello(hostname, senderDomain string) string {
	isFull := strings.Contains(hostname, ".") && !strings.HasPrefix(hostname, "localhost.")
	if isFull && helloName.MatchString(hostname) {
		return hostname
	}
	return senderDomain
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
