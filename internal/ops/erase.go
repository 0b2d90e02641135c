package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// Erase implements [api.Operations].
func (o Ops) Erase(ctx context.Context, r api.EraseRequest) (api.EraseReport, error) {
	switch {
	case r.List && !r.DryRun:
		return api.EraseReport{}, errListWithoutDryRun
	case len(r.Keys) == 0 && !r.DryRun && !r.Yes:
		return api.EraseReport{}, invalid(`to erase by a filter needs "yes": true; "dry_run": true counts it first`)
	}
	e, err := o.findErasure(ctx, r.Filter, r.Selection)
	if err != nil {
		return api.EraseReport{}, err
	}
	if r.DryRun {
		return e.forecast(r.List), nil
	}
	selection := auditSelection(r.Filter)
	// What was typed may be the id of an expectation, which is erased. An event's key stays.
	selection.Keys = convertAll(e.events, func(ref store.Ref) string { return ref.Key })
	entry := audit.New(ctx, audit.Erase, selection)
	if len(e.events)+len(e.expectations) == 0 { // No commit will record it.
		if err := audit.Write(ctx, o.store, entry); err != nil {
			return api.EraseReport{}, err
		}
	}
	return o.erase(ctx, e, entry)
}

// erase carries out an erasure. After an error, the report says what was erased so far.
func (o Ops) erase(ctx context.Context, e *erasure, entry audit.Entry) (report api.EraseReport, err error) {
	report.Files = []string{}
	erase := func(events []store.Ref, jobs []expectations.Job) error {
		erased, err := upkeep.Erase(ctx, o.store, events, jobs, entry)
		report.Events += erased.Events
		report.Expectations += erased.Expectations
		report.SkippedRuns += erased.SkippedRuns
		return err
	}

	if err := changes.ForgetRequests(ctx, o.store, e.isMentionedIn); err != nil {
		return report, err
	}
	if err := erase(e.events, e.expectations); err != nil {
		return report, err
	}
	// A job may have been bound, or an alert raised, since the plan was made. After the erasure none can be.
	planned := len(e.events)
	if err := e.addRelated(ctx, o); err != nil {
		return report, err
	}
	if err := erase(e.events[planned:], nil); err != nil {
		return report, err
	}
	if err := o.removeFiles(ctx, slices.Concat(e.events, e.earlier), &report); err != nil {
		return report, err
	}
	report.ClearingPending, err = o.scrubUnlessServed(ctx)
	return report, err
}

// scrubUnlessServed clears erased bytes from the store's files, unless a running
// server will do so. It reports whether any are left.
func (o Ops) scrubUnlessServed(ctx context.Context) (isPending bool, err error) {
	published, err := read(ctx, o, nodes.ReadPublished)
	if err == nil && published.Live == 0 {
		err = upkeep.Scrub(ctx, o.store)
	}
	if err != nil && !errors.Is(err, store.ErrBusy) {
		return true, fmt.Errorf("the rows are erased, but their bytes are still in the store's files: %w", err)
	}
	return read(ctx, o, func(v store.View) (bool, error) { return upkeep.IsScrubPending(o.store, v) })
}

// isMentionedIn reports whether the request of a retry, replay or skip may hold some of what e erases.
func (e *erasure) isMentionedIn(text string) bool {
	request, err := parseStoredRequest(text)
	if len(e.events)+len(e.expectations) == 0 || err != nil {
		return false
	}
	f := request.Filter
	values := slices.AppendSeq(slices.Clone(f.LabelValues), maps.Values(f.Labels))
	values = append(values, strings.TrimSpace(f.Search))
	if words := labelInWords.FindStringSubmatch(strings.TrimSpace(f.Search)); words != nil {
		values = append(values, words[2])
	}
	hasErasedLabel := slices.ContainsFunc(values, func(value string) bool { return value != "" && e.labels[value] })
	return hasErasedLabel || f.Error != "" || len(f.Match) > 0
}
