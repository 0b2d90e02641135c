package email

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"text/template/parse"
	"unicode"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
)

// maxAddress bounds an address together with its name, in bytes.
const maxAddress = 512

// An addressList has one template for each address. It is split before any value
// is filled in, so no value can make it longer.
type addressList struct {
	setting   string
	templates []*template
}

func parseAddressList(setting, text string) (addressList, error) {
	list := addressList{setting: setting}
	parts, err := splitAddresses(setting, text)
	if err != nil {
		return list, err
	}
	var errs []error
	for _, part := range parts {
		t, err := render.Parse[render.Data](setting, part)
		if !render.IsTemplate(part) {
			_, err = parseAddress(part)
		}
		list.templates = append(list.templates, t)
		errs = append(errs, err)
	}
	return list, errors.Join(errs...)
}

// splitAddresses cuts a template at the commas that stand outside its actions
// and outside quoted names.
func splitAddresses(name, text string) ([]string, error) {
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", map[string]*parse.Tree{}); err != nil {
		return nil, err
	}
	var parts []string
	start := 0
	quoted := false
	for _, node := range tree.Root.Nodes {
		literal, ok := node.(*parse.TextNode)
		if !ok {
			continue
		}
		for i := int(literal.Pos); i < int(literal.Pos)+len(literal.Text); i++ {
			switch c := text[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case c == ',' && !quoted:
				parts = append(parts, strings.TrimSpace(text[start:i]))
				start = i + 1
			}
		}
	}
	return append(parts, strings.TrimSpace(text[start:])), nil
}

func (l addressList) fill(ctx context.Context, data render.Data) ([]*mail.Address, error) {
	addresses := make([]*mail.Address, len(l.templates))
	for i, t := range l.templates {
		text, err := t.Render(ctx, data)
		if err != nil {
			return nil, err
		}
		addresses[i], err = parseAddress(text)
		if err != nil {
			return nil, hookonce.Permanent(fmt.Errorf("%s: %w", l.setting, err))
		}
	}
	return addresses, nil
}

func parseSender(text string) (*mail.Address, error) {
	if render.IsTemplate(text) {
		return nil, errors.New("it cannot be a template; reply_to can")
	}
	a, err := parseAddress(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	// The sender's domain is part of the Message-ID, which must be ASCII.
	if !isASCII(a.Address) {
		return nil, errors.New("the address must be ASCII, though the name before it need not; " +
			"write the domain in its xn-- form")
	}
	return a, nil
}

// parseAddress accepts exactly one address, with or without a name.
func parseAddress(text string) (*mail.Address, error) {
	a, err := mail.ParseAddress(text)
	if err != nil || len(text) > maxAddress || strings.ContainsFunc(text, unicode.IsControl) || needsQuotes(a) {
		const examples = `"name@example.com" or "Name <name@example.com>"`
		return nil, fmt.Errorf("%q is not one address, such as %s", safetext.Clip(text, 120), examples)
	}
	return a, nil
}

// needsQuotes reports whether a careless server could read two addresses in a.
func needsQuotes(a *mail.Address) bool {
	return strings.Count(a.Address, "@") != 1 || strings.ContainsAny(a.Address, ` "(),:;<>\`)
}

func domainOf(a *mail.Address) string {
	_, domain, _ := strings.Cut(a.Address, "@")
	return domain
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
