package main

import (
	"bytes"
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// forgottenCustomer stands in the body of the job that is erased, and nowhere else.
const forgottenCustomer = "forget-me@example.com"

// erase erases one job in the middle of a large store, while deliveries come at 200 a second.
// They go on until the server has cleared the job's bytes from the file.
func (b *bench) erase(s setup) (sample, error) {
	s.paused = true
	s.filled = filling{events: *million * 3 / 2, waiting: true, worked: true}
	return b.withFlow(s, nil, func(p *process, path string, _ *sink) (sample, error) {
		db, err := openRaw(path)
		if err != nil {
			return sample{}, err
		}
		defer db.Close()
		key, err := markMiddleJob(db)
		if err != nil {
			return sample{}, err
		}

		var commanded, cleared time.Duration
		var erasing errgroup.Group
		erasing.Go(func() error {
			start := time.Now()
			err := runCommand(s.binary, "erase", key, "--db", path)
			commanded = time.Since(start)
			err = cmp.Or(err, awaitClearing(db))
			cleared = time.Since(start)
			return err
		})
		result, err := sendUntil(p.addr, erasing.Wait)
		result.note = fmt.Sprintf("the command took %v, and the clearing %v; slowest answer %v",
			commanded.Round(time.Millisecond), cleared.Round(time.Second), result.slowest.Round(time.Millisecond))
		// Reading the files drops this process's locks on them, so its connection is closed first.
		return result, errors.Join(err, db.Close(), checkForgotten(path), checkForgotten(path+"-wal"))
	})
}

func markMiddleJob(db *sql.DB) (key string, err error) {
	id := *million
	if _, err := db.Exec(`UPDATE bodies SET body = $1 WHERE event_id = $2`, []byte(forgottenCustomer), id); err != nil {
		return "", err
	}
	return key, db.QueryRow(`SELECT key FROM events WHERE id = $1`, id).Scan(&key)
}

func awaitClearing(db *sql.DB) error {
	for deadline := time.Now().Add(15 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var isPending bool
		err := db.QueryRow(`SELECT count(*) > 0 FROM settings WHERE name = 'scrub_due'`).Scan(&isPending)
		if err != nil || !isPending {
			return err
		}
	}
	return errors.New("the server has not cleared the erased bytes")
}

// sendUntil sends paced deliveries until wait returns. The percentiles are those of the worst second.
func sendUntil(addr string, wait func() error) (total sample, err error) {
	ended := make(chan error, 1)
	go func() { ended <- wait() }()
	l := pacedLoad()
	l.duration = time.Second
	for len(ended) == 0 && err == nil {
		var second sample
		second, err = l.send(addr)
		total.acknowledged = append(total.acknowledged, second.acknowledged...)
		total.refused += second.refused
		total.p50 = max(total.p50, second.p50)
		total.p99 = max(total.p99, second.p99)
		total.slowest = max(total.slowest, second.slowest)
	}
	return total, errors.Join(err, <-ended)
}

// checkForgotten reads a file in pieces of whole pages, which a short body never crosses.
func checkForgotten(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for piece := make([]byte, 64<<20); ; {
		n, err := io.ReadFull(file, piece)
		if bytes.Contains(piece[:n], []byte(forgottenCustomer)) {
			return fmt.Errorf("the erased job is still in %s", path)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
