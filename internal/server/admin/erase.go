package admin

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/hookonce/hookonce/internal/ops"
)

func (a api) erase(r *http.Request) (any, error) {
	var c changeRequest
	if err := decodeSelection(r, &c); err != nil {
		return nil, err
	}
	if len(c.Keys) == 0 && !c.DryRun && !c.Yes {
		return nil, fmt.Errorf(`%w: to erase by a filter needs "yes": true; "dry_run": true counts it first`, ops.ErrInvalid)
	}
	f, err := c.filter()
	if err != nil {
		return nil, err
	}
	plan, err := a.ops.PlanErasure(r.Context(), f)
	if err != nil {
		return nil, err
	}
	if c.DryRun {
		return plan.Forecast, nil
	}
	// A caller that hangs up must not leave a customer half erased.
	report, err := a.ops.Erase(context.WithoutCancel(r.Context()), plan)
	if err != nil && len(report.Files) > 0 {
		err = fmt.Errorf("%w; the saved files of what has been erased are: %s", err, strings.Join(report.Files, ", "))
	}
	return report, err
}
