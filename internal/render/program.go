package render

import (
	"context"
	"errors"
	"fmt"
	"text/template"
)

// A dialect holds what differs between the templates of different settings.
type dialect struct {
	// print returns what is written for the value of an action.
	print func(value) (any, error)
	// functions replace those of the same name.
	functions map[string]operation
	isHTML    bool
}

// A program is a compiled template. It runs one execution at a time.
type program struct {
	name    string
	dialect dialect
	sites   []*site
	execute func(input any) error
	current execution
}

// parseText parses a template without rewriting it.
func parseText(name, text string) (*template.Template, error) {
	names := template.FuncMap{}
	for function := range functions {
		names[function] = fmt.Sprint // The parser needs only the name.
	}
	return template.New(name).Funcs(names).Parse(text)
}

func compile(name, text string, d dialect) (*program, error) {
	t, err := parseText(name, text)
	if err != nil {
		return nil, err
	}
	p := &program{name: name, dialect: d}
	var errs []error
	for _, part := range t.Templates() {
		c := compiler{program: p, tree: part.Tree}
		c.list(part.Root)
		errs = append(errs, c.errs...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if d.isHTML {
		return p, p.executeAsHTML(t)
	}
	t.Funcs(template.FuncMap{callFunc: p.call})
	p.execute = func(input any) error { return t.Execute(&p.current, input) }
	return p, nil
}

// run fills in the template, within the limits of an execution.
func (p *program) run(ctx context.Context, input Input) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTime)
	defer cancel()
	data := input.data()
	p.current = execution{ctx: ctx, data: data, maxOutput: 2*data.inputSize + spareOutput}
	defer func() { p.current = execution{} }() // An idle program must not keep a body alive.

	err := p.execute(input)
	if p.current.stopped != nil {
		return "", fmt.Errorf("template: %s: %w", p.name, p.current.stopped)
	}
	if atSite, ok := errors.AsType[siteError](err); ok {
		return "", atSite // The wrapping of text/template would quote the rewritten tree.
	}
	return p.current.output.String(), err
}

// call does the operation of one site.
func (p *program) call(id int, rawArgs ...any) (any, error) {
	if err := p.current.check(); err != nil {
		return nil, err
	}
	args := make([]value, len(rawArgs))
	for i, raw := range rawArgs {
		args[i] = valueOf(raw)
	}
	result, err := p.sites[id].operation(args)
	if err != nil {
		return nil, siteError{site: p.sites[id], err: err}
	}
	if text, ok := result.(string); ok {
		return text, p.current.checkSize(len(text))
	}
	return result, nil
}
