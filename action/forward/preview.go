package forward

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/secret"
)

// Preview implements [render.Previewer].
func (x *action) Preview(a *hookonce.Attempt) (render.Preview, error) {
	r, err := x.prepare(context.Background(), a)
	if err != nil {
		return render.Preview{}, x.secrets.certain.HideInError(err)
	}
	preview := render.Preview{
		Summary: x.method + " " + x.showURL(r.url),
		Body:    x.secrets.certain.Hide(string(r.body)),
	}
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		preview.Details = append(preview.Details, render.Detail{Name: name, Value: x.showHeader(name, r.header.Get(name))})
	}
	return preview, nil
}

// showURL leaves the plain words of a path readable, but no fixed value in the query.
func (x *action) showURL(u *url.URL) string {
	path, query, hasQuery := strings.Cut(x.secrets.certain.Hide(u.RequestURI()), "?")
	shown := u.Scheme + "://" + u.Host + "/" + strings.TrimPrefix(path, "/")
	if !hasQuery {
		return shown
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		if name, value, hasValue := strings.Cut(parameter, "="); hasValue {
			parameters[i] = name + "=" + x.secrets.all.Hide(value)
		}
	}
	return shown + "?" + strings.Join(parameters, "&")
}

func (x *action) showHeader(name, value string) string {
	switch {
	case name == "Webhook-Signature": // It would let the reader send this request.
		return secret.Hidden
	case x.headers.has(name) && !slices.Contains(publicHeaders, name):
		return x.secrets.all.Hide(value)
	default:
		return value
	}
}
