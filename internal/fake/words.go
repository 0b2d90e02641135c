package fake

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

// Words explains the words that steer the fake Sume.
const Words = `Words in the prompt decide what becomes of a job:
  early    its webhook comes before the answer to the submit
  lost     it ends, and its webhook never comes
  slow     it takes much longer
  never    it never ends
  fail     it fails, and is not worth another try
  flaky    it fails with a retryable error, and the next with that prompt succeeds
  busy     it fails with a retryable error every time`

// A planner reads [Words] in prompts.
type planner struct {
	jobTime, slowTime time.Duration

	mu     sync.Mutex
	flaked map[string]bool // The flaky prompts whose last job has failed.
}

func (p *planner) plan(job sumetest.Submission) sumetest.Plan {
	plan := sumetest.Plan{After: p.jobTime}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(job.Prompt), isSeparator) {
		switch word {
		case "early":
			plan.Timing = sumetest.Early
		case "lost":
			plan.Timing = sumetest.Lost
		case "slow":
			plan.After = p.slowTime
		case "never":
			plan.Timing = sumetest.Never
		case "fail":
			plan.Ending.Event = sume.JobFailed
		case "flaky":
			if p.flakes(job.Prompt) {
				plan.Ending = retryableFailure
			}
		case "busy":
			plan.Ending = retryableFailure
		}
	}
	return plan
}

// flakes reports true for every other job with a prompt, starting with the first.
func (p *planner) flakes(prompt string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flaked[prompt] = !p.flaked[prompt]
	return p.flaked[prompt]
}

var retryableFailure = sumetest.Ending{
	Event: sume.JobFailed,
	Error: &sume.JobError{Code: "timeout", Message: "The model timed out.", Retryable: true, NextAction: "retry_later"},
}
