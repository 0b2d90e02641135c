// Package commands tests, on the built binary, the commands with which an operator reads and changes a store.
package commands

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
