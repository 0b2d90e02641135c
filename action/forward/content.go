package forward

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
)

const typeJSON = "application/json"

// A content is the body of a request.
type content struct {
	body      []byte
	mediaType string // Sent as Content-Type unless the configuration has its own.
}

// A contentFunc makes the content of an attempt. ConfiguredType is the Content-Type
// among the configured headers, if there is one.
type contentFunc func(ctx context.Context, a *hookonce.Attempt, configuredType string) (content, error)

func parseContent(c Config, method string) (contentFunc, error) {
	switch {
	case method == http.MethodGet && (c.Body != "" || c.Envelope):
		return nil, setting.Errorf("method", "a GET has no body; leave out body and input, or use POST")
	case method == http.MethodGet:
		return nothing, nil
	case c.Body != "" && c.Envelope:
		return nil, setting.Errorf("body", `it is sent in place of the input; leave out "input: envelope", `+
			"as the template sees the envelope anyway")
	case c.Body != "":
		return templated(c.Body)
	case c.Envelope:
		return envelope, nil
	default:
		return raw, nil
	}
}

func nothing(context.Context, *hookonce.Attempt, string) (content, error) { return content{}, nil }

// raw keeps the delivery's content type. An event that has none, as when it was
// imported, gets one by its body.
func raw(_ context.Context, a *hookonce.Attempt, _ string) (content, error) {
	switch e := a.Event; {
	case e.ContentType != "" && safetext.IsLine(e.ContentType):
		return content{body: e.Body, mediaType: e.ContentType}, nil
	case event.ParseJSON(e.Body) != nil:
		return content{body: e.Body, mediaType: typeJSON}, nil
	default:
		return content{body: e.Body, mediaType: "application/octet-stream"}, nil
	}
}

func envelope(_ context.Context, a *hookonce.Attempt, _ string) (content, error) {
	body, err := a.Envelope()
	return content{body: body, mediaType: typeJSON}, err
}

var (
	opensObject        = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
	opensObjectOrArray = regexp.MustCompile(`^\s*[{\[]`)

	errNotJSON = errors.New("the body template did not give valid JSON; " +
		`quote each value with json, as in {"key": {{ json .Key }}}`)
)

// templated sends an object or array as JSON, and all else as plain text. Broken
// JSON is not sent at all, as it would be refused on every attempt.
func templated(text string) (contentFunc, error) {
	t, err := render.Parse[render.Data]("body", text)
	if err != nil {
		return nil, setting.Errorf("body", "%w", err)
	}
	return func(ctx context.Context, a *hookonce.Attempt, configuredType string) (content, error) {
		rendered, err := t.Render(ctx, render.DataOf(a))
		if err != nil {
			return content{}, err
		}
		body := []byte(rendered)
		isJSON := event.IsCleanJSON(body)
		switch {
		case !isJSON && isMeantAsJSON(text, configuredType):
			return content{}, hookonce.Permanent(errNotJSON)
		case isJSON && opensObjectOrArray.Match(body):
			return content{body: body, mediaType: typeJSON}, nil
		default:
			return content{body: body, mediaType: "text/plain; charset=utf-8"}, nil
		}
	}, nil
}

func isMeantAsJSON(template, configuredType string) bool {
	if configuredType == "" {
		return opensObject.MatchString(template)
	}
	mediaType, _, _ := mime.ParseMediaType(configuredType)
	return mediaType == typeJSON || strings.HasSuffix(mediaType, "+json")
}
