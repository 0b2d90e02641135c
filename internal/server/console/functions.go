package console

import (
	"bytes"
	"encoding/json"
	"html/template"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

// maxShown is how many bytes of a body or an output a page shows.
const maxShown = 64 << 10

var functions = template.FuncMap{
	"link":       link,
	"jobLink":    jobLink,
	"linkWith":   linkWith,
	"pretty":     pretty,
	"isText":     isText,
	"clip":       safetext.Clip,
	"join":       strings.Join,
	"comma":      humanize.Comma,
	"int64":      func(n int) int64 { return int64(n) },
	"bytes":      func(n int64) string { return humanize.Bytes(uint64(n)) },
	"count":      units.Count[int],
	"count64":    units.Count[int64],
	"brief":      units.Brief,
	"rounded":    rounded,
	"relative":   relative,
	"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"utc":        func(t time.Time) string { return t.UTC().Format("Jan 2, 2006, 15:04:05 UTC") },
	"whyWaiting": words.WhyWaiting,
	"selected":   words.Selected,
	"changed":    words.Changed,
	"did":        words.Did,
	"summary":    words.Summary,
	"worker":     words.Worker,
}

func relative(t time.Time) string {
	if ahead := time.Until(t); ahead > time.Second {
		return "in " + units.Brief(ahead)
	}
	return units.Brief(time.Since(t)) + " ago"
}

// rounded returns a number of milliseconds as a duration of about three figures.
func rounded(ms float64) time.Duration {
	d := time.Duration(ms * float64(time.Millisecond))
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}

// isText reports whether content has none of the control characters that text lacks. It need not be UTF-8.
func isText(content []byte) bool {
	isBinary := func(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", rune(b)) }
	return !slices.ContainsFunc(content, isBinary)
}

// decode reads text as UTF-8, and each byte that is not valid there as Latin-1.
func decode(text []byte) string {
	var decoded strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			r = rune(text[0])
		}
		decoded.WriteRune(r)
		text = text[size:]
	}
	return decoded.String()
}

// An excerpt is as much of a text as a page shows.
type excerpt struct {
	Text  string
	IsCut bool
}

// pretty indents JSON, and leaves other text as it is.
func pretty(text []byte) excerpt {
	// Indenting multiplies the size of deeply nested JSON, so leave text with many brackets alone.
	brackets := bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
	if len(text) <= maxShown && brackets < 1000 {
		var indented bytes.Buffer
		if err := json.Indent(&indented, text, "", "  "); err == nil && indented.Len() <= maxShown {
			text = indented.Bytes()
		}
	}
	shown := decode(text[:min(len(text), maxShown)])
	return excerpt{Text: strings.TrimSpace(shown), IsCut: len(text) > maxShown}
}
