// Package console is the operator's pages. Package admin decides who sees them.
//
// They are rendered on the server and work without JavaScript, which keeps them
// fresh and puts their times in the reader's zone. All are in one folder and link
// to each other relatively, so they work under any path.
package console

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
)

// storeTimeout is how long a page waits for a store that hangs.
const storeTimeout = 8 * time.Second

//go:embed pages static
var files embed.FS

type console struct {
	ops   api.Operations
	local func() Local
}

// A view is a page that is ready to be rendered.
type view struct {
	name   string // The name of its template.
	Status int
	Title  string
	Data   any
	// isErased marks the page of an erased event.
	isErased bool

	Root  string // The way from the page's address to the console's folder.
	Here  string // The page's own address, for links that lead back to it.
	Query url.Values

	Caller caller.Caller
}

// A page returns the view to render for a request, or nil if it has written the response itself.
type page func(http.ResponseWriter, *http.Request) (*view, error)

// New returns the handler of every page but the login. Local may be nil.
func New(o api.Operations, local func() Local) http.Handler {
	if local == nil {
		local = func() Local { return Local{} }
	}
	c := console{ops: o, local: local}
	mux := http.NewServeMux()
	for pattern, p := range c.pages() {
		mux.Handle(pattern, refuseReadOnly(p))
	}
	return mux
}

// Patterns returns the pattern of every page but the login.
func Patterns() []string { return slices.Sorted(maps.Keys(console{}.pages())) }

func (c console) pages() map[string]page {
	pages := map[string]page{
		"GET /{$}":        c.overview,
		"GET /flows":      c.flows,
		"GET /events":     c.events,
		"GET /event":      c.event,
		"GET /body":       c.body,
		"GET /output":     c.output,
		"GET /job":        c.job,
		"GET /expected":   c.expected,
		"GET /audit":      c.audit,
		"GET /rejections": c.rejections,
		"GET /change":     refuseEmptyValues(c.change),
		"POST /change":    refuseEmptyValues(c.confirm),
		"POST /retry":     refuseEmptyValues(c.retry),
		"POST /pause":     refuseEmptyValues(c.pause),
		"GET /retry":      offerAgain,
		"GET /pause":      offerAgain,
		"GET /ask":        offerAgain,
		"/":               noSuchPage,
	}
	for pattern, p := range pages {
		pages[pattern] = p.within(storeTimeout)
	}
	pages["POST /ask"] = refuseEmptyValues(c.ask).within(providerTimeout)
	pages["GET /file"] = c.file
	return pages
}

// Static returns the handler of /static/, which holds nothing secret.
func Static() http.Handler { return http.FileServerFS(files) }

// A LoginForm is what the login page shows.
type LoginForm struct {
	// Ticket is that of a login link, and Name is who it logs in. Without one, the page asks for a token.
	Ticket, Name string
	// Problem says why the last try has failed.
	Problem string
}

// Login answers with the login page, which leads on to next.
func Login(w http.ResponseWriter, next string, form LoginForm) {
	v := &view{name: "login", Status: http.StatusOK, Title: "Log in", Here: next, Data: form}
	if form.Problem != "" {
		v.Status = http.StatusUnauthorized
	}
	v.render(w)
}

// Fail answers with the page of an error.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	page(func(http.ResponseWriter, *http.Request) (*view, error) { return nil, err }).ServeHTTP(w, r)
}

func noSuchPage(http.ResponseWriter, *http.Request) (*view, error) {
	return errorView(http.StatusNotFound, "There is no such page", "Check the address."), nil
}

var errorTitles = map[int]string{
	http.StatusBadRequest:         "That cannot be done",
	http.StatusForbidden:          "That is not allowed",
	http.StatusNotFound:           "That is not here",
	http.StatusGone:               "That page of the list is gone",
	http.StatusServiceUnavailable: "The store has failed",
}

func errorView(status int, title, cause string) *view {
	return &view{name: "error", Status: status, Title: title, Data: cause}
}

func (p page) within(limit time.Duration) page {
	return func(w http.ResponseWriter, r *http.Request) (*view, error) {
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		return p(w, r.WithContext(ctx))
	}
}

func (p page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v, err := p(w, r)
	if err != nil {
		status := api.CodeOf(err).HTTPStatus()
		v = errorView(status, errorTitles[status], err.Error())
	}
	if v == nil {
		return
	}
	if v.Status == 0 {
		v.Status = http.StatusOK
	}
	v.Root = strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	v.Here = Here(r)
	v.Query = r.URL.Query()
	v.Caller = caller.Of(r.Context())
	v.render(w)
}

// templates are parsed when the first page is asked for, so that no command pays for it.
// There is a set of their own for read-only tokens, in which the function canChange is false.
var (
	templates         = sync.OnceValue(func() map[string]*template.Template { return parseTemplates(true) })
	readOnlyTemplates = sync.OnceValue(func() map[string]*template.Template { return parseTemplates(false) })
)

func parseTemplates(canChange bool) map[string]*template.Template {
	rights := template.FuncMap{"canChange": func() bool { return canChange }}
	all := map[string]*template.Template{}
	for _, name := range []string{
		"overview", "flows", "events", "event", "job", "expected", "rejections", "change", "again", "error", "login",
		"audit",
	} {
		layout := template.New("layout.html").Funcs(functions).Funcs(rights)
		all[name] = template.Must(layout.ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/"+name+".html"))
	}
	return all
}

func (v *view) render(w http.ResponseWriter) {
	var html bytes.Buffer
	set := templates
	if v.Caller.ReadOnly {
		set = readOnlyTemplates
	}
	if err := set()[v.name].Execute(&html, v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(v.Status)
	_, _ = html.WriteTo(w)
}

// Is reports whether v is one of the named pages.
func (v *view) Is(names ...string) bool { return slices.Contains(names, v.name) }

// Kind tells the script whether it can update a page part by part. If the
// kind has changed it loads the page anew, whatever the reader is doing.
func (v *view) Kind() string {
	kind := v.name + " " + strconv.Itoa(v.Status)
	if v.isErased {
		kind += " erased"
	}
	return kind
}

// Back returns the address of the page that v was asked for from.
func (v *view) Back() string { return Page(v.Query.Get("back")) }
