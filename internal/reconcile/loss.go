package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/units"
)

const (
	// showLossFor is how long status goes on showing a loss, though later passes go well.
	showLossFor = 7 * 24 * time.Hour
	// maxLosses is how many it shows. The log has them all.
	maxLosses = 5

	timeInMessage = "2006-01-02 15:04 MST"
)

// A loss is something that the provider forgot before a pass could ask for it.
type loss struct {
	FoundAt time.Time `json:"found_at"`
	Text    string    `json:"text"`
}

// noteForgotten notes whether the list has ceased to reach back to the mark.
func (p *pass) noteForgotten() {
	reach := p.now().Add(-p.profile.KeepsJobs)
	if p.profile.KeepsJobs > 0 && p.from.At.Before(reach) {
		p.forgottenUntil = reach
	}
}

// losses says, a sentence each, what the pass found that it cannot recover.
func (p *pass) losses() (texts []string) {
	name := p.ProviderName()
	if !p.forgottenUntil.IsZero() {
		texts = append(texts, fmt.Sprintf("%s keeps each %s for %s, so any that was missed between %s and %s "+
			"cannot be recovered", name, p.profile.Noun, units.Brief(p.profile.KeepsJobs),
			p.from.At.UTC().Format(timeInMessage), p.forgottenUntil.UTC().Format(timeInMessage)))
	}
	if p.withoutOutput > 0 {
		texts = append(texts, fmt.Sprintf("%s keeps output for %s, so that of %s cannot be recovered",
			name, units.Brief(p.profile.KeepsOutput), p.Count(p.withoutOutput)))
	}
	if p.vanished > 0 {
		texts = append(texts, fmt.Sprintf("%s that %s once listed and now denies cannot be recovered",
			p.Count(p.vanished), name))
	}
	return texts
}

func (r *Reconciler) lossesSetting() string { return "reconcile_losses/" + r.source }

// readLosses returns the source's recent losses, oldest first.
func (r *Reconciler) readLosses(ctx context.Context) ([]loss, error) {
	text, err := store.Read(ctx, r.store, func(v store.View) (string, error) { return v.Setting(r.lossesSetting()) })
	if err != nil {
		return nil, err
	}
	var losses []loss
	_ = json.Unmarshal([]byte(text), &losses) // A note that is absent or damaged is no reason to stop reconciling.
	return slices.DeleteFunc(losses, func(l loss) bool { return time.Since(l.FoundAt) > showLossFor }), nil
}

// updateLosses logs new losses, and stores them after the recent ones. It returns both.
func (r *Reconciler) updateLosses(ctx context.Context, last polls.Report, texts []string) ([]loss, error) {
	if len(texts) == 0 && last.Error == "" {
		return nil, nil // The last report would have named any recent loss.
	}
	losses, err := r.readLosses(ctx)
	if err != nil || len(texts) == 0 {
		return losses, err
	}
	for _, text := range texts {
		r.log.Error(text)
		losses = append(losses, loss{FoundAt: time.Now().UTC(), Text: text})
	}
	losses = losses[max(len(losses)-maxLosses, 0):]
	encoded, err := json.Marshal(losses)
	if err != nil {
		return nil, err
	}
	return losses, r.store.SetSetting(ctx, r.lossesSetting(), string(encoded))
}

// withLosses returns the report that status shows: its error goes on to name the losses.
func withLosses(report polls.Report, losses []loss) polls.Report {
	var texts []string
	if report.Error != "" {
		texts = append(texts, report.Error)
	}
	for _, l := range losses {
		texts = append(texts, fmt.Sprintf("%s (found %s)", l.Text, l.FoundAt.Format(timeInMessage)))
	}
	report.Error = strings.Join(texts, "; ")
	return report
}
