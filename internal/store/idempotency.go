package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// IdempotencyKey returns the key that every attempt of t's step shares. It must never
// change: runs that wait through an upgrade rely on it.
func (t *Task) IdempotencyKey() string {
	parts := []string{cmp.Or(t.keySource, t.Event.Source), t.Event.Key, t.Flow, cmp.Or(t.KeyStep, t.Step), t.Nonce}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
