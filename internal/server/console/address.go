package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// pageNames lists the addresses that a login, or a link back, may lead to.
var pageNames = []string{
	"flows", "events", "event", "body", "output", "file", "expected", "rejections", "change", "retry", "pause", "ask",
	"audit",
}

// Here returns the address of the page that r asks for. An action has all its
// arguments in its address, so that it can be offered again after a login.
func Here(r *http.Request) string {
	return Page(strings.TrimPrefix(r.URL.Path, "/") + "?" + r.URL.RawQuery)
}

// Page returns address if it is that of a page, and else the overview's, so that
// no link can send the operator to another site.
func Page(address string) string {
	name, rawQuery, _ := strings.Cut(address, "?")
	if !slices.Contains(pageNames, name) {
		name = "./"
	}
	query, _ := url.ParseQuery(rawQuery)
	return strings.TrimSuffix(name+"?"+query.Encode(), "?")
}

// Redirect sends the browser to a relative address. [http.Redirect] would make it absolute,
// and so lose the prefix of a proxy.
func Redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// link returns the address of a page, given the names and values of its query.
func link(page string, pairs ...string) string { return linkWith(page, nil, pairs...) }

// linkWith is like link, but starts from an existing query. A name whose value is empty is removed.
func linkWith(page string, query url.Values, pairs ...string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	for i := 0; i < len(pairs); i += 2 {
		changed.Set(pairs[i], pairs[i+1])
	}
	return strings.TrimSuffix(page+"?"+withoutBlanks(changed).Encode(), "?")
}

// withoutBlanks returns query without its empty values, and without the named parameters.
func withoutBlanks(query url.Values, except ...string) url.Values {
	kept := url.Values{}
	for name, values := range query {
		for _, value := range values {
			if strings.TrimSpace(value) != "" && !slices.Contains(except, name) {
				kept.Add(name, value)
			}
		}
	}
	return kept
}

// TakesForm reports whether a browser posts one of the console's forms to a path.
func TakesForm(path string) bool {
	return path == "/login" || path == "/logout" || slices.Contains(Patterns(), "POST "+path)
}
