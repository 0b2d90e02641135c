package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hookonce/hookonce/internal/wire"
)

// A Client is the [Operations] of a server, over HTTP. It is safe for concurrent use.
// It has no timeout of its own, and repeats no request.
type Client struct {
	// URL is that of the console, such as "http://127.0.0.1:8081".
	URL string
	// Token is the admin token, or an app token for the operations that one opens.
	Token string
	// Transport makes the requests. The default is [http.DefaultTransport].
	Transport http.RoundTripper
}

// An answer is a successful response.
type answer struct {
	status int
	body   []byte
}

// call sends a request to a route, such as "GET /events", and decodes the answer.
func call[T any](ctx context.Context, c *Client, route string, request any) (value T, err error) {
	answer, err := c.send(ctx, route, request)
	if err != nil {
		return value, err
	}
	return decode[T](answer)
}

func decode[T any](a answer) (value T, err error) {
	if err := json.Unmarshal(a.body, &value); err != nil {
		return value, fmt.Errorf("the answer is not Hookonce's; check the URL: %w", err)
	}
	return value, nil
}

func (c *Client) send(ctx context.Context, route string, request any) (answer, error) {
	r, err := wire.NewRequest(ctx, strings.TrimSuffix(c.URL, "/")+wire.Prefix, route, request)
	if err != nil {
		return answer{}, ErrInvalid.Errorf("%v", err)
	}
	r.Header.Set("Authorization", "Bearer "+c.Token)
	// A redirect is not followed, because it could take the token elsewhere.
	response, err := cmp.Or(c.Transport, http.DefaultTransport).RoundTrip(r)
	if err != nil {
		return answer{}, fmt.Errorf("calling %s: %w", r.URL.Host, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, fmt.Errorf("reading the answer of %s: %w", r.URL.Host, err)
	}
	if response.StatusCode/100 == 2 {
		return answer{status: response.StatusCode, body: body}, nil
	}
	refusal := new(Error)
	if json.Unmarshal(body, refusal) != nil || refusal.Code == "" {
		// A proxy's 404 must not pass for an event that is not found.
		return answer{}, ErrUnavailable.Errorf("%s answered %s, and not as Hookonce does; check the URL",
			r.URL.Host, response.Status)
	}
	return answer{}, refusal
}
