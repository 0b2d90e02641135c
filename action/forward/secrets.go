package forward

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/secret"
)

// publicHeaders have values that are no secret, and that replies often mention.
var publicHeaders = []string{"Content-Type", "Accept"}

// secrets lists the secrets in a Config.
type secrets struct {
	// all holds whatever may be a secret. It is for what a server says, since error
	// pages often repeat the request, as in "Cannot POST /services/…".
	all *secret.Set
	// certain holds credentials and what looks like a token, and no ordinary words.
	// It is for previews and templates' errors, which must stay readable.
	certain *secret.Set
}

func secretsOf(c Config) secrets {
	origin, pathAndQuery := cutOrigin(strings.TrimSpace(c.URL))
	certain := append(tokensIn(pathAndQuery), strings.TrimPrefix(strings.TrimSpace(c.Secret), "whsec_"))
	if u, err := url.Parse(origin); err == nil {
		certain = append(certain, secret.InLogin(u)...)
	}
	for _, value := range c.Hide {
		// A URL's host is named in every error, so only the rest of it is hidden.
		if origin, rest := cutOrigin(value); strings.Contains(origin, "://") {
			value = rest
		}
		certain = append(certain, value)
	}

	var possible []string
	pieces, _ := render.Constants(pathAndQuery)
	for _, piece := range pieces {
		possible = append(possible, partsOfURL(piece)...)
	}
	for name, value := range c.Headers {
		if slices.Contains(publicHeaders, http.CanonicalHeaderKey(name)) {
			continue
		}
		certain = append(certain, tokensIn(value)...)
		pieces, _ := render.Constants(value)
		for _, piece := range pieces {
			_, credential, _ := strings.Cut(strings.TrimSpace(piece), " ") // After "Bearer" or the like.
			possible = append(possible, piece, credential)
		}
	}
	return secrets{all: secret.Of(append(possible, certain...)...), certain: secret.Of(certain...)}
}

// partsOfURL returns what a server might repeat of a path and query, or of a piece of them.
func partsOfURL(piece string) []string {
	piece, _, _ = strings.Cut(piece, "#")
	path, query, hasQuery := strings.Cut(piece, "?")
	if !hasQuery {
		query = piece // It may follow a template in the query.
	}
	decoded, _ := url.PathUnescape(path)
	parts := []string{path, decoded, (&url.URL{Path: decoded}).EscapedPath(), query}
	for segment := range strings.SplitSeq(decoded, "/") {
		if len(segment) >= 8 { // Such as the name of a private topic.
			parts = append(parts, segment)
		}
	}
	parameters, _ := url.ParseQuery(query)
	for _, values := range parameters {
		parts = append(parts, values...)
	}
	return parts
}

// tokensIn returns the tokens among a template's constants.
func tokensIn(template string) []string {
	pieces, quoted := render.Constants(template)
	return secret.Tokens(strings.Join(append(pieces, quoted...), " "))
}
