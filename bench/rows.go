package main

import "time"

// A row is one kind of work.
type row struct {
	name  string
	setup setup
	run   func(setup) (sample, error)
	peer  peer // It is zero if there is none.
}

// A peer is another program that does a row's work.
type peer struct {
	name string
	run  func(setup) (sample, error)
}

var (
	onPostgres = setup{onPostgres: true}
	// onFarPostgres has the database on another machine of the same region.
	onFarPostgres = setup{onPostgres: true, roundTrip: 5 * time.Millisecond}
)

// rows lists the rows of an ordinary run, in the order of the report.
func (b *bench) rows() []row {
	videos := saving{files: 64, size: videoSize, concurrency: 8}
	toBucket := saving{files: 64, size: videoSize, concurrency: 8, toBucket: true}
	large := saving{files: 1, size: int64(*largeMiB) << 20, concurrency: 1, toBucket: true}
	large.roundTrip = 20 * time.Millisecond
	crowd := saving{files: 128, size: videoSize, concurrency: 1000, toBucket: true}

	return []row{
		// Files. The rate of a save is in MB a second.
		b.saveRow("save-bucket", toBucket),
		b.saveRow("save-folder", videos),
		b.saveRow("save-large-far", large),
		{name: "save-crowd", run: b.save(crowd)},
		{name: "save-from-worker", run: b.saveFromWorker},
		b.linkRow("link-whole", 0),
		b.linkRow("link-ranges", 64<<10),

		// Deliveries.
		b.acceptRow("new", load{connections: 64, duration: *duration}),
		b.acceptRow("single", load{connections: 1, duration: *duration}),
		b.acceptRow("duplicates", load{connections: 64, duration: *duration, duplicates: 0.9}),
		{name: "expected-own", run: b.ordersBesideNone},

		// Work, beside a job queue.
		b.queueRow("jobs-accept-sqlite", setup{}, b.acceptJobs),
		b.queueRow("jobs-drain-sqlite", setup{}, b.drainJobs),
		b.queueRow("jobs-accept-postgres", onPostgres, b.acceptJobs),
		b.queueRow("jobs-drain-postgres", onPostgres, b.drainJobs),
		b.queueRow("jobs-drain-postgres-far", onFarPostgres, b.drainJobs),

		// Latency.
		{name: "wake", run: b.wake},
		{name: "pull-wake", run: b.wakeWorker},
		{name: "waiters", run: b.waiters},
		{name: "streams", run: b.streams},

		// Work under strain.
		{name: "pull-drain", run: b.drainByWorkers},
		{name: "groups", run: b.groups},
		{name: "groups-postgres", run: b.groups, setup: onPostgres},
		{name: "stuck", run: b.besideWaiting(*backlog, inStuckGroup)},
		{name: "snapshot", run: b.snapshot, setup: onPostgres},
		{name: "busy", run: b.busy, setup: onFarPostgres},
		{name: "heavy", run: b.heavy},
	}
}

// rowsOfMillions lists the rows that show that nothing slows down as a store grows.
func (b *bench) rowsOfMillions() []row {
	many := load{connections: 64, duration: *duration}
	return []row{
		{name: "full", run: b.accept(many), setup: setup{filled: filling{events: 2 * *million}}},
		{name: "drain", run: b.drain(*million)},
		{name: "delayed", run: b.besideWaiting(*million, allDelayed)},
		{name: "expected-met", run: b.meetExpectations},
		{name: "idle", run: b.idle},
		{name: "pages", run: b.pages},
		{name: "pages-postgres", run: b.pages, setup: onPostgres},
		{name: "status", run: b.status},
		{name: "erase", run: b.erase},
		{name: "soak", run: b.soak},
	}
}
