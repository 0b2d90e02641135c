package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// moduleDir is the folder test/, which is the nearest one above the running test with a go.mod.
var moduleDir = func() string {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("the tests must run in their own folders, as go test runs them")
}()

// RepoPath returns the path of a file, given its path from the root of the repository.
//
// The path goes through test/.. and must not be cleaned. Go test runs a test again when a file that
// it has read changes, but only if the file's path begins with the folder of the test's module.
func RepoPath(name string) string { return moduleDir + "/../" + name }

// RepoFile returns the text of a file, given its path from the root of the repository.
func RepoFile(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(RepoPath(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
