package config

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/server/alert"
)

// A Source is a source with its place on the listener.
type Source struct {
	hookonce.Source
	Kind string  // The provider's name.
	Path string  // Empty for a source that only polls.
	From Secrets // Where its secrets come from.
}

// Source returns the source of that name or, for "", the obvious one.
func (c *Config) Source(name string) (Source, error) {
	return choose(c.Sources, name, func(s Source) string { return s.Name })
}

// SourceName is like [Config.Source], but reads no more than the names, so it needs no secret.
func SourceName(f Flags, name string) (string, error) {
	_, entry, err := findSource(f, name)
	return entry.name, err
}

// ChooseSource is like [SourceName], for sources that are known by their names alone.
func ChooseSource(names []string, name string) (string, error) {
	return choose(names, name, func(name string) string { return name })
}

func findSource(f Flags, name string) (top *section, entry value, err error) {
	_, top, err = open(f.Config)
	if err != nil {
		return nil, value{}, err
	}
	entry, err = choose(sourceEntries(top.get("sources")), name, func(v value) string { return v.name })
	return top, entry, err
}

// choose returns the source of that name or, for "", the only one or the one named sume.
func choose[T any](sources []T, name string, nameOf func(T) string) (none T, err error) {
	var names []string
	for _, s := range sources {
		if nameOf(s) == name || name == "" && (len(sources) == 1 || nameOf(s) == "sume") {
			return s, nil
		}
		names = append(names, nameOf(s))
	}
	if name == "" {
		return none, fmt.Errorf("no source is named; the sources are: %s", strings.Join(names, ", "))
	}
	return none, fmt.Errorf("there is no source %q; the sources are: %s", name, strings.Join(names, ", "))
}

// sourceEntries returns the file's sources. Without any there is one, sume, on every path.
func sourceEntries(v value) []value {
	if entries := v.entries(); entries != nil {
		return entries
	}
	sume := &node{kind: mapping, fields: []field{
		{name: "provider", value: &node{kind: scalar, text: "sume"}},
		{name: "path", value: &node{kind: scalar, text: "/"}},
	}}
	return []value{{r: v.r, node: sume, name: "sume"}}
}

func (c *Config) readSources(v value, f Flags, withReconcile bool) {
	for _, entry := range sourceEntries(v) {
		s := c.readSource(entry, f, withReconcile)
		for _, other := range c.Sources {
			if other.Path == s.Path && s.Path != "" {
				entry.fail("sources %q and %q have the same path, %s", other.Name, s.Name, s.Path)
			}
		}
		c.Sources = append(c.Sources, s)
	}
}

func (c *Config) readSource(v value, f Flags, withReconcile bool) Source {
	s := Source{Source: hookonce.Source{Name: v.name}}
	if v.name == alert.Source {
		v.fail("%q is the name of the built-in source of alerts; choose another", v.name)
	}
	v.name = "source " + v.name
	in := v.section()
	v.r.parts[part{source: s.Name}] = in
	s.Was = in.get("was").plain()
	s.Kind, s.Provider = readProvider(in, c.URL)
	if s.Kind == AppKind { // It takes no deliveries, so it has no path and no other setting.
		in.done()
		return s
	}

	s.Path = readPath(in.get("path"), s.Name)
	if canReconcile(s.Kind) || s.Kind == "" { // A misspelt provider may have been meant as one that can.
		settings := in.get("reconcile")
		if withReconcile && s.Kind != "" {
			s.Reconcile = readReconcileIfOn(settings, s.Kind, f)
		}
	}
	s.Key = in.get("key").selectors()
	s.KeyWas = in.get("key_was").plain()
	s.Type = in.get("type").selectors()
	for _, status := range in.get("final").each() {
		s.Final = append(s.Final, status.plain())
	}
	for _, status := range in.get("failed").each() {
		s.Failed = append(s.Failed, status.plain())
	}
	s.Each = in.get("each").pair().plain()
	s.ChallengeToken = readChallengeToken(in.get("challenge_token"))
	s.readSecrets(in)
	s.setURLs(c.URL)
	s.Tolerance = in.get("tolerance").duration()
	s.MaxBody = in.get("max_body").size()
	in.done()
	return s
}

func readPath(at value, source string) string {
	sourcePath := path.Clean("/" + cmp.Or(at.plain(), source))
	if strings.Contains(at.text, "://") || strings.ContainsAny(sourcePath, "?#*") {
		at.fail("path must be the start of a URL's path alone, such as /hooks/%s", source)
	} else if strings.ContainsAny(sourcePath, "{<%") || strings.Contains(sourcePath, "/:") {
		at.warn("path has no parameters or escapes, so all of it is taken as text; it also takes the paths below it")
	}
	return sourcePath
}

// setURLs tells the source where the world reaches it.
func (s *Source) setURLs(publicURL string) {
	if publicURL == "" {
		return
	}
	s.StatusURL = publicURL + StatusPath
	if s.Path != "" {
		s.URL = publicURL + (&url.URL{Path: s.Path}).EscapedPath()
	}
	if s.Reconcile != nil {
		s.Reconcile.WebhookURL = s.URL
	}
}

func readChallengeToken(v value) string {
	errorsBefore := len(v.r.errors)
	token := strings.TrimSpace(v.secret())
	if v.isSet() && token == "" && len(v.r.errors) == errorsBefore {
		v.fail("%s is empty; set it to the verify token that you gave the sender", v.name)
	}
	return token
}

// secretsSetting returns the setting at which a mistake in a source's secrets is reported.
func secretsSetting(source *section) value {
	values := source.get("secrets")
	files := source.get("secret_files")
	if !values.isSet() && files.isSet() {
		return files
	}
	return values
}

func (s *Source) readSecrets(in *section) {
	errorsBefore := len(in.r.errors)
	at := secretsSetting(in)
	s.From = Secrets{Setting: at.name, Values: readSecretValues(in.get("secrets"))}
	for _, file := range in.get("secret_files").each() {
		s.From.Files = append(s.From.Files, file.path())
	}
	if len(in.r.errors) > errorsBefore || s.Provider == nil {
		return
	}

	if s.From.Values == nil && s.From.Files == nil {
		if _, ok := s.Provider.(hookonce.PublicKeyProvider); ok {
			return
		}
		if s.Kind != "sume" || at.isSet() {
			at.fail(`%s needs secrets, such as secrets: ["${WEBHOOK_SECRET}"], or secret_files`, in.name)
			return
		}
		from, found := secretsFromEnvironment()
		switch {
		case found:
			s.From = from
		case s.Reconcile != nil && s.Reconcile.AllJobs:
			s.Path = "" // It only polls.
			return
		default:
			at.fail("there is no signing secret: set %s (or %s) to the one under Webhooks in Sume's dashboard",
				secretVariable, secretFileVariable)
			return
		}
	}
	secrets, warnings, err := s.From.Read()
	if err != nil {
		at.fail("%v", err)
	}
	for _, warning := range warnings {
		at.warn("%s", warning)
	}
	s.Secrets = secrets
	in.r.hidden.values = append(in.r.hidden.values, secrets...)
}

func readSecretValues(list value) (secrets []string) {
	for _, v := range list.each() {
		secret := v.secret()
		if v.text == "${"+secretVariable+"}" { // That variable is a list.
			secrets = append(secrets, strings.Split(secret, ",")...)
			continue
		}
		secrets = append(secrets, secret)
		if looksLikeTemplate.MatchString(v.text) && !isReference(secret) {
			v.fail(`%s: cannot be a template; a variable is written "${NAME}"`, v.name)
		}
	}
	return secrets
}
