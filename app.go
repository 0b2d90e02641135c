package hookonce

import (
	"cmp"
	"errors"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
)

// App is the provider of the application's own events, which come in by
// [Inbox.Publish]. Its source takes no deliveries, and so has no secrets:
//
//	hookonce.Source{Name: "shop", Provider: hookonce.App{}}
type App struct{}

// Profile returns the defaults.
func (App) Profile() Profile { return Profile{} }

// Verifier always fails, since nothing is delivered.
func (App) Verifier(string) (Verifier, error) {
	return nil, errors.New("the application's events are published, and not signed")
}

// Identify returns nothing, since a published event has its key and type.
func (App) Identify(Delivery) Identity { return Identity{} }

// ErrBadEvent is wrapped by an error of [Inbox.Publish] that calling again would not mend.
var ErrBadEvent = errors.New("the event is refused")

func (s Source) isApp() bool {
	switch s.Provider.(type) {
	case App, *App:
		return true
	}
	return false
}

// compileApp is [Source.compile] for the provider [App].
func (s Source) compileApp(check checker) *source {
	check.add("name", setting.CheckName(s.Name))
	verifies := len(s.Secrets) > 0 || s.Tolerance != 0 || s.ChallengeToken != ""
	identifies := s.Key != nil || s.Type != nil || s.Each != "" || s.Final != nil || s.Failed != nil
	if verifies || identifies || s.Reconcile != nil {
		check.addf("provider", "its events are published, so it takes no setting but a body limit")
	}
	maxBody := cmp.Or(s.MaxBody, defaultMaxBody)
	if maxBody < 0 || maxBody > setting.MaxBody {
		check.addf("max_body", "its body limit must be between 1 byte and %d MiB", setting.MaxBody>>20)
	}
	return &source{name: s.Name, provider: App{}, publishAs: store.App, maxBody: maxBody, logs: new(deliveryLogs)}
}
