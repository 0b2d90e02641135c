// Package deploy tests, on the built binary, the container image and the recipes for each platform.
package deploy

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
