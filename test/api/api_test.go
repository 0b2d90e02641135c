// Package api holds the module to its promises about Go code.
package api

import (
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/hookonce/hookonce/test/rig"
)

const module = "github.com/hookonce/hookonce"

var update = flag.Bool("update", false, "record additions to the API in api.txt")

// public loads the packages that other modules can use.
func public(t *testing.T, mode packages.LoadMode) []*packages.Package {
	t.Helper()
	all, err := packages.Load(&packages.Config{Mode: mode | packages.NeedName}, module, module+"/api", module+"/action/...", module+"/provider/...", module+"/store/...")
	if err != nil || len(all) == 0 || packages.PrintErrors(all) > 0 {
		t.Fatalf("loading the packages: %v", err)
	}
	return slices.DeleteFunc(all, func(p *packages.Package) bool { return strings.Contains(p.PkgPath, "/internal/") })
}

func TestShownAPIOnlyGrows(t *testing.T) {
	words := shownWords(t)
	var now, shown []string
	for _, p := range public(t, packages.NeedTypes) {
		for _, f := range features(p.Types) {
			now = append(now, f.line)
			if words[f.name] {
				shown = append(shown, f.line)
			}
		}
	}
	slices.Sort(shown)
	recorded, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := slices.Collect(strings.Lines(string(recorded)))

	for _, feature := range promised {
		if !slices.Contains(now, feature) {
			t.Errorf("lost or changed: %s", feature)
		}
	}
	if *update && !t.Failed() {
		kept := slices.Concat(promised, shown) // A promise stands when the manual no longer shows it.
		slices.Sort(kept)
		if err := os.WriteFile("api.txt", []byte(strings.Join(slices.Compact(kept), "")), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, feature := range shown {
		if !slices.Contains(promised, feature) {
			t.Errorf("the manual or an example now shows this; record it with -update: %s", feature)
		}
	}
}

// A feature is one thing that a program can rely on.
type feature struct{ name, line string }

// features returns those of a package. A whole interface is one, since a new method breaks those who implement it.
func features(p *types.Package) (all []feature) {
	add := func(name, format string, args ...any) {
		line := strings.TrimPrefix(p.Path(), "github.com/hookonce/") + ": " + fmt.Sprintf(format, args...) + "\n"
		if token.IsExported(name) {
			all = append(all, feature{name: name, line: line})
		}
	}
	for _, name := range p.Scope().Names() {
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			add(name, "const %s %s = %s", name, spell(object.Type()), object.Val())
		case *types.TypeName:
			if object.Exported() {
				typeFeatures(object, add)
			}
		default:
			add(name, "%s %s", name, spell(object.Type()))
		}
	}
	return all
}

func typeFeatures(t *types.TypeName, add func(name, format string, args ...any)) {
	s, isStruct := t.Type().Underlying().(*types.Struct)
	switch {
	case isStruct:
		add(t.Name(), "type %s struct", t.Name())
		for i := range s.NumFields() {
			f := s.Field(i)
			add(f.Name(), "%s.%s %s", t.Name(), f.Name(), strings.TrimSpace(spell(f.Type())+" "+s.Tag(i)))
		}
	case t.Type().String() == module+"/api.Operations": // The manual says that it gains methods.
		for m := range types.NewMethodSet(t.Type()).Methods() {
			add(m.Obj().Name(), "(%s).%s %s", t.Name(), m.Obj().Name(), spell(m.Type()))
		}
	default:
		add(t.Name(), "type %s %s", t.Name(), spell(t.Type().Underlying()))
	}
	byValue := types.NewMethodSet(t.Type())
	for m := range types.NewMethodSet(types.NewPointer(t.Type())).Methods() {
		receiver := "*" + t.Name()
		if byValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) != nil {
			receiver = t.Name()
		}
		add(m.Obj().Name(), "(%s).%s %s", receiver, m.Obj().Name(), spell(m.Type()))
	}
}

// parameterName matches a name before its type. Callers cannot rely on it.
var parameterName = regexp.MustCompile(`(\(|, )\w+ `)

func spell(t types.Type) string {
	return parameterName.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "$1")
}

func TestRootPackageBringsNoDriverOrSDK(t *testing.T) {
	allowed := []string{"github.com/tidwall/", "github.com/dustin/go-humanize", "golang.org/x/time/", module + "/api", module + "/internal/"}
	root := slices.DeleteFunc(public(t, packages.NeedImports|packages.NeedDeps|packages.NeedModule), func(p *packages.Package) bool { return p.PkgPath != module })
	packages.Visit(root, nil, func(p *packages.Package) {
		isAllowed := slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(p.PkgPath, prefix) })
		if p.Module != nil && p.PkgPath != module && !isAllowed {
			t.Errorf("the root package depends on %s", p.PkgPath)
		}
	})
}

func TestLibraryDoesNotDependOnTheBinary(t *testing.T) {
	binary := regexp.MustCompile(`^` + module + `/(cmd|test|internal/(cli|config$|server|testbed))\b`)
	packages.Visit(public(t, packages.NeedImports|packages.NeedDeps), nil, func(p *packages.Package) {
		if binary.MatchString(p.PkgPath) {
			t.Errorf("a public package depends on %s", p.PkgPath)
		}
	})
}

func TestEveryPublicPackageHasAnExample(t *testing.T) {
	for _, p := range public(t, packages.NeedFiles) {
		files, _ := filepath.Glob(filepath.Join(p.Dir, "example*_test.go"))
		if !slices.ContainsFunc(files, func(file string) bool {
			text, _ := os.ReadFile(file)
			return strings.Contains(string(text), "\nfunc Example")
		}) {
			t.Errorf("%s has no example", p.PkgPath)
		}
	}
}

func TestUsersDownloadNoBrowserDriverOrProviderClient(t *testing.T) {
	requirements := rig.RepoFile(t, "go.mod")
	for _, unwanted := range []string{"github.com/chromedp/", "github.com/stripe/", "github.com/google/go-github/", "github.com/replicate/"} {
		if strings.Contains(requirements, unwanted) {
			t.Errorf("go.mod requires %s; tests that need it belong in the module test/", unwanted)
		}
	}
}
