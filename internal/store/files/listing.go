package files

import (
	"cmp"
	"crypto/rand"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// linkKeySetting names the key that signs links. It is kept in the store, so that
// a link outlives a restart, and every node and command can sign one.
const linkKeySetting = "link_key"

// PutLinkKey stores key or, if that is "", makes sure that there is one.
func PutLinkKey(t *store.Txn, key string) error {
	t.Lock([]string{linkKeySetting})
	known, err := t.Setting(linkKeySetting)
	if err != nil || key == "" && known != "" {
		return err
	}
	return t.SetSetting(linkKeySetting, cmp.Or(key, rand.Text()+rand.Text()))
}

// A Signer is all that it takes to sign and check links.
type Signer struct {
	Key          string
	Destinations Destinations
}

// ReadSigner returns the present signer.
func ReadSigner(v store.View) (s Signer, err error) {
	if s.Key, err = v.Setting(linkKeySetting); err != nil {
		return s, err
	}
	s.Destinations, err = ReadDestinations(v)
	return s, err
}

// A Listing is some files as a transaction saw them, with what it takes to sign their links after it has ended.
type Listing struct {
	Files  []File
	Signer *Signer // Nil if there are no files.
	ReadAt time.Time
}

// ListingOf returns the listing of some files.
func ListingOf(v store.View, all []File) (Listing, error) {
	if len(all) == 0 {
		return Listing{}, nil
	}
	signer, err := ReadSigner(v)
	return Listing{Files: all, Signer: &signer, ReadAt: v.Now()}, err
}

// List returns the listing of an event's files.
func List(v store.View, event int64) (Listing, error) {
	all, err := Of(v, event)
	if err != nil {
		return Listing{}, err
	}
	return ListingOf(v, all)
}
