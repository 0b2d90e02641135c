package store

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	declaredTables = regexp.MustCompile(`(?s)Tables written: (.*?)\.`)
	// A table is written by SQL, by a Bulk, or by one of the functions that make a Statement.
	writtenInSQL = regexp.MustCompile(`(?:INSERT INTO|UPDATE|DELETE FROM) ([a-z_]+)`)
	makesAWrite  = regexp.MustCompile(`^(InsertInto|InsertNewInto|UpdateIn|DeleteFrom|Table)$`)
)

func TestEachRoomWritesOnlyTheTablesThatItNames(t *testing.T) {
	folders, err := filepath.Glob("*")
	if err != nil {
		t.Fatal(err)
	}
	owners := map[string]string{}
	for _, folder := range append(folders, ".") {
		if folder == "storetest" {
			continue
		}
		declared, written := readRoom(t, folder)
		for _, table := range written {
			if !slices.Contains(declared, table) {
				t.Errorf("package %s writes %s, which its comment does not name", folder, table)
			}
		}
		for _, table := range declared {
			if owner := owners[table]; owner != "" {
				t.Errorf("packages %s and %s both write %s", owner, folder, table)
			}
			owners[table] = folder
		}
	}
	for _, table := range Tables {
		if owners[table.Table] == "" {
			t.Errorf("no package names the table %s", table.Table)
		}
	}
}

// readRoom returns the tables that a package says it writes, and those that its code does write.
func readRoom(t *testing.T, folder string) (declared, written []string) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		if list := declaredTables.FindStringSubmatch(file.Doc.Text()); list != nil && list[1] != "none" {
			declared = strings.Fields(strings.ReplaceAll(list[1], ",", " "))
		}
		ast.Inspect(file, func(node ast.Node) bool {
			written = append(written, tablesWrittenBy(node)...)
			return true
		})
	}
	return declared, written
}

func tablesWrittenBy(node ast.Node) (tables []string) {
	var name, table ast.Expr
	switch node := node.(type) {
	case *ast.BasicLit:
		for _, match := range writtenInSQL.FindAllStringSubmatch(node.Value, -1) {
			tables = append(tables, match[1])
		}
		return tables
	case *ast.KeyValueExpr:
		name, table = node.Key, node.Value
	case *ast.CallExpr:
		generic, _ := node.Fun.(*ast.IndexExpr)
		if generic == nil || len(node.Args) == 0 {
			return nil
		}
		if function, ok := generic.X.(*ast.SelectorExpr); ok {
			name, table = function.Sel, node.Args[0]
		}
	}
	identifier, _ := name.(*ast.Ident)
	literal, _ := table.(*ast.BasicLit)
	if identifier == nil || literal == nil || !makesAWrite.MatchString(identifier.Name) {
		return nil
	}
	return []string{strings.Trim(literal.Value, `"`)}
}
