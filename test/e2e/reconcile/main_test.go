// Package reconcile tests, on the built binary, finding the jobs whose webhooks never came.
package reconcile

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
