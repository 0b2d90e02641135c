package save

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/units"
)

// Preview implements [render.Previewer]. Its output has what the body says of each
// file. What only a download could tell, and a link, are made up.
func (x *action) Preview(a *hookonce.Attempt) (render.Preview, error) {
	offline := x.finder
	offline.refetch = nil
	artifacts, err := offline.find(context.Background(), a)
	if err != nil {
		return render.Preview{}, err
	}
	targets, err := x.names.targets(context.Background(), a, artifacts)
	if err != nil {
		return render.Preview{}, err
	}

	var details []render.Detail
	list := make(saved.List, len(targets))
	for i, t := range targets {
		// A made-up host, which could not be fetched from, is just right for a test.
		if u, err := parseWebURL(t.URL); err != nil || !isMadeUp(u) {
			if err := x.fetcher.vet(t.artifact); err != nil {
				return render.Preview{}, fmt.Errorf("artifact %q: %w", t.ID, err)
			}
		}
		list[i] = x.madeUpFile(t)
		details = append(details, render.Detail{Name: "from " + t.host(), Value: list[i].Location})
	}
	return render.Preview{Summary: "save " + units.Count(len(list), "file"), Details: details, Output: outputOf(list)}, nil
}

func (x *action) madeUpFile(t target) saved.File {
	var f saved.File
	f.Artifact = t.ID
	f.Stage = t.Stage
	f.Location = x.to.location(t.name)
	f.Content = t.describe(content{
		size:       t.SizeBytes,
		sha256:     cmp.Or(t.SHA256, strings.Repeat("0", 64)),
		storedType: cmp.Or(t.expectedType(), "application/octet-stream"),
	})
	switch {
	case x.config.Link > 0:
		f.URL = joinURL("https://link.invalid", t.name) + "?signature=made-up"
	case x.config.PublicURL != "":
		f.URL = joinURL(x.config.PublicURL, t.name)
	}
	return f
}
