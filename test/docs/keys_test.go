package docs

import (
	"regexp"
	"strings"
	"testing"
)

// readsKey matches the calls by which the file's reader and the providers ask for a key.
var readsKey = regexp.MustCompile(`(?:\.(?:get|need|Text|Pattern|Selector|Required)\(|Setting += )"([a-z_]+)"`)

func TestConfigurationPageNamesEveryKey(t *testing.T) {
	page := files(t, "docs/configuration.md")["docs/configuration.md"]
	found := 0
	for file, code := range files(t, "internal/config/*.go", "internal/reconcile/config.go", "provider/*/*.go") {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, call := range readsKey.FindAllStringSubmatch(code, -1) {
			found++
			if !regexp.MustCompile("[`.]" + call[1] + "[`.]").MatchString(page) {
				t.Errorf("%s reads the key %s, which the page does not name", file, call[1])
			}
		}
	}
	if found == 0 {
		t.Error("no key was found in the code")
	}
}
