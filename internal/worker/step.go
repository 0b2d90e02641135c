package worker

import (
	"context"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// A step is a lane with the two ways to work on its runs. The lane's plan says which is
// in use, and a reload can switch from one to the other.
type step struct {
	lane   *lane.Lane
	local  *runner
	pulled *pull.Step
}

// setPlan replaces the plan. Nil means that the step has been removed.
func (s *step) setPlan(p *plan.Plan) {
	s.lane.SetPlan(p)
	if p == nil || p.IsPulled() {
		s.local.forgetOutage()
	}
	if p == nil || !p.IsPulled() {
		s.pulled.DismissClaims()
	}
}

// run leases the step's runs until ctx ends. Their tasks go on until taskCtx ends.
func (s *step) run(ctx, taskCtx context.Context) {
	defer s.local.stop()
	for ctx.Err() == nil {
		wait := sleep.Forever
		switch p := s.lane.Plan(); {
		case p == nil:
		case p.IsPulled():
			wait = s.pulled.Dispatch(taskCtx, p)
		default:
			wait = s.local.dispatch(taskCtx, p)
		}
		if wait > 0 {
			s.lane.Wait(ctx, wait)
		}
	}
}
