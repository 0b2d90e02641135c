package save

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookonce/hookonce/internal/setting"
)

// hostHeaders is [Config.Headers], checked. Its keys are in lower case.
type hostHeaders map[string]http.Header

// ownHeaders decide which bytes a server sends, or are set by net/http.
var ownHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Host", "If-Range", "Range", "Transfer-Encoding",
}

func parseHeaders(given map[string]map[string]string) (hostHeaders, error) {
	all := hostHeaders{}
	var errs []error
	for _, host := range slices.Sorted(maps.Keys(given)) {
		header, err := parseHeadersOf(host, given[host])
		if err != nil {
			errs = append(errs, setting.Errorf("headers", "%w", err))
		}
		all[strings.ToLower(host)] = header
	}
	return all, errors.Join(errs...)
}

// parseHeadersOf quotes no value in its errors, and no name that may have a value in it.
func parseHeadersOf(host string, given map[string]string) (http.Header, error) {
	if u, err := url.Parse("//" + host); err != nil || u.Host != host || host == "" || strings.Contains(host, "*") {
		return nil, errors.New("each key must be one host name, such as files.example.com, with no scheme or path")
	}
	header := http.Header{}
	for name, value := range given {
		value = strings.TrimSpace(value)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("a header of %s has a name that is not valid; use letters, digits and '-'", host)
		case slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)):
			return nil, fmt.Errorf("leave out %s, as Hookonce sets it itself", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the value of %s holds a line break or another control character", name)
		}
		header.Set(name, value)
	}
	return header, nil
}

// of returns the headers for a request to u. A key without a port stands for every port.
func (h hostHeaders) of(u *url.URL) http.Header {
	if header, ok := h[strings.ToLower(u.Host)]; ok {
		return header
	}
	return h[strings.ToLower(u.Hostname())]
}
