package openapi

import (
	"errors"
	"go/ast"
	"go/token"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A source is what only the source code knows of some packages.
type source struct {
	comments  map[string]string     // By "package.Type", or "package.Type.Member".
	constants map[string][]constant // By "package.Type".
}

// A constant is one value of an enumeration.
type constant struct{ value, comment string }

func readSource(paths ...string) (source, error) {
	s := source{comments: map[string]string{}, constants: map[string][]constant{}}
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, paths...)
	if err == nil && packages.PrintErrors(loaded) > 0 {
		err = errors.New("the packages have errors")
	}
	for _, p := range loaded {
		for _, file := range p.Syntax {
			for _, declaration := range file.Decls {
				if d, ok := declaration.(*ast.GenDecl); ok {
					s.addDeclaration(p.Name, d)
				}
			}
		}
	}
	return s, err
}

func (s source) addDeclaration(pkg string, d *ast.GenDecl) {
	for _, spec := range d.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.addType(pkg+"."+spec.Name.Name, d.Doc, spec.Type)
		case *ast.ValueSpec:
			if typeName, ok := spec.Type.(*ast.Ident); ok && d.Tok == token.CONST {
				s.addConstant(pkg+"."+typeName.Name, spec)
			}
		}
	}
}

func (s source) addType(name string, doc *ast.CommentGroup, definition ast.Expr) {
	s.comments[name] = plain(doc)
	var members []*ast.Field
	switch t := definition.(type) {
	case *ast.StructType:
		members = t.Fields.List
	case *ast.InterfaceType:
		members = t.Methods.List
	}
	for _, member := range members {
		for _, memberName := range member.Names {
			s.comments[name+"."+memberName.Name] = plain(member.Doc)
		}
	}
}

func (s source) addConstant(typeName string, spec *ast.ValueSpec) {
	if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
		value, _ := strconv.Unquote(literal.Value) // The package has compiled.
		s.constants[typeName] = append(s.constants[typeName], constant{value: value, comment: plain(spec.Comment)})
	}
}

var docLink = regexp.MustCompile(`\[\*?([A-Z][\w.]*)\]`)

// plain returns a comment on one line, without the brackets of its links.
func plain(comment *ast.CommentGroup) string {
	return docLink.ReplaceAllString(strings.Join(strings.Fields(comment.Text()), " "), "$1")
}
