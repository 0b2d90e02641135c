package render

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"text/template/parse"
)

// Fields returns the fields of the data that a template names, such as
// {"Steps", "backend", "email"}. It returns none if the template does not parse.
func Fields(text string) [][]string {
	t, err := parseText("", text)
	if err != nil {
		return nil
	}
	return fields(t.Root)
}

// Constants returns what a template spells out itself: the pieces of text between
// its actions, and the quoted strings inside them.
func Constants(text string) (pieces, quoted []string) {
	t, err := parseText("", text)
	if err != nil {
		return []string{text}, nil
	}
	for _, part := range t.Templates() {
		walk(part.Root, true, func(node parse.Node, _ bool) {
			switch n := node.(type) {
			case *parse.TextNode:
				pieces = append(pieces, string(n.Text))
			case *parse.StringNode:
				quoted = append(quoted, n.Text)
			}
		})
	}
	return pieces, quoted
}

// fields returns the fields under root that are looked up in the whole data, and
// not in an item of a range or with.
func fields(root parse.Node) (all [][]string) {
	walk(root, true, func(node parse.Node, atRoot bool) {
		switch n := node.(type) {
		case *parse.FieldNode:
			if atRoot {
				all = append(all, n.Ident)
			}
		case *parse.VariableNode:
			if n.Ident[0] == "$" && len(n.Ident) > 1 {
				all = append(all, n.Ident[1:])
			}
		}
	})
	return all
}

// walk visits every node, and says whether the dot there is still the whole data.
func walk(node parse.Node, atRoot bool, visit func(node parse.Node, atRoot bool)) {
	if node == nil || reflect.ValueOf(node).IsNil() {
		return
	}
	branch := func(b parse.BranchNode, bodyAtRoot bool) {
		walk(b.Pipe, atRoot, visit)
		walk(b.List, bodyAtRoot, visit)
		walk(b.ElseList, atRoot, visit)
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			walk(child, atRoot, visit)
		}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			for _, arg := range command.Args {
				walk(arg, atRoot, visit)
			}
		}
	case *parse.ActionNode:
		walk(n.Pipe, atRoot, visit)
	case *parse.TemplateNode:
		walk(n.Pipe, atRoot, visit)
	case *parse.ChainNode:
		walk(n.Node, atRoot, visit)
	case *parse.IfNode:
		branch(n.BranchNode, atRoot)
	case *parse.RangeNode:
		branch(n.BranchNode, false)
	case *parse.WithNode:
		branch(n.BranchNode, false)
	}
	visit(node, atRoot)
}

// checkField follows a field's names through t, as far as its types are known.
func checkField(t reflect.Type, names []string) error {
	for i, name := range names {
		_, isMethod := t.MethodByName(name)
		if isMethod || t.Kind() == reflect.Map || t == reflect.TypeFor[lazy]() {
			return nil
		}
		problem := fmt.Sprintf("the template names .%s, and there is no such field", strings.Join(names[:i+1], "."))
		if t.Kind() != reflect.Struct {
			return errors.New(problem)
		}
		field, found := t.FieldByName(name)
		if found && field.IsExported() {
			t = field.Type
			continue
		}
		if known := exportedFields(t); len(known) > 0 {
			problem += "; the fields are " + strings.Join(known, ", ")
		}
		return errors.New(problem)
	}
	return nil
}

// exportedFields lists the fields of a struct as a template spells them.
func exportedFields(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if field.IsExported() && !field.Anonymous {
			names = append(names, "."+field.Name)
		}
	}
	return names
}
