package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

// idle measures the CPU of a server with nothing to do. It compares an empty store with one
// that has a million open expectations and a million files that are not yet due for removal.
func (b *bench) idle(s setup) (sample, error) {
	var percent [2]float64
	var result sample
	for i, filled := range []filling{{}, {events: *million, keptFiles: true, expectations: *million}} {
		var err error
		s.filled = filled
		result, err = b.withFlow(s, nil, func(p *process, _ string, _ *sink) (sample, error) {
			time.Sleep(4 * *duration) // What a server does at its start is no part of being idle.
			before, errBefore := p.cpuTime()
			span := 4 * *duration
			time.Sleep(span)
			after, errAfter := p.cpuTime()
			percent[i] = 100 * (after - before).Seconds() / span.Seconds()
			return sample{}, errors.Join(errBefore, errAfter)
		})
		if err != nil {
			return result, err
		}
	}
	result.note = fmt.Sprintf("%.2f%% of a core, and %.2f%% on an empty store", percent[1], percent[0])
	return result, nil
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

// cpuTime returns the time that the process has run for, in user and kernel mode.
func (p *process) cpuTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	user, err := strconv.Atoi(string(fields[11]))
	kernel, err2 := strconv.Atoi(string(fields[12]))
	return time.Duration(user+kernel) * tick, errors.Join(err, err2)
}
