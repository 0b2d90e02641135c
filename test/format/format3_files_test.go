package format

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// The fixture has only the rows of files. Neither destination exists, and no removal is ever due in it.
var (
	folder = files.Destination{Location: "/nonexistent/media", LinkBase: linkBase, Link: week}
	bucket = files.Destination{
		Location: "s3://media/films", Endpoint: "http://127.0.0.1:9", Region: "auto", PathStyle: true,
		LinkBase: linkBase, Link: week,
	}
)

const (
	linkBase = "https://hooks.example.com/files"
	week     = 7 * 24 * time.Hour
)

var content = files.Content{Type: "video", ContentType: "video/mp4", Size: 1000, SHA256: strings.Repeat("5a", 32)}

// video returns the details of a file. Its Location is only its name below a destination.
func video(name string) files.Details {
	return files.Details{Artifact: "video", Location: name, Link: week, Keep: century}
}

// reserve gives a file its name, and its row.
func (m maker) reserve(task runs.Task, to files.Destination, d files.Details) files.File {
	d.Location = to.Location + "/" + d.Location
	d.Endpoint = to.Endpoint
	d.Mark = files.MarkOf(task.Event.Source, task.Event.Key, d.Artifact)
	if to == folder {
		d.Volume = "a volume"
	}
	f := files.File{Destination: to.ID(), Details: d}
	return must(saved.In(m.s).For(task).Reserve(m.ctx, files.Settings{Destination: to}, f, true))
}

func (m maker) publish(task runs.Task, to files.Destination, d files.Details) files.File {
	return must(saved.In(m.s).For(task).Publish(m.ctx, m.reserve(task, to, d), content.SHA256))
}

func (m maker) save(task runs.Task, to files.Destination, d files.Details) files.File {
	return must(saved.In(m.s).For(task).Confirm(m.ctx, m.publish(task, to, d), content))
}

// saveJob completes a job whose one file is in the folder.
func (m maker) saveJob(key string, d files.Details) files.File {
	task := m.start(key, api.Expected{})
	defer m.complete(task)
	return m.save(task, folder, d)
}

func (m maker) write(fn func(*store.Txn) error) { check(m.s.Write(m.ctx, fn)) }

// endRemoval records that a file is gone or, with a problem, that it is not.
func (m maker) endRemoval(f files.File, problem string) {
	m.write(func(t *store.Txn) error {
		_, err := files.EndRemoval(t, f, problem)
		return err
	})
}

// addFiles leaves a file in each state, for each reason that a file can be in it.
func (m maker) addFiles() {
	task := m.start("saved", api.Expected{})
	m.save(task, bucket, video("saved/video.mp4"))
	m.save(task, bucket, files.Details{
		Artifact: "poster", Position: 1, Stage: "poster", Location: "saved/poster.mp4",
		PublicURL: "https://cdn.example.com/films/saved/poster.mp4",
	})
	madeBy := files.Maker{StartedAt: task.StartedAt, Nonce: "a replay"}
	m.save(task, folder, files.Details{Artifact: "größe.mp4", Location: "saved/größe.mp4", MadeBy: madeBy})
	m.complete(task)

	m.reserve(m.start("named", api.Expected{}), folder, video("named/video.mp4"))
	m.publish(m.start("unconfirmed", api.Expected{}), bucket, video("unconfirmed/video.mp4"))
	m.saveJob("overwritten", video("latest.mp4"))
	m.saveJob("overwriting", video("latest.mp4"))
	m.addRemovedFiles()
	m.addOldFiles()
}

func (m maker) addRemovedFiles() {
	expired := m.saveJob("expired", files.Details{Artifact: "video", Location: "expired/video.mp4", Keep: time.Microsecond})
	m.write(func(t *store.Txn) error {
		_, err := files.ClaimDue(t, 1)
		return err
	})
	m.endRemoval(expired, "")

	gone := m.saveJob("gone", video("gone/video.mp4"))
	going := m.saveJob("going", video("going/video.mp4"))
	must(m.o.Erase(m.ctx, api.EraseRequest{Filter: api.Filter{Keys: []string{"gone", "going"}}}))
	m.endRemoval(gone, "")
	m.endRemoval(going, "the folder is not mounted")

	task := m.start("leftover", api.Expected{})
	leftover := m.save(task, folder, files.Details{
		Artifact: "draft.mp4", Location: "leftover/draft.mp4", MadeBy: files.Maker{StartedAt: task.StartedAt},
	})
	m.write(func(t *store.Txn) error {
		lease := files.Lease{Event: task.ID.Event, Flow: task.Flow, Token: task.Token}
		return files.DropLeftovers(t, lease, []files.File{leftover})
	})
	m.complete(task)
	m.execute(`UPDATE files SET due_at = due_at + ? WHERE state = 'removing'`, century.Microseconds())
}

// addOldFiles leaves the files of an earlier format: two that have got their rows, and one that has not yet.
func (m maker) addOldFiles() {
	saveOld := func(key, location string) (event int64) {
		task := m.start(key, api.Expected{})
		m.finish(task, fmt.Sprintf(`{"files":[{"id":"video","location":%q,"content_type":"video/mp4","size_bytes":1000,`+
			`"sha256":%q,"type":"video","stage":"","url":"%s/video.mp4?expires=1800000000&signature=old"}]}`,
			location, content.SHA256, linkBase))
		m.finish(m.lease("notify"), `true`, "publish")
		return task.ID.Event
	}
	saveOld("rowless", folder.Location+"/rowless/video.mp4")
	old := saveOld("old", folder.Location+"/old/video.mp4")
	stray := saveOld("stray", "/nonexistent/elsewhere/video.mp4")
	check(m.o.SetSetting(m.ctx, "files_backfill", fmt.Sprint(stray)))
	m.write(func(t *store.Txn) error { return files.BackfillEvents(t, stray, old) })
	check(m.o.SetSetting(m.ctx, "files_backfill", fmt.Sprint(old-1)))
}
