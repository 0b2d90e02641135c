package config

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/reconcile"
)

// apiVariables names the variables that stand in for api_key and base_url. Only
// Sume has any, since only its source can be made from flags alone.
var apiVariables = map[string]struct{ key, baseURL string }{
	"sume": {key: "SUME_API_KEY", baseURL: "SUME_API_BASE_URL"},
}

// Reconciler returns the name of a source, and a client of its provider's API: as
// the file says or, if it does not, as the provider's variables do. It needs no
// signing secret.
func Reconciler(f Flags, name string) (source string, client *reconcile.Client, err error) {
	top, entry, err := findSource(f, name)
	if err != nil {
		return "", nil, err
	}
	r := top.r
	in := entry.section()
	provider := in.get("provider")
	s := Source{Kind: cmp.Or(provider.string(), "sume")}
	if !canReconcile(s.Kind) {
		kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(providers)), func(k string) bool { return !canReconcile(k) })
		provider.fail("only a source of provider %s can be reconciled", english.WordSeries(kinds, "or"))
		return "", nil, r.err()
	}
	isOn(in.get("reconcile")) // The command works either way, but a mistake there is still reported.
	s.Source = hookonce.Source{
		Name:      entry.name,
		Provider:  providers[s.Kind],
		Key:       in.get("key").selectors(),
		Type:      in.get("type").selectors(),
		Reconcile: readReconcile(in.get("reconcile"), s.Kind),
	}
	s.Path = readPath(in.get("path"), s.Name)
	s.setURLs(readPublicURL(top, f))
	in.to = len(r.errors) // The source's other settings are left unread.
	r.parts[part{source: s.Name}] = in
	r.check(hookonce.Config{Sources: []hookonce.Source{s.Source}})
	if err := r.err(); err != nil {
		return "", nil, err
	}
	client, err = s.client()
	return s.Name, client, err
}

func canReconcile(kind string) bool {
	_, ok := providers[kind].(reconcile.Provider)
	return ok
}

// readReconcileIfOn reads the reconcile settings of a source, if they or --reconcile turn it on.
func readReconcileIfOn(v value, kind string, f Flags) *hookonce.Reconcile {
	_, hasVariables := apiVariables[kind]
	if isOn(v) || f.Reconcile && hasVariables {
		return readReconcile(v, kind)
	}
	if f.Reconcile && !v.isSet() {
		v.warn("--reconcile does nothing for a source of provider %s; give it reconcile, with an api_key", kind)
	}
	return nil
}

// isOn reports whether reconcile is true or holds settings. It does not quote any
// other single value, since that is likely to be the API key.
func isOn(v value) bool {
	if v.kind != scalar {
		return v.isSet()
	}
	errorsBefore := len(v.r.errors)
	on := v.bool()
	if len(v.r.errors) > errorsBefore && !strings.Contains(v.text, "${") {
		v.r.errors = v.r.errors[:errorsBefore]
		v.fail(`reconcile must be true, false or its settings, as in reconcile: {api_key: "${API_KEY}"}`)
	}
	return on
}

// readReconcile reads a source's reconcile settings, which may be absent or just "true".
func readReconcile(v value, kind string) *hookonce.Reconcile {
	if v.kind == scalar {
		v.node = &node{line: v.line, flag: v.flag}
	}
	in := v.section()
	variables := apiVariables[kind]
	key := in.get("api_key")
	c := &hookonce.Reconcile{
		APIKey:   key.orVariable(variables.key).secret(),
		BaseURL:  in.get("base_url").orVariable(variables.baseURL).string(),
		Every:    in.get("every").duration(),
		Grace:    parse(in.get("grace"), durationOrZero),
		Lookback: in.get("lookback").duration(),
		Options:  map[string]string{},
	}
	for _, name := range providers[kind].(reconcile.Provider).ReconcileSettings() {
		switch at := in.get(name); name {
		case reconcile.JobsSetting:
			c.AllJobs = at.oneOf("webhook", "all") == "all"
		case reconcile.PrefixSetting:
			c.IdempotencyKeyPrefix = readPrefix(at)
		default:
			c.Options[name] = at.string()
		}
	}
	switch {
	case c.APIKey != "" || len(in.r.errors) > in.from:
	case variables.key != "":
		key.fail("reconciling needs an API key: set %s, or api_key under reconcile", variables.key)
	default:
		key.fail(`reconciling needs an API key, as in reconcile: {api_key: "${%s_API_KEY}"}`, strings.ToUpper(kind))
	}
	in.done()
	return c
}

// readPrefix warns of a prefix that is unlikely to mean what it does.
func readPrefix(v value) string {
	prefix := v.string()
	switch {
	case v.isSet() && prefix == "":
		v.warn("%s is empty, so the jobs of the whole workspace are taken", v.name)
	case strings.Contains(prefix, "$"):
		v.warn("%s has a $, which is taken as it stands; a variable is written ${NAME}", v.name)
	case strings.Contains(prefix, "*") || strings.HasPrefix(prefix, "^"):
		v.warn("%s is plain text and not a pattern, so a job's key must have that * or ^ too", v.name)
	}
	return prefix
}

// orVariable returns a variable in place of v, if v is absent.
func (v value) orVariable(name string) value {
	if v.isSet() || name == "" {
		return v
	}
	return v.or(name, os.Getenv(name))
}

// client returns a client of the API of s, or nil if its provider has none. A
// source that is not reconciled takes the settings from the provider's variables.
func (s Source) client() (*reconcile.Client, error) {
	provider, ok := s.Provider.(reconcile.Provider)
	if !ok {
		return nil, nil
	}
	if s.Reconcile != nil {
		return reconcile.NewClient(provider, reconcile.Config(*s.Reconcile))
	}
	variables := apiVariables[s.Kind]
	c := reconcile.Config{APIKey: os.Getenv(variables.key), BaseURL: os.Getenv(variables.baseURL)}
	return reconcile.NewClient(provider, c)
}

// refetch returns a function that asks for the present body of an event of s, or
// nil if the files of its provider never come late, or there is no API key.
func (s Source) refetch() func(context.Context, hookonce.Event) ([]byte, error) {
	client, err := s.client()
	if client == nil || err != nil || !client.CanRefetch() {
		return nil
	}
	return func(ctx context.Context, e hookonce.Event) ([]byte, error) {
		body, err := client.Refetch(ctx, e.Body)
		return body, hookonce.RetryAfter(err, client.HoldOff())
	}
}
