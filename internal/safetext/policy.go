package safetext

import (
	"regexp"
	"strings"
)

// playable matches the content types for which a browser makes a player of its own.
var playable = regexp.MustCompile(`^(video|audio)/[\w.-]+(;|$)`)

// FilePolicy returns the Content-Security-Policy for a stranger's file. It lets a browser show
// the file, and lets the file run no script, send no form and load nothing from elsewhere.
func FilePolicy(contentType string) string {
	const policy = "sandbox; default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'; media-src "
	contentType = strings.ToLower(contentType)
	// The browser's player loads the file as media, and in a sandbox 'self' matches nothing.
	// A playlist does not get that freedom, as it may name any host.
	if playable.MatchString(contentType) && !strings.Contains(contentType, "mpegurl") {
		return policy + "*"
	}
	return policy + "data:"
}
