package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestEmptyValuesAreRefusedBeforeTheStoreIsOpened(t *testing.T) {
	for _, args := range [][]string{
		{"skip", "--problem", "", "--yes"},
		{"erase", "--source", "sume", "--type", " ", "--yes"},
		{"retry", ""},
		{"replay", "job_1", "--flow="},
		{"events", "list", "--state", ""},
		{"events", "expected", "--source", ""},
		{"wait", "job_1", "--flow", ""},
		{"reconcile", "--source", ""},
		{"status", "--db", ""},
	} {
		root := new(app).root()
		root.SetArgs(append([]string{"--db", filepath.Join(t.TempDir(), "none.db")}, args...))
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "is empty") {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
