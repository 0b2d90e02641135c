package api

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/hookonce/hookonce/test/rig"
)

var (
	codeInMarkdown = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	word           = regexp.MustCompile(`\w+`)
	qualifiedName  = regexp.MustCompile(`(?:^|[^\w./])([a-z]+)\.([A-Z]\w*)`)
)

// shownCode returns the code of the manual and of the examples, by file.
func shownCode(t *testing.T) map[string]string {
	code := map[string]string{}
	err := fs.WalkDir(os.DirFS(rig.RepoPath("")), ".", func(file string, entry fs.DirEntry, err error) error {
		isExample := strings.HasPrefix(file, "examples/") || strings.HasPrefix(path.Base(file), "example")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case path.Ext(file) == ".md" && (file == "README.md" || path.Dir(file) == "docs"):
			code[file] = strings.Join(codeInMarkdown.FindAllString(rig.RepoFile(t, file), -1), "\n")
		case path.Ext(file) == ".go" && isExample:
			code[file] = rig.RepoFile(t, file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return code
}

// shownWords returns every word of that code. Markdown has no types, so a name counts as shown in every package that has it.
func shownWords(t *testing.T) map[string]bool {
	words := map[string]bool{}
	for _, code := range shownCode(t) {
		for _, w := range word.FindAllString(code, -1) {
			words[w] = true
		}
	}
	return words
}

// The examples are compiled, and the manual is not.
func TestEveryNameInTheManualExists(t *testing.T) {
	byName := map[string]*packages.Package{}
	for _, p := range public(t, packages.NeedTypes) {
		byName[p.Name] = p
	}
	delete(byName, "hmac") // The manual also shows the standard library's package of that name.
	for file, code := range shownCode(t) {
		for _, name := range qualifiedName.FindAllStringSubmatch(code, -1) {
			if p := byName[name[1]]; p != nil && path.Ext(file) == ".md" && p.Types.Scope().Lookup(name[2]) == nil {
				t.Errorf("%s shows %s.%s, which does not exist", file, name[1], name[2])
			}
		}
	}
}
