package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/setting"
)

// A part names a source, a flow or a step, as a [hookonce.ConfigError] does.
type part struct {
	source, flow string
	stepNumber   int
}

// Inbox returns the library's configuration, with no logger and no hooks.
func (c *Config) Inbox() hookonce.Config {
	inbox := hookonce.Config{Flows: c.Flows, Grace: c.Grace, Retention: c.Retention, OutputRetention: c.OutputRetention}
	for _, s := range c.Sources {
		inbox.Sources = append(inbox.Sources, s.Source)
	}
	return inbox
}

// check has the library check what has been read, and reports each mistake at its line.
func (r *reader) check(c hookonce.Config) {
	readingFailed := len(r.errors) > 0
	for _, err := range setting.Split(c.Check()) {
		mistake, ok := errors.AsType[*hookonce.ConfigError](err)
		if !ok {
			r.errors = append(r.errors, remark{text: err.Error()})
			continue
		}
		in, ok := r.parts[part{source: mistake.Source, flow: mistake.Flow, stepNumber: mistake.StepNumber}]
		if !ok {
			r.errors = append(r.errors, remark{text: err.Error()})
			continue
		}
		if !readingFailed || !in.isConsequence(mistake) {
			in.report(mistake)
		}
	}
}

// isConsequence reports whether a mistake only says that something is missing
// because it could not be read, which has been reported already.
func (s *section) isConsequence(mistake *hookonce.ConfigError) bool {
	switch {
	case s.kind == scalar || s.kind == list:
		return true // None of its settings could be read.
	case mistake.Setting == "provider" || mistake.Setting == "action":
		return true
	case mistake.Setting == "secrets":
		return s.foundWrong("secrets") || s.foundWrong("secret_files")
	case mistake.StepNumber > 0 && mistake.Step == "" && !s.get("name").isSet():
		// A step is named after its action, and this one has none.
		return mistake.Setting == "name" || mistake.Setting == "steps"
	}
	return s.foundWrong(s.find(mistake.Setting).name)
}

func (s *section) report(mistake *hookonce.ConfigError) {
	switch {
	case mistake.Setting == "steps" && mistake.StepNumber > 0:
		s.get("name").fail("an earlier step is named %q too; give each its own name", mistake.Step)
	case mistake.Setting == "name":
		s.find("name").fail("%v", mistake.Err) // It quotes the name, so it needs no place before it.
	default:
		s.find(mistake.Setting).fail("%v", mistake)
	}
}

// find returns the value at a path such as "reconcile.api_key". If it is absent,
// the result has the line of the nearest section.
func (s *section) find(path string) value {
	if path == "secrets" {
		return secretsSetting(s)
	}
	at := s.value
	for name := range strings.SplitSeq(path, ".") {
		at = at.field(name)
	}
	return at
}

// foundWrong reports whether reading the section found a mistake in the named setting.
func (s *section) foundWrong(name string) bool {
	return slices.ContainsFunc(s.r.errors[s.from:s.to], func(r remark) bool { return r.setting == name })
}

// blame reports a constructor's errors, each at the setting that it is about,
// unless that setting has been found wrong already.
func (s *section) blame(err error) {
	for _, err := range setting.Split(err) {
		at := s.value
		if wrong, ok := errors.AsType[*setting.Error](err); ok {
			at = s.get(wrong.Name)
		}
		if !s.foundWrong(at.name) {
			at.fail("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
}
