package save

import (
	"fmt"
	"net/http"
)

// A linkError is why a link does not open its file, in words for the customer who followed it.
type linkError struct {
	status      int
	title, next string
}

func (e *linkError) Error() string { return e.title }

var (
	errWrongLink = &linkError{http.StatusForbidden, "This link is not valid",
		"Check that all of it was copied. If it was, ask the sender for a new link."}
	errExpiredLink = &linkError{http.StatusGone, "This link has expired",
		"Go back to where you got it for a new link, or ask the sender for one."}
	errRemovedFile = &linkError{http.StatusGone, "This file has been removed",
		"It was deleted, or was only kept for a time. If you still need it, ask the sender."}
	errMissingFile = &linkError{http.StatusNotFound, "This file cannot be found",
		"The link is good, but the file is no longer where it was saved. Please tell the sender."}
	errUnreadableFile = &linkError{http.StatusServiceUnavailable, "This file cannot be opened just now",
		"Try again in a few minutes."}
)

const linkErrorPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%[1]s</title>
<body style="font: 1.125rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 20vh auto 0; padding: 0 1.5rem">
<h1 style="font-size: 1.5rem">%[1]s</h1>
<p>%[2]s</p>
`

func (e *linkError) writePage(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(e.status)
	_, _ = fmt.Fprintf(w, linkErrorPage, e.title, e.next)
}
