package main

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

// fileWorks returns the rows that measure the life of files.
func (b *bench) fileWorks() []work {
	kept := filling{events: *keptFiles, keptFiles: true}
	return []work{
		{name: "files-idle", run: b.idleWithFiles, setup: setup{filled: kept}, needsFormat2: true, once: true},
		{name: "files-idle-postgres", run: b.idleWithFiles, setup: setup{filled: kept, onPostgres: true},
			needsFormat2: true, once: true},
		{name: "files-worker", run: b.saveFromWorker, needsFormat2: true},
	}
}

// insertKeptFiles gives each event a file that is to be removed in a month.
func insertKeptFiles(tx *sql.Tx) error {
	const month = 30 * 24 * time.Hour
	details := fmt.Sprintf(`{"location":"/media/video.mp4","size":1000000,"keep":%d}`, month)
	_, err := tx.Exec(`INSERT INTO files (id, event_id, flow, step, destination, name_hash, state, due_at, details)
		SELECT key, id, 'deliver', 'save', '/media', key, 'saved', received_at + $1, $2 FROM events`,
		month.Microseconds(), details)
	if err == nil {
		_, err = tx.Exec(`INSERT INTO destinations (id, files, bytes)
			SELECT '/media', count(*), count(*) * 1000000 FROM files`)
	}
	return err
}

// idleWithFiles compares the CPU of an idle server with that of one whose events have no files.
func (b *bench) idleWithFiles(s setup) (sample, error) {
	none := s
	none.filled.keptFiles = false
	return b.compareIdle(none, s)
}

// saveFromWorker measures the upload of one large file. Its sample's rate is in MiB a second.
func (b *bench) saveFromWorker(s setup) (sample, error) {
	s.config = flowOf(fmt.Sprintf("{name: forward, pull: {token: %s, save: files}}", workerToken))
	return b.withHookonce(s, func(p *process, db string) (sample, error) {
		if err := awaitWork(p.admin); err != nil {
			return sample{}, err
		}
		if err := sendVideoJob(s.binary, p.addr, filepath.Dir(db), "http://unused.invalid/"); err != nil {
			return sample{}, err
		}
		line, err := dialWork(p.admin)
		if err != nil {
			return sample{}, err
		}
		defer line.Close()
		tasks, err := line.post("claim", `{"wait":"10s"}`)
		if err != nil {
			return sample{}, err
		}
		start := time.Now()
		err = uploadVideo(p.admin, gjson.GetBytes(tasks, "tasks.0.lease").Str)
		return sample{rate: float64(*videoMiB) / time.Since(start).Seconds()}, err
	})
}

// uploadVideo does not renew its lease, which no other worker is there to take.
func uploadVideo(admin, lease string) error {
	size := int64(*videoMiB) << 20
	url := "http://" + admin + "/api/v1/work/deliver/forward/files/video.mp4"
	req, err := http.NewRequest(http.MethodPut, url, io.LimitReader(rand.Reader, size))
	if err != nil {
		return err
	}
	req.ContentLength = size
	req.Header.Set("Authorization", "Bearer "+workerToken)
	req.Header.Set("Hookonce-Lease", lease)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusNoContent {
		return fmt.Errorf("the upload got %s: %s", resp.Status, answer)
	}
	return nil
}
