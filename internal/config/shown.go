package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/store"
)

// A step's settings are shown as they were written, so a ${VARIABLE} stays its name. A secret
// may have been written out too, so a setting that is not listed here is shown without its value.

const hiddenValue = "(not shown)"

var harmlessSettings = []string{
	"if", "delay", "timeout", "concurrency", "rate", "retry.first", "retry.max", "retry.for",
	"save.to", "save.name", "save.from", "save.link", "save.region", "save.path_style",
	"save.allow_private", "save.allow_empty", "save.max_size", "save.stall", "save.keep", "save.overwrite",
	"forward.method", "forward.input", "forward.permanent", "exec.input", "context.within",
	"email.from", "email.to", "email.reply_to", "email.subject", "email.hello",
}

// Of these only the host is shown: a path, such as that of a chat's webhook, can be the whole secret.
var addressSettings = []string{"forward.url", "save.endpoint", "save.public_url", "email.smtp"}

var onlyAVariable = regexp.MustCompile(`^\$\{\w+\}$`)

// noteSettings keeps what may be shown of a step's settings.
func (c *Config) noteSettings(q store.Queue, step value) {
	var lines []string
	for _, f := range step.fields {
		setting := value{node: f.value}
		for _, action := range actions {
			if action.name == f.name {
				setting = setting.shorthand(action.main)
			}
		}
		switch {
		case f.name == "name":
		case setting.kind != mapping:
			lines = append(lines, showSetting(f.name, setting.node))
		case len(setting.fields) == 0:
			lines = append(lines, f.name)
		default:
			for _, inner := range setting.fields {
				if inner.name != "save" {
					lines = append(lines, showSetting(f.name+"."+inner.name, inner.value))
					continue
				}
				for _, place := range (value{node: inner.value}).shorthand("to").fields {
					lines = append(lines, f.name+"."+showSetting("save."+place.name, place.value))
				}
			}
		}
	}
	c.show(q, lines)
}

// noteMatch keeps what may be shown of a flow's match.
func (c *Config) noteMatch(flow string, match value) {
	var conditions []string
	for _, f := range match.fields {
		wanted := cmp.Or(f.value.text, "null")
		if secret.IsName(f.name) && !onlyAVariable.MatchString(wanted) {
			wanted = secret.Hidden
		}
		conditions = append(conditions, strings.TrimPrefix(f.name, "$.")+" is "+wanted)
	}
	c.show(store.Queue{Flow: flow}, conditions)
}

func (c *Config) show(q store.Queue, lines []string) {
	if c.Shown == nil {
		c.Shown = map[store.Queue][]string{}
	}
	c.Shown[q] = lines
}

// hideInShown is for a secret that is written out in a harmless setting too.
func (c *Config) hideInShown() {
	var secrets secret.Set
	c.AddSecretsTo(&secrets)
	for _, lines := range c.Shown {
		for i, line := range lines {
			lines[i] = secrets.Hide(line)
		}
	}
}

func showSetting(name string, n *node) string {
	text := n.text
	if n.kind == list {
		var items []string
		for _, item := range n.items {
			items = append(items, item.text)
		}
		text = strings.Join(items, ", ")
	}
	switch {
	case slices.Contains(harmlessSettings, name), onlyAVariable.MatchString(text):
	case slices.Contains(addressSettings, name):
		text = hostOnly(text)
	default:
		text = hiddenValue
	}
	return name + ": " + safetext.Clip(text, 300)
}

func hostOnly(address string) string {
	address, _, _ = strings.Cut(address, "{{")
	u, err := url.Parse(address)
	// With an @ after the host, a password may have been taken for the host.
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return hiddenValue
	}
	shown := u.Scheme + "://" + u.Host
	if len(u.Path) > 1 || u.RawQuery != "" {
		shown += "/…"
	}
	return shown
}

// API returns the client that asks the provider of s for one job, or nil if it cannot be asked.
func (s Source) API() *reconcile.Client {
	if len(s.Key) > 0 || len(s.Type) > 0 { // The job would not get the key of its webhook.
		return nil
	}
	client, err := s.client()
	if err != nil {
		return nil
	}
	return client
}
