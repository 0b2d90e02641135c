// Package sample makes up deliveries, for trying an inbox without an account at
// any provider. Nothing in them names a real host.
package sample

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/sender"
)

// A Request describes the delivery to make. ID, Type and File are optional.
type Request struct {
	Source hookonce.Source
	ID     string
	Type   string
	File   *hookonce.Artifact
}

// Delivery makes the delivery up, but does not sign it.
func (r Request) Delivery() (hookonce.Delivery, error) {
	wanted := sender.Sample{ID: r.ID, Type: r.Type, File: r.File}
	d := sender.JSON(`{"sample":%s}`, wanted.IDOrNew("evt_"))
	sampler, hasShape := r.Source.Provider.(sender.Sampler)
	var err error
	if hasShape {
		d, err = sampler.Sample(wanted)
		if err != nil {
			return d, err
		}
	}
	// JSON may escape the name at the end of the URL, but neither the id before it nor a data: URL.
	hasText := func(text string) bool { return bytes.Contains(d.Body, []byte(text)) }
	if r.File != nil && !hasText(r.File.ID) && !hasText(r.File.URL) {
		return d, errors.New("this sample has no place for a file; that of a job which has succeeded has one, " +
			"for a provider whose bodies link to files")
	}

	// The source may look for its key or type where the provider's sample has nothing.
	// Its selectors were checked when the configuration was loaded.
	typeSelectors, _ := event.ParseSelectors(r.Source.Type)
	if err := fill(&d, typeSelectors, cmp.Or(r.Type, "sample")); err != nil {
		return d, err
	}
	keySelectors, _ := event.ParseSelectors(r.Source.Key)
	if err := fill(&d, keySelectors, wanted.IDOrNew("evt_")); err != nil {
		return d, err
	}
	if !hasShape {
		// A header that such a provider keeps may be one that it signs, so each needs a value.
		for _, name := range r.Source.Provider.Profile().Headers {
			d.Header.Set(name, cmp.Or(d.Header.Get(name), "sample"))
		}
	}
	if r.Source.Each != "" {
		d.Body, err = batchOf(d.Body, r.Source.Each)
	}
	return d, err
}

// batchOf returns a body that has a list of one member at path.
func batchOf(member []byte, path string) ([]byte, error) {
	list := slices.Concat([]byte("["), bytes.TrimSpace(member), []byte("]"))
	path = event.BodyPath(path)
	if path == "@this" {
		return list, nil
	}
	// "entry.#.changes|@flatten" finds the list at "entry.0.changes".
	path, _, _ = strings.Cut(path, "|")
	return sjson.SetRawBytes([]byte("{}"), strings.ReplaceAll(path, "#", "0"), list)
}

// fill puts value wherever one of the selectors finds nothing in d.
func fill(d *hookonce.Delivery, selectors event.Selectors, value string) error {
	for _, selector := range selectors {
		switch {
		case selector.Header != "" && d.Header.Get(selector.Header) == "":
			d.Header.Set(selector.Header, value)
		case selector.Path != "" && event.ParseJSON(d.Body).ID(selector.Path) == "":
			body, err := sjson.SetBytes(d.Body, selector.Path, value)
			if err != nil {
				return err
			}
			d.Body = body
		}
	}
	return nil
}
