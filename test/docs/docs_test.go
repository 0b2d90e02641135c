// Package docs checks that the manual is true, as far as a program can.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/test/rig"
)

// repository is read through [rig.RepoPath], so that go test notices when a page changes.
var repository = os.DirFS(rig.RepoPath("."))

// files returns the text of each file that matches a pattern, by its path in the repository.
func files(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := fs.Glob(repository, pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := fs.ReadFile(repository, path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	variable  = regexp.MustCompile(`\$\{(\w+)\}`)
)

// configurations returns every sample of hookonce.yaml, by where it stands.
func configurations(t *testing.T) map[string]string {
	all := files(t, "examples/*.yaml", "packaging/hookonce.yaml", "packaging/*/hookonce.yaml")
	for page, text := range files(t, "*.md", "docs/*.md") {
		for i, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			all[fmt.Sprintf("%s, block %d", page, i+1)] = block[1]
		}
	}
	return all
}

// load reads text as the configuration, with a value for each of its variables.
func load(t *testing.T, text string) error {
	const secret = "whsec_c2VjcmV0LW9mLXRoZS1tYW51YWwtMTIzNA=="
	t.Setenv("SUME_COM_WEBHOOK_SIGNING_SECRET", secret)
	t.Setenv("SUME_API_KEY", "sume_live_manual")
	for _, use := range variable.FindAllStringSubmatch(text, -1) {
		switch name := use[1]; {
		case name == "SMTP_URL":
			t.Setenv(name, "smtp://127.0.0.1:2525")
		case name == "DATABASE_URL":
			t.Setenv(name, "postgres://127.0.0.1/hookonce")
		case name == "BUCKET_NAME":
			t.Setenv(name, "media")
		case strings.HasSuffix(name, "_TOKEN"): // No two operators may share one.
			t.Setenv(name, "the-value-of-"+name)
		case strings.HasSuffix(name, "_URL"):
			t.Setenv(name, "http://127.0.0.1:3000/")
		default:
			t.Setenv(name, secret)
		}
	}
	dir := t.TempDir()
	for file, content := range map[string]string{"hookonce.yaml": text, "secrets": secret} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flags := config.Flags{Config: filepath.Join(dir, "hookonce.yaml")}
	if strings.HasPrefix(text, "# For one container") {
		flags.URL = "https://hooks.example.com" // Each platform's recipe gives it.
	}
	_, err := config.Load(flags)
	return err
}

func TestEveryConfigurationLoads(t *testing.T) {
	for name, text := range configurations(t) {
		t.Run(name, func(t *testing.T) {
			if err := load(t, text); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestProviderOfTheManualIsTheOneThatRuns(t *testing.T) {
	texts := files(t, "docs/adding-a-provider.md", "example_provider_test.go")
	_, code, _ := strings.Cut(texts["docs/adding-a-provider.md"], "```go\n")
	if code, _, _ = strings.Cut(code, "```"); code == "" || !strings.Contains(texts["example_provider_test.go"], code) {
		t.Error("the page and the example differ")
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for page, text := range files(t, "*.md", "*/*.md", "*/*/README.md") {
		for _, l := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := page, l[2]
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := fs.Stat(repository, target); err != nil || anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s has a link to nowhere: %s", page, l[0])
			}
		}
	}
}

func anchors(page string) (all []string) {
	text, _ := fs.ReadFile(repository, page)
	for _, h := range heading.FindAllStringSubmatch(string(text), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}
