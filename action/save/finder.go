package save

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/sume"
)

// A finder finds the artifacts of an event.
type finder struct {
	from       bodyPaths
	allowEmpty bool
	refetch    func(context.Context, hookonce.Event) ([]byte, error)
}

func newFinder(c Config) (finder, error) {
	from, err := parseBodyPaths(c.From)
	return finder{from: from, allowEmpty: c.AllowEmpty, refetch: c.Refetch}, err
}

// find returns what there is to save. If that is nothing, and ought to be
// something, it fails, so that no later step announces a file that is not there.
func (f finder) find(ctx context.Context, a *hookonce.Attempt) ([]artifact, error) {
	lister, advice := f.listerFor(a.Provider)
	list, due, err := lister.Artifacts(a.Event)
	if err != nil {
		return nil, hookonce.Permanent(err)
	}
	if len(list) == 0 && due && f.refetch != nil {
		list, due, err = f.listAgain(ctx, lister, a.Event)
		if err != nil {
			return nil, fmt.Errorf("the job has no artifacts, and asking for it again failed: %w", err)
		}
	}
	if len(list) == 0 && due && !f.allowEmpty {
		err := fmt.Errorf("the job has no artifacts%s; if that is to be expected, set allow_empty", advice)
		return nil, retry.Refused(err)
	}

	var artifacts []artifact
	for _, listed := range list {
		if art := newArtifact(listed); !slices.Contains(artifacts, art) {
			artifacts = append(artifacts, art)
		}
		if len(artifacts) > files.MaxPerStep {
			return nil, hookonce.Permanent(fmt.Errorf("the job lists %d files, and a step saves %d at most; none was saved",
				len(list), files.MaxPerStep))
		}
	}
	return artifacts, nil
}

// listerFor returns what reads a provider's bodies, and what to add to the error if it finds nothing.
func (f finder) listerFor(provider hookonce.Provider) (_ hookonce.ArtifactLister, advice string) {
	own, knowsFiles := provider.(hookonce.ArtifactLister)
	switch {
	case len(f.from) > 0:
		return pathLister{paths: f.from, provider: own}, " at the paths in from (" + strings.Join(f.from, ", ") + ")"
	case knowsFiles:
		return own, ""
	}
	return shapeLister{}, " that can be found; " + adviseFrom
}

func (f finder) listAgain(
	ctx context.Context, lister hookonce.ArtifactLister, e hookonce.Event,
) (list []hookonce.Artifact, due bool, err error) {
	e.Body, err = f.refetch(ctx, e)
	if err != nil {
		return nil, false, err
	}
	return lister.Artifacts(e)
}

const adviseFrom = "set from to the JSON paths of the body's file URLs"

// A shapeLister stands in for a provider that does not know its files. It reads a
// body as Replicate's or as Sume's, whichever it looks like, so that their webhooks
// can also come through a general provider such as standard or hmac.
type shapeLister struct{}

func (shapeLister) Artifacts(e hookonce.Event) (list []hookonce.Artifact, due bool, err error) {
	body := event.ParseJSON(e.Body)
	if body == nil {
		return nil, false, errors.New("the body is not JSON; if it is a form, " + adviseFrom)
	}
	if body.ID("id") != "" && body.ID("status") != "" && !body.Get("job_id").Exists() {
		return replicate.Provider{}.Artifacts(e)
	}
	list, due, err = sume.Provider{}.Artifacts(e)
	if err != nil {
		return nil, false, fmt.Errorf("%w; %s", err, adviseFrom)
	}
	return list, due, nil
}
