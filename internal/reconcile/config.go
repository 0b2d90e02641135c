package reconcile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/units"
)

// The names of the settings that have a field in [Config] though not every provider takes them.
const (
	JobsSetting   = "jobs"
	PrefixSetting = "idempotency_key_prefix"
)

// Config has the fields of hookonce.Reconcile, which describes them. One converts to the other.
type Config struct {
	APIKey               string
	BaseURL              string
	Every                time.Duration
	Grace                time.Duration
	Lookback             time.Duration
	AllJobs              bool
	IdempotencyKeyPrefix string
	WebhookURL           string
	Options              map[string]string
}

func (c Config) checkTimes() error {
	check := func(name string, d time.Duration) error {
		if d < 0 {
			return setting.Errorf(name, "cannot be negative")
		}
		return nil
	}
	return errors.Join(check("every", c.Every), check("grace", c.Grace), check("lookback", c.Lookback))
}

// checkUnderstood refuses the settings that the provider would ignore.
func (c Config) checkUnderstood(provider Provider) error {
	var errs []error
	check := func(name string, isUnderstood bool) {
		if !isUnderstood {
			errs = append(errs, setting.Errorf(name, "is not a setting of this provider's reconciler"))
		}
	}
	understood := provider.ReconcileSettings()
	check(JobsSetting, !c.AllJobs || slices.Contains(understood, JobsSetting))
	check(PrefixSetting, c.IdempotencyKeyPrefix == "" || slices.Contains(understood, PrefixSetting))
	for _, name := range slices.Sorted(maps.Keys(c.Options)) {
		check(name, name != JobsSetting && name != PrefixSetting && slices.Contains(understood, name))
	}
	return errors.Join(errs...)
}

// checkInTime refuses times with which a job could be forgotten before its turn came.
func (c Config) checkInTime(p Profile) error {
	limit := cmp.Or(p.KeepsOutput, p.KeepsJobs)
	if limit == 0 || c.Every+c.Grace < limit {
		return nil
	}
	name := "every"
	if c.Grace > c.Every {
		name = "grace"
	}
	return setting.Errorf(name, "is too long: every and grace must add up to less than %s, "+
		"after which what was missed cannot be had", units.Brief(limit))
}
