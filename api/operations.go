// Package api is what an operator or an application can ask of Hookonce.
//
// [Operations] has two implementations, which give the same answers: Inbox.Operations in package
// hookonce works on the store, and [Client] calls a server over HTTP. The commands, the console
// and the HTTP routes are built on it, and docs/openapi.yaml is generated from this package.
package api

import (
	"context"
	"io"
)

//go:generate go test ../test/openapi -count=1 -update

// Operations is all that can be asked. A request that is refused returns an [*Error].
//
// Later releases add methods, so embed the interface if you wrap or fake it.
type Operations interface {
	// Events lists events, newest first.
	Events(context.Context, ListRequest) (EventPage, error)
	// Event returns one event with its attempts and outputs, and can wait for its runs to end.
	Event(context.Context, EventRequest) (*EventDetail, error)
	// Body returns an event's body, byte for byte.
	Body(context.Context, BodyRequest) ([]byte, error)
	// Input returns an event as its steps get it. It refuses one that has no body.
	Input(context.Context, InputRequest) (Input, error)
	// OpenFile opens one of an event's saved files. The caller closes it.
	OpenFile(context.Context, FileRequest) (io.ReadSeekCloser, error)
	// Story returns all that has happened to an event, and what decides how it goes on.
	Story(context.Context, StoryRequest) (Story, error)
	// Received says which of some keys a source has, and when each first came.
	Received(context.Context, ReceivedRequest) (Received, error)
	// Publish accepts one of the application's own events. A key that is known starts no work.
	Publish(context.Context, PublishRequest) (Published, error)

	// Expect records that a job is submitted. The same request again changes nothing, not even the deadline.
	Expect(context.Context, ExpectRequest) (Expected, error)
	// Expectation returns the expectation of a job with its progress, and can wait for that to be final.
	Expectation(context.Context, ExpectationRequest) (Expected, error)
	// Again opens an expectation for another try, with a new webhook URL and idempotency key.
	// A repeat gets the same answer, and any other key than the latest try's is a conflict.
	Again(context.Context, AgainRequest) (Expected, error)
	// Expectations lists the expectations that are open or overdue, newest first. It takes the
	// filters search, source, state and labels, and refuses the others.
	Expectations(context.Context, ListRequest) (ExpectationPage, error)
	// Withdraw removes the expectation of a job.
	Withdraw(context.Context, Job) error

	// Retry sends dead or waiting runs on now, from the step that each is at, with the same idempotency key.
	Retry(context.Context, ChangeRequest) (Report, error)
	// Replay runs the filter's flow again from its first step, with new idempotency keys.
	Replay(context.Context, ChangeRequest) (Report, error)
	// Skip ends runs without their remaining steps. A running step is cancelled.
	Skip(context.Context, ChangeRequest) (Report, error)

	// CountChange lists the runs of a retry, replay or skip in the store, and changes none until it is confirmed.
	CountChange(context.Context, CountRequest) (Change, error)
	// ConfirmChange makes a change that has been counted. However often it is called, only the counted
	// runs are changed, each once. If the caller leaves, the running nodes finish the change.
	ConfirmChange(context.Context, ConfirmRequest) (Change, error)
	// AbandonChange forgets a change that will not be confirmed.
	AbandonChange(context.Context, ChangeID) error
	// Change says how far a change has got. One that has finished then counts as reported.
	Change(context.Context, ChangeID) (Change, error)

	// Pause stops new attempts at a step, in a flow, or everywhere. Events are still accepted.
	Pause(context.Context, PauseRequest) (Paused, error)
	// Resume lifts a pause and those within it. It refuses if a wider pause would still hold the work.
	Resume(context.Context, ResumeRequest) (Paused, error)

	// Status counts all events and runs, and says what holds up each step.
	Status(context.Context) (Status, error)
	// Backlog is the part of the status that takes no longer to read as finished work grows.
	Backlog(context.Context) (Backlog, error)
	// Problems groups failing and dead runs by step and kind of error, and lists the largest 100 groups.
	Problems(context.Context) (ProblemList, error)
	// Cluster describes the running nodes, and the sources and flows that they have published.
	Cluster(context.Context) (Cluster, error)
	// Activity returns recent traffic over time, and what else the console's overview shows.
	Activity(context.Context, ActivityRequest) (Activity, error)
	// Paces says how each step has been doing lately.
	Paces(context.Context) (PaceList, error)
	// Rejections lists the requests that were refused, by cause, the latest first.
	Rejections(context.Context) (RejectionList, error)
	// Incidents counts one kind of trouble since a time.
	Incidents(context.Context, IncidentsRequest) (Incidents, error)

	// Erase removes what events and their expectations hold, and keeps their keys.
	Erase(context.Context, EraseRequest) (EraseReport, error)
	// Import accepts keys that another receiver has handled, with no body and no work.
	Import(context.Context, ImportRequest) (Imported, error)
	// Verify reads the whole store for damage, for keys that its index lacks, and for keys with two events.
	Verify(context.Context, VerifyRequest) (Verdict, error)
	// RebuildIndex makes the index of keys anew. Events are still accepted meanwhile.
	RebuildIndex(context.Context) error
	// Backup writes a consistent copy of the store to an SQLite file, which opens paused.
	// For a store in PostgreSQL, the program that has the store must import package store/sqlite.
	Backup(context.Context, BackupRequest) error
	// Reconcile asks a source's provider for the jobs whose webhooks never came, and accepts each as its webhook
	// would have been. After an error, the report says what was done before it.
	Reconcile(context.Context, ReconcileRequest) (ReconcileReport, error)

	// Audit lists who has changed what, newest first.
	Audit(context.Context, AuditRequest) (AuditPage, error)
	// LoginLink makes a link that logs in to the console, once.
	LoginLink(context.Context, LoginRequest) (LoginLink, error)
	// GeneratedToken returns the admin token, if the servers were given none.
	GeneratedToken(context.Context) (GeneratedToken, error)
}
