// Package upkeep has the jobs that go through a whole store: retention, erasure, copying,
// verifying, and correcting times after the clock was put back.
//
// Each works a page at a time, so that deliveries wait little. They change rows through the
// rooms that own them. The exception is a copy, which fills every table of an empty store.
//
// Tables written: none.
package upkeep
