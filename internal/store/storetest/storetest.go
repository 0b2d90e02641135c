// Package storetest is the suite that every database must pass.
//
// It speaks only through the verbs of packages store and ops, and knows no time
// but the store's, so a driver passes it unchanged or does not keep the promises.
// No test waits for a lease or a delay: it asks a node whose clock is ahead.
package storetest

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/names"
)

// A Database opens the same database each time it is called, as a restart or
// another node would. The suite closes what it opens.
type Database func() *store.Store

// Renamed returns a create for [Run] whose databases hold the source "sume" under an earlier name.
func Renamed(create func(t *testing.T) Database) func(t *testing.T) Database {
	return func(t *testing.T) Database {
		database := create(t)
		s := database()
		defer s.Close()
		config := rename.Config{Sources: []rename.Source{{Name: "sume", Was: "earlier"}}}
		if _, _, err := names.Declare(t.Context(), s, "inbox", config); err != nil {
			t.Fatal(err)
		}
		return database
	}
}

// Run runs the suite. Create makes an empty database that lasts as long as t.
func Run(t *testing.T, create func(t *testing.T) Database) {
	seedRapid(t)
	tests := slices.Concat(
		acceptTests,
		changeTests,
		claimTests,
		copyTests,
		delayTests,
		eraseTests,
		expectTests,
		failoverTests,
		leaseTests,
		modelTests,
		nodeTests,
		opsTests,
		orderTests,
		pruneTests,
		rollingTests,
		totalsTests,
		ticketTests,
		upkeepTests,
		waitTests,
	)
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			t.Parallel()
			test(t, start(t, create))
		})
	}
}

// A test is named for its function, and gets a node on an empty database.
type test func(*testing.T, *node)
