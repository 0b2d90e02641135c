package setting_test

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/setting"
)

func TestNameIsSafeInPathsFlagsAndKeys(t *testing.T) {
	for name, ok := range map[string]bool{
		"sume": true, "_1": true, "Shop-2.eu": true, strings.Repeat("x", 64): true,
		"": false, strings.Repeat("x", 65): false, "-flag": false, "..": false,
		"a/b": false, "a b": false, "a\n": false, "a\x00b": false, "café": false,
	} {
		if err := setting.CheckName(name); (err == nil) != ok {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
