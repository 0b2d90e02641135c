package hookonce

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/hookonce/hookonce/internal/safetext"
)

// maxLabels bounds the bytes of an event's labels. It is the longest URL that
// Sume takes, and fits an index row of PostgreSQL.
const maxLabels = 2048

// parseLabels reads a URL's query. Unlike url.ParseQuery it drops no pair that
// has a name: a stray % or ; stays as it is, and the values of a repeated name are
// joined by commas.
func parseLabels(query string) (map[string]string, error) {
	if query == "" {
		return nil, nil
	}
	labels := map[string]string{}
	size := 0
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name = unescape(name)
		value = unescape(value)
		size += len(name) + len(value) + 1
		if size > maxLabels {
			return nil, fmt.Errorf("the labels in its URL are over %d bytes", maxLabels)
		}
		if earlier, ok := labels[name]; ok {
			value = earlier + "," + value
		}
		if name != "" {
			labels[name] = value
		}
	}
	return labels, nil
}

// hideParameter takes the named parameter out of a query. It is hidden in the body too,
// since some senders repeat there the URL that they post to.
func hideParameter(secretName, query string, body []byte) (string, []byte) {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case !strings.EqualFold(unescape(name), secretName):
			kept = append(kept, pair)
		case value != "" && bytes.Contains(body, []byte(pair)):
			body = bytes.ReplaceAll(body, []byte(pair), []byte(name+"=hidden"))
		}
	}
	return strings.Join(kept, "&"), body
}

// cutParameter returns the values of the named parameter in a query, and the query without it.
func cutParameter(query, name string) (values []string, rest string) {
	if query == "" {
		return nil, ""
	}
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		if given, value, _ := strings.Cut(pair, "="); unescape(given) == name {
			values = append(values, unescape(value))
		} else {
			kept = append(kept, pair)
		}
	}
	return values, strings.Join(kept, "&")
}

// unescape decodes s as a browser would: one stray % does not spoil the rest.
func unescape(s string) string {
	pieces := strings.Split(strings.ReplaceAll(s, "+", " "), "%")
	text := []byte(pieces[0])
	for _, piece := range pieces[1:] {
		if decoded, _ := hex.DecodeString(piece[:min(2, len(piece))]); len(decoded) == 1 {
			text = append(text, decoded[0])
			piece = piece[2:]
		} else {
			text = append(text, '%')
		}
		text = append(text, piece...)
	}
	return safetext.Storable(string(text))
}
