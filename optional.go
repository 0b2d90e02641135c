package hookonce

import "time"

// This file declares the optional interfaces of an [Action] and a [Provider].
//
// A few more are only for this module's own actions and providers, and are declared beside
// the internal types that they use: render.Previewer, setting.Checker and saved.Saver for
// an action, and reconcile.Provider and those of package sender for a provider.

// A TimeoutDefaulter is an [Action] whose steps need another timeout than the usual 30 s.
type TimeoutDefaulter interface {
	// DefaultTimeout returns the timeout of a step that sets none. A negative one means no timeout.
	DefaultTimeout() time.Duration
}

// An IdleConnectionCloser is an [Action] that keeps connections open between attempts.
type IdleConnectionCloser interface {
	// CloseIdleConnections is called when the action's flow has been replaced, and
	// again after each attempt that was still under way then.
	CloseIdleConnections()
}

// A PulledAction is an [Action] that leaves its step to workers, so that its Do is never
// called. Package action/pull makes one, and [Inbox.WorkHandler] serves the workers.
type PulledAction interface {
	// AdmitsWorker reports whether a worker with this token may take the step's tasks.
	AdmitsWorker(token string) bool
}

// A FileMaker is an [Action] whose step may make files of its own, as those of packages exec and pull do.
type FileMaker interface {
	// FileSaver returns what the step saves its files with, or nil.
	FileSaver() FileSaver
}

// A PublicKeyProvider is a [Provider] whose sender publishes the keys that check its
// signatures. A source of such a provider has no secrets.
type PublicKeyProvider interface {
	// Verify is like a [Verifier].
	Verify(Delivery) (signedAt time.Time, err error)
}

// A StatusProvider is a [Provider] that posts a job many times, each under the key
// "id:status". An expectation then names the job's id, and only a final status meets it.
type StatusProvider interface {
	// Statuses returns those of a job that goes on, and those of one that has ended.
	Statuses() (ongoing, final []string)
}

// An ArtifactLister is a [Provider] that knows where its events name their files.
// The save action asks the provider of an event's source, if it has this method.
type ArtifactLister interface {
	// Artifacts returns the files that an event's body names, in the body's order.
	//
	// Due reports whether such an event ought to have files. It is false for a job
	// that failed or is still running, so that an empty list is then no fault.
	//
	// An error means that this body will never yield its files, and is permanent.
	Artifacts(Event) (list []Artifact, due bool, err error)
}

// A ProbeDetector is a [Provider] whose sender tests an endpoint with requests that it does not sign.
type ProbeDetector interface {
	// IsProbe reports whether a delivery, which has not been verified, is such a test.
	// It is then answered with an empty 200, and nothing is stored.
	IsProbe(Delivery) bool
}
