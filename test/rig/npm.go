package rig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
)

// DependOn makes go test run the test again when one of the repository's files that match the patterns changes.
// It is for files that only another program reads.
func DependOn(t testing.TB, patterns ...string) {
	t.Helper()
	repository := os.DirFS(RepoPath("."))
	for _, pattern := range patterns {
		paths, _ := fs.Glob(repository, pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			_, _ = fs.Stat(repository, path)
		}
	}
}

// Tool runs a program in a folder, with the tester's own environment, and returns its output. It must succeed.
func Tool(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// NPMProject returns a new folder in which npm has installed the package hookonce from its tarball, with no network.
// Each of binaries is an argument of clients/typescript/pack.js, such as linux-x64=PATH.
func NPMProject(t testing.TB, binaries ...string) string {
	t.Helper()
	testbed.SkipIfShort(t, "it builds the npm package")
	client := RepoPath("clients/typescript")
	if _, err := os.Stat(client + "/node_modules/typescript"); err != nil {
		testbed.Missing(t, "TypeScript; run npm ci in clients/typescript")
	}
	DependOn(t, "clients/typescript/*.js*", "clients/typescript/src/*", "clients/typescript/bin/*", "docs/openapi.yaml")

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	Tool(t, dir, "node", append([]string{client + "/pack.js", "1.2.3", "."}, binaries...)...)
	tarballs, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	install := []string{"install", "--offline", "--ignore-scripts", "--no-audit", "--no-fund"}
	install = append(install, client+"/node_modules/standardwebhooks")
	Tool(t, dir, "npm", append(install, tarballs...)...)
	return dir
}
