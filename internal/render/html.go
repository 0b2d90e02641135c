package render

import (
	"bytes"
	"errors"
	"fmt"
	html "html/template"
	"io"
	"net/url"
	"regexp"
	"text/template"
	"text/template/parse"
)

var htmlDialect = dialect{
	isHTML: true,
	print: func(v value) (any, error) {
		_, err := v.printed()
		return v.raw, err // The escaper goes by the type: in a script, a number is not quoted.
	},
	// Every value is escaped anyway, so these two must not make that happen twice.
	functions: map[string]operation{
		"html":     printing(fmt.Sprint),
		"urlquery": printing(func(args ...any) html.URL { return html.URL(template.URLQueryEscaper(args...)) }),
	},
}

// executeAsHTML has html/template run the rewritten trees of t.
func (p *program) executeAsHTML(t *template.Template) error {
	set := html.New("").Funcs(html.FuncMap{callFunc: p.call})
	for _, part := range t.Templates() {
		walk(part.Root, true, disguiseConditionalComments)
		if _, err := set.AddParseTree(part.Name(), part.Tree); err != nil {
			return err
		}
	}
	p.execute = func(input any) error { return set.ExecuteTemplate(htmlWriter{&p.current}, p.name, input) }

	// Package html/template finds mistakes in the HTML only on first use. So start an
	// execution that is already stopped.
	p.current.stopped = io.EOF
	if mistake, ok := errors.AsType[*html.Error](p.execute(nil)); ok {
		mistake.Description = rewrittenAction.ReplaceAllString(mistake.Description, "a value")
		return mistake
	}
	return nil
}

var rewrittenAction = regexp.MustCompile(`\{\{` + callFunc + `.*?\}\}`)

// conditionalMarker matches the start or the end of one of Outlook's conditional comments.
var conditionalMarker = regexp.MustCompile(`(?i)<!(--)?\s*\[if\b[^>]*>(\s*<!-*\s*-->)?|(<!--\s*)?<!\[endif\]`)

// disguisedBracket stands in for the "<" of a conditional marker until it is written.
// No value can forge it, because every escaper of html/template replaces this byte.
const disguisedBracket = "\x00"

// disguiseConditionalComments keeps html/template from removing conditional comments. It
// then takes their content for ordinary HTML, and escapes the values there accordingly.
func disguiseConditionalComments(node parse.Node, _ bool) {
	if text, ok := node.(*parse.TextNode); ok {
		text.Text = conditionalMarker.ReplaceAllFunc(text.Text, func(marker []byte) []byte {
			return bytes.ReplaceAll(marker, []byte("<"), []byte(disguisedBracket))
		})
	}
}

// refusedMarker is what html/template writes in place of a value that it finds unsafe,
// after a "#" if that value is a URL.
const refusedMarker = "ZgotmplZ"

// phoneLink matches the links that are safe, though html/template does not know their schemes.
var phoneLink = regexp.MustCompile(`^(?i:tel|sms):[-+\d(). ]+$`)

// An htmlWriter mends the output of html/template, which writes each value and each
// piece of the template's own text separately.
type htmlWriter struct{ *execution }

// Write implements [io.Writer].
func (w htmlWriter) Write(p []byte) (int, error) {
	printed := w.printing
	w.printing = nil
	mended := p
	switch {
	case printed == nil:
		mended = bytes.ReplaceAll(p, []byte(disguisedBracket), []byte("<"))
	case string(p) == printed.text:
	case string(p) == "#"+refusedMarker && phoneLink.MatchString(printed.text):
		mended = []byte(url.PathEscape(printed.text))
	case string(p) == refusedMarker || bytes.Contains(p, []byte("#"+refusedMarker)):
		err := fmt.Errorf("%v is not safe at this place in the HTML; "+
			"a link from a value must be http, https, mailto, or a phone number after tel or sms", printed.value)
		return 0, siteError{site: printed.site, err: err}
	}
	if _, err := w.execution.Write(mended); err != nil {
		return 0, err
	}
	return len(p), nil
}
