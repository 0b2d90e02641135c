package hookonce

import (
	"fmt"

	"github.com/hookonce/hookonce/internal/secret"
)

// addSecrets adds the signing secrets and API keys of sources to a set.
func addSecrets(set *secret.Set, sources []Source) {
	for _, s := range sources {
		set.Add(s.Secrets...)
		if s.Reconcile != nil {
			set.Add(s.Reconcile.APIKey)
		}
	}
}

// hideInPanic is deferred around a user's code. The worker makes an error of a
// panic, so the panic goes on without the secrets that its value held.
func (in *Inbox) hideInPanic() {
	if value := recover(); value != nil {
		panic(in.secrets.Hide(fmt.Sprint(value)))
	}
}
