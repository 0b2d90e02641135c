// Package files tests, on the built binary, saving files, and the links to them.
package files

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
