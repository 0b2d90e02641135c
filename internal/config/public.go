package config

import (
	"errors"
	"net/url"
	"strings"

	"github.com/hookonce/hookonce/action/save"
)

// LinkPath is where the public listener serves the files of save steps that have a link.
const LinkPath = "/files"

// StatusPath is where the public listener serves the status URLs of expectations.
const StatusPath = "/_status"

// readURL reads a URL that paths will be appended to, and returns it without a final slash.
func readURL(v value, advice string) string {
	return parse(v, func(text string) (string, error) {
		u, err := url.Parse(text)
		isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
		if !isHTTP || u.User != nil || strings.ContainsAny(text, "?#{} ") || otherReference.MatchString(text) {
			return "", errors.New(advice)
		}
		return strings.TrimRight(text, "/"), nil
	})
}

// linkServer returns the server of links, which the first step to need it makes.
// A reload keeps the one that is running, and with it the links to folders that no step names any more.
func (c *Config) linkServer(link value) *save.LinkServer {
	if c.Links != nil {
		return c.Links
	}
	if c.previous != nil && c.previous.Links != nil && c.previous.URL == c.URL {
		c.Links = c.previous.Links
		return c.Links
	}
	if c.URL == "" {
		link.fail("link needs url, which is where the world reaches this server: " +
			"write url: https://hooks.example.com at the top of the file, or give --url")
		return nil
	}
	links, err := save.NewLinkServer(c.URL + LinkPath)
	if err != nil {
		link.fail("%v", err)
	}
	c.Links = links
	return links
}

// checkReservedPaths refuses whatever would be hidden by the console or by the files.
func (c *Config) checkReservedPaths(top *section) {
	const files = "the files of save's links"
	if c.Links != nil && isUnder(c.Admin.Path, LinkPath) {
		top.get("admin").or("--admin", c.flags.Admin).fail("%s is taken by %s; choose another path", LinkPath, files)
	}
	if c.URL != "" && isUnder(c.Admin.Path, StatusPath) {
		top.get("admin").or("--admin", c.flags.Admin).fail("%s is taken by status URLs; choose another path", StatusPath)
	}
	for _, s := range c.Sources {
		at := top.r.parts[part{source: s.Name}].find("path")
		if c.Admin.Path != "" && isUnder(s.Path, c.Admin.Path) {
			at.fail("source %q has the path %s, and %s is taken by admin; give one of them another",
				s.Name, s.Path, c.Admin.Path)
		}
		if c.URL != "" && isUnder(s.Path, StatusPath) {
			at.fail("source %q has the path %s, and %s is taken by status URLs; give it another", s.Name, s.Path, StatusPath)
		}
		if c.Links != nil && isUnder(s.Path, LinkPath) {
			at.fail("source %q has the path %s, and %s is taken by %s; give it another", s.Name, s.Path, LinkPath, files)
		}
	}
}

func isUnder(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// NeedsListener reports whether the public listener has anything to serve.
func (c *Config) NeedsListener() bool {
	for _, s := range c.Sources {
		if s.Path != "" {
			return true
		}
	}
	return c.Admin.Path != "" || c.Links != nil
}
