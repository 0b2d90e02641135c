package render

import (
	"errors"
	"fmt"
	"strconv"
	"text/template/parse"
)

// Package text/template has no way to change what a field, a condition or a loop means.
// So a compiler rewrites the parse tree, and turns each of those into a call of one
// function whose first argument says which operation to do:
//
//	{{ if .Body.paid }}   becomes   {{ if _call 1 (_call 0 .) }}
//
// where operation 0 looks up Body and paid, and operation 1 tests the result. What is left
// to text/template is the flow of control, variables, and escaping for HTML.

// callFunc is the name of [program.call] in a rewritten tree.
const callFunc = "_call"

// A site is an operation and its place in the template as it was written.
type site struct {
	operation operation
	tree      *parse.Tree
	source    parse.Node
}

// A siteError is an error that names the expression which caused it.
type siteError struct {
	site *site
	err  error
}

func (e siteError) Error() string {
	location, _ := e.site.tree.ErrorContext(e.site.source)
	return fmt.Sprintf("template: %s: %s: %v", location, e.site.source, e.err)
}

// A compiler rewrites one tree of a program.
type compiler struct {
	*program
	tree *parse.Tree
	errs []error
}

func (c *compiler) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		nodes = append(nodes, node)
		switch n := node.(type) {
		case *parse.ActionNode:
			c.action(n)
		case *parse.IfNode:
			c.branch(&n.BranchNode, c.call(n.Pipe, isTrue, c.pipeline(n.Pipe)))
		case *parse.WithNode:
			c.branch(&n.BranchNode, c.call(n.Pipe, ifPresent, c.pipeline(n.Pipe)))
		case *parse.RangeNode:
			c.loop(n)
		case *parse.TemplateNode:
			nodes = append(nodes, c.templateCall(n))
		}
	}
	list.Nodes = nodes
}

func (c *compiler) action(n *parse.ActionNode) {
	if len(n.Pipe.Decl) > 0 { // It sets a variable, and prints nothing.
		n.Pipe = c.pipeline(n.Pipe)
		return
	}
	where := &site{tree: c.tree, source: n.Pipe}
	n.Pipe = c.call(n.Pipe, func(args []value) (any, error) {
		c.current.printing = &printedValue{value: args[0], site: where}
		return c.dialect.print(args[0])
	}, c.commands(n.Pipe))
}

func isTrue(args []value) (any, error) { return args[0].isTrue(), nil }

// ifPresent is the test of with, which is how a template asks for a field that may be
// absent. So it differs from if in one way: zero is there.
func ifPresent(args []value) (any, error) {
	if v := args[0]; v.isTrue() || v.isZero() {
		return v.raw, nil
	}
	return nil, nil
}

func (c *compiler) branch(n *parse.BranchNode, pipe *parse.PipeNode) {
	n.Pipe = pipe
	c.list(n.List)
	c.list(n.ElseList)
}

func (c *compiler) loop(n *parse.RangeNode) {
	iterate := c.current.items
	if len(n.Pipe.Decl) > 1 {
		iterate = c.current.pairs
	}
	pipe := c.call(n.Pipe, iterate, c.commands(n.Pipe))
	pipe.Decl = n.Pipe.Decl
	pipe.IsAssign = n.Pipe.IsAssign
	c.branch(&n.BranchNode, pipe)
}

// templateCall rewrites {{ template }}, and returns an action that must follow it.
func (c *compiler) templateCall(n *parse.TemplateNode) parse.Node {
	source := n.Copy()
	var argument parse.Node = &parse.NilNode{NodeType: parse.NodeNil, Pos: n.Pos}
	if n.Pipe != nil {
		argument = c.pipeline(n.Pipe)
	}
	n.Pipe = c.call(source, c.current.enter, argument)

	leave := c.call(source, c.current.leave)
	// The result goes to a variable that no template can name, so that it is not printed.
	leave.Decl = []*parse.VariableNode{{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: []string{"$-"}}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: n.Pos, Pipe: leave}
}

// pipeline rewrites a pipeline, with the variables that it sets.
func (c *compiler) pipeline(source *parse.PipeNode) *parse.PipeNode {
	pipe := pipeOf(c.commands(source))
	pipe.Decl = source.Decl
	pipe.IsAssign = source.IsAssign
	return pipe
}

// commands rewrites a | f b as f b (a).
func (c *compiler) commands(pipe *parse.PipeNode) (result parse.Node) {
	for i, command := range pipe.Cmds {
		var args []parse.Node
		for _, arg := range command.Args[1:] {
			args = append(args, c.expression(arg, arg, nil))
		}
		if result != nil {
			args = append(args, result)
		}
		soFar := &parse.PipeNode{NodeType: parse.NodePipe, Pos: pipe.Pos, Cmds: pipe.Cmds[:i+1]}
		result = c.expression(soFar, command.Args[0], args)
	}
	return result
}

// expression rewrites head, which is applied to args. Errors quote source.
func (c *compiler) expression(source, head parse.Node, args []parse.Node) parse.Node {
	field := func(start parse.Node, names []string) parse.Node {
		return c.call(source, lookup(names), append([]parse.Node{start}, args...)...)
	}
	switch n := head.(type) {
	case *parse.IdentifierNode:
		return c.function(source, n.Ident, args)
	case *parse.FieldNode:
		return field(&parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}, n.Ident)
	case *parse.ChainNode:
		return field(c.expression(n.Node, n.Node, nil), n.Field)
	case *parse.VariableNode:
		if len(n.Ident) > 1 {
			return field(&parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:1]}, n.Ident[1:])
		}
	}
	if len(args) > 0 {
		c.fail(source, fmt.Errorf("%s is not a function, and takes no arguments", head))
	}
	if pipe, ok := head.(*parse.PipeNode); ok {
		return c.pipeline(pipe)
	}
	return head
}

func (c *compiler) function(source parse.Node, name string, args []parse.Node) parse.Node {
	if (name == "and" || name == "or") && len(args) > 0 {
		return c.logic(source, name, args)
	}
	f, known := functions[name]
	switch {
	case name == "call":
		c.fail(source, errors.New("the data holds no function to call"))
	case !known, len(args) < f.minArgs:
		c.fail(source, fmt.Errorf("%s has too few arguments", name))
	case len(args) > f.maxArgs:
		c.fail(source, fmt.Errorf("%s has too many arguments; put a call inside another in parentheses", name))
	}
	if name == "link" {
		f.call = func(args []value) (any, error) { return link(c.current.data.files, args) }
	}
	if replacement, ok := c.dialect.functions[name]; ok {
		f.call = replacement
	}
	return c.call(source, f.call, args...)
}

// logic rewrites a call of and or or. Only Go's own can leave later arguments unevaluated,
// so it is given the truth of each, and the result is the last argument that it asked for.
func (c *compiler) logic(source parse.Node, name string, args []parse.Node) parse.Node {
	test := func(args []value) (any, error) {
		c.current.lastTested = args[0].raw
		return args[0].isTrue(), nil
	}
	words := []parse.Node{parse.NewIdentifier(name).SetPos(source.Position())}
	for _, arg := range args {
		words = append(words, c.call(source, test, arg))
	}
	return c.call(source, func([]value) (any, error) { return c.current.lastTested, nil }, pipeOf(words...))
}

// call returns a node that applies op to args.
func (c *compiler) call(source parse.Node, op operation, args ...parse.Node) *parse.PipeNode {
	id := len(c.sites)
	c.sites = append(c.sites, &site{operation: op, tree: c.tree, source: source})
	at := source.Position()
	words := []parse.Node{
		parse.NewIdentifier(callFunc).SetPos(at),
		&parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(id), Text: strconv.Itoa(id)},
	}
	return pipeOf(append(words, args...)...)
}

func (c *compiler) fail(source parse.Node, err error) {
	c.errs = append(c.errs, siteError{site: &site{tree: c.tree, source: source}, err: err})
}

// pipeOf returns a pipeline of one command.
func pipeOf(words ...parse.Node) *parse.PipeNode {
	at := words[0].Position()
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: words}
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command}}
}
