package secret

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

// This file finds the secrets in settings that hold other things too.

var (
	tokenCharacters = regexp.MustCompile(`[\w+/=-]+`)
	longWord        = regexp.MustCompile(`[A-Za-z0-9]{8,}`)
	secretName      = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|api_?key|_(key|pass|pwd)$`)
)

// IsName reports whether a variable or field of that name usually holds a secret.
func IsName(name string) bool {
	return secretName.MatchString(name) && !strings.HasSuffix(name, "_FILE")
}

// InValue returns what to hide of a value that may be a secret. That is the value
// itself, unless it is a URL: errors have to name its host.
func InValue(value string) []string {
	value = strings.TrimSpace(value)
	if !isURL(value) {
		return []string{value}
	}
	u, _ := url.Parse(value)
	return append(InLogin(u), Tokens(u.RequestURI())...)
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Scheme != "" && u.Host != ""
}

// InLogin returns the password of a URL, also as HTTP and SMTP send it. A user
// with no password is a token.
func InLogin(u *url.URL) []string {
	if u.User == nil {
		return nil
	}
	user := u.User.Username()
	password, _ := u.User.Password()
	encode := func(text string) string { return base64.RawStdEncoding.EncodeToString([]byte(text)) }
	basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	secrets := append(Tokens(user), basic, encode("\x00"+user+"\x00"+password))
	switch {
	case password == "":
		return append(secrets, user)
	case password == user && !looksGenerated(password):
		return secrets // To hide the word in postgres:postgres everywhere would only give it away.
	default:
		return append(secrets, password, encode(password))
	}
}

// InEnvironment returns the secrets among variables that are given as NAME=value:
// the values of those that are named like one, and the passwords in URLs.
func InEnvironment(variables []string) (secrets []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if IsName(name) && len(value) >= minLength {
			secrets = append(secrets, InValue(value)...)
		} else if u, err := url.Parse(value); err == nil {
			secrets = append(secrets, InLogin(u)...)
		}
	}
	return secrets
}

// Tokens returns the words of a text that a machine seems to have made up.
func Tokens(text string) (tokens []string) {
	for _, word := range longWord.FindAllString(text, -1) {
		if len(word) >= 16 || looksGenerated(word) {
			tokens = append(tokens, word)
		}
	}
	return tokens
}

// looksGenerated reports whether a word has a digit, or a capital after its start.
func looksGenerated(word string) bool {
	return strings.ContainsAny(word, "0123456789") || word[1:] != strings.ToLower(word[1:])
}
