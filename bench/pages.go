package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const adminToken = "the-token-of-the-bench"

// views is what an operator looks at: paths of the admin listener, and commands. Many filters
// match nothing or only the oldest events, which is the most work. PROBLEM stands for a problem's id.
var views = []string{
	"/", "/?span=week", "/flows", "/expected", "/rejections", "/metrics", "/api/v1/problems",
	"/events", "/events?search=20", "/events?search=nothing", "/events?label=order=7",
	"/events?state=dead", "/events?state=done", "/events?problem=PROBLEM", "/events?step=other",
	"/events?error=answered+404", "/events?error=nothing", "/events?state=dead&type=job.failed",
	"/events?type=job.failed", "/events?source=other", "/events?flow=other", "/events?state=done&type=job.failed",
	"/events?since=2999-01-01", "/events?until=2001-01-01",
	"events list", "events list --label order=7", "events list --state dead", "events list --type job.failed",
	"problems", "/change?verb=retry&problem=PROBLEM",
}

// pages looks at every view of a store with a large backlog.
func (b *bench) pages(s setup) (sample, error) {
	s.filled = filling{events: *million, waiting: true, worked: true}
	return b.lookAt(views, s)
}

// status looks at the totals and the overview of a store that has grown for years.
func (b *bench) status(s setup) (sample, error) {
	s.filled = filling{events: *million, waiting: true, worked: true, pruned: 14 * *million}
	return b.lookAt([]string{"status", "/api/v1/status", "/"}, s)
}

// lookAt looks at each view in turn, while deliveries come at 200 a second.
func (b *bench) lookAt(views []string, s setup) (sample, error) {
	s.paused = true
	return b.withFlow(s, nil, func(p *process, db string, _ *sink) (sample, error) {
		problem, err := settle(s.binary, db, s.filled.events+s.filled.pruned)
		if err != nil {
			return sample{}, err
		}
		end := time.Now().Add(*duration)
		slowest := map[string]time.Duration{}
		var looking errgroup.Group
		looking.Go(func() error {
			for i := 0; i < len(views) || time.Now().Before(end); i++ {
				view := views[i%len(views)]
				start := time.Now()
				if err := look(strings.ReplaceAll(view, "PROBLEM", problem), s.binary, p.admin, db); err != nil {
					return err
				}
				slowest[view] = max(slowest[view], time.Since(start))
			}
			return nil
		})
		result, err := pacedLoad().send(p.addr)
		result.views = slowest
		return result, errors.Join(err, looking.Wait())
	})
}

// settle makes a store that was filled at once like one that grew: its dead runs have errors of five
// kinds, its blocks are summed up, and PostgreSQL has tidied it. It returns the id of one problem.
func settle(binary, address string, events int) (problem string, err error) {
	db, err := openRaw(address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	runs := table(address, "runs")
	for _, statement := range []string{
		`UPDATE ` + runs + ` SET token = 1, attempts = 1, tried_at = since, problem = '' WHERE state = 'dead'`,
		`INSERT INTO ` + table(address, "attempts") + ` (event_id, flow, token, step, number, started_at, duration, error)
			SELECT event_id, flow, 1, step, 1, since, 1000000,
				'the backend answered ' || (400 + event_id / 20 % 5) || ': there is no order ' || event_id
			FROM ` + runs + ` WHERE state = 'dead'`,
	} {
		if _, err := db.Exec(statement); err != nil {
			return "", err
		}
	}
	if err := runCommand(binary, "problems", "--db", address); err != nil {
		return "", err
	}
	if err := awaitBlocks(db, address, events); err != nil {
		return "", err
	}
	if isPostgres(address) {
		if _, err := db.Exec(`VACUUM ANALYZE`); err != nil {
			return "", err
		}
	}
	return problem, db.QueryRow(`SELECT min(problem) FROM ` + runs + ` WHERE state = 'dead'`).Scan(&problem)
}

func awaitBlocks(db *sql.DB, address string, events int) error {
	const blockSize = 10_000
	for deadline := time.Now().Add(15 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		var blocks int
		err := db.QueryRow(`SELECT count(*) FROM ` + table(address, "block_totals")).Scan(&blocks)
		if err != nil || blocks >= events/blockSize {
			return err
		}
	}
	return errors.New("the server has not summed up its blocks")
}

func look(view, binary, admin, db string) error {
	if !strings.HasPrefix(view, "/") {
		return exec.Command(binary, append(strings.Fields(view), "--db", db)...).Run()
	}
	request, err := http.NewRequest(http.MethodGet, "http://"+admin+view, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", view, reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}
