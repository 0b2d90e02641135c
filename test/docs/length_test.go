package docs

import (
	"strings"
	"testing"
)

func TestManualStaysShort(t *testing.T) {
	words := 0
	for _, text := range files(t, "README.md", "docs/*.md") {
		words += len(strings.Fields(text))
	}
	if words >= 25_000 {
		t.Errorf("the manual has %d words, and must stay under 25,000", words)
	}
}

func TestFirstPageStaysShort(t *testing.T) {
	if words := len(strings.Fields(files(t, "docs/start.md")["docs/start.md"])); words > 1000 {
		t.Errorf("the page has %d words, and may have 1,000", words)
	}
}
