package render

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
)

var page = withBody(`{"name":"<b>-->\u0000","phone":"tel:+1 (555) 010","script":"javascript:alert(1)","mail":"a+b@example.com",
	"odd":"ZgotmplZ"}`)

func TestHTMLValuesAreEscapedOnceForTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		`<p>{{ .Body.name }}</p>`:                    "<p>&lt;b&gt;--&gt;\uFFFD</p>",
		`<p>{{ .Body.name | html }}</p>`:             "<p>&lt;b&gt;--&gt;\uFFFD</p>",
		`<a href="{{ .Body.phone }}">`:               `<a href="tel:+1%20%28555%29%20010">`,
		`<a href="/?to={{ .Body.mail }}">`:           `<a href="/?to=a%2bb%40example.com">`,
		`<a href="/?to={{ urlquery .Body.mail }}">`:  `<a href="/?to=a%2Bb%40example.com">`,
		`<p>{{ .Body.odd }}</p><!-- for authors -->`: `<p>ZgotmplZ</p>`,
	} {
		if got, err := fill(t, ParseHTML[Data], text, page); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestUnsafeValueInHTMLIsAnErrorThatNamesIt(t *testing.T) {
	for _, text := range []string{
		`<a href="{{ .Body.script }}">`, `<p style="color: {{ .Body.script }}">`, `<img srcset="{{ .Body.script }} 2x">`,
		`<p {{ .Body.script }}>`, `<!--[if mso]><v:roundrect href="{{ .Body.script }}"><![endif]-->`,
	} {
		got, err := fill(t, ParseHTML[Data], text, page)
		if !hookonce.IsPermanent(err) || !strings.Contains(err.Error(), `.Body.script: "javascript:alert(1)" is not safe`) {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
}

func TestConditionalCommentsAreKept(t *testing.T) {
	const text = `<!doctype html><head><!--[if !mso]><!--><meta content="IE=edge"><!--<![endif]-->
<!--[if mso]><xml><o:PixelsPerInch>96</o:PixelsPerInch></xml><![endif]-->
<!--[if lte mso 11]><style>.fix { width:100% !important; }</style><![endif]--></head>
<!--[if mso | IE]><table><tr><td>NAME<![endif]--><![if !mso]>NAME<![endif]><!--[if !mso]><!-- -->x<!--<![endif]-->`
	got, err := fill(t, ParseHTML[Data], strings.ReplaceAll(text, "NAME", "{{ .Body.name }}"), page)
	if want := strings.ReplaceAll(text, "NAME", "&lt;b&gt;--&gt;\uFFFD"); got != want || err != nil {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}
