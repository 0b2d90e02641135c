package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	workerToken = "the-token-of-the-bench-worker"

	// claimSize is how many tasks a worker asks for at once.
	claimSize = 64
	// drainers is how many workers drain a backlog. With two, one can claim while the other
	// reports, as a step that forwards leases its next runs while its results commit.
	drainers = 2
	// idlers is enough workers that one is always waiting while others report.
	idlers = 16
)

// pulledFlow has the name of the step that a filled store's runs wait at.
var pulledFlow = flowOf(fmt.Sprintf("{name: forward, pull: %s, concurrency: %d}", workerToken, drainers*claimSize))

// wakeWorker measures the time from an acknowledgement until a waiting worker has the task, at 200 a second.
func (b *bench) wakeWorker(s setup) (sample, error) {
	s.config = pulledFlow
	return b.withHookonce(s, func(p *process, db string) (sample, error) {
		if err := awaitWork(p.admin); err != nil {
			return sample{}, err
		}
		var acknowledgedAt, claimedAt sync.Map
		l := pacedLoad()
		l.after = func(id string) { acknowledgedAt.Store(id, time.Now()) }
		c := startCrew(p.admin, idlers, 1, func(key string) { claimedAt.Store(key, time.Now()) })
		result, err := l.send(p.addr)
		if err := errors.Join(err, c.finish(db, len(result.acknowledged))); err != nil {
			return result, err
		}
		result.p50, result.p99 = percentiles(delaysBetween(&acknowledgedAt, &claimedAt))
		return result, nil
	})
}

// drainByWorkers measures the rate at which workers that do nothing take waiting runs and report them done.
func (b *bench) drainByWorkers(s setup) (sample, error) {
	s.config = pulledFlow
	s.filled = filling{events: *backlog, waiting: true}
	return b.withHookonce(s, func(p *process, db string) (sample, error) {
		if err := awaitWork(p.admin); err != nil {
			return sample{}, err
		}
		start := time.Now()
		c := startCrew(p.admin, drainers, claimSize, func(string) {})
		err := c.finish(db, *backlog)
		return sample{rate: float64(*backlog) / c.endedAt.Sub(start).Seconds()}, err
	})
}

// A crew is the workers of the pulled step.
type crew struct {
	admin   string
	claimed func(key string)
	working sync.WaitGroup

	mu      sync.Mutex
	done    int
	endedAt time.Time // When the last task was confirmed as done.
	stopped bool
	err     error
}

func startCrew(admin string, workers, most int, claimed func(key string)) *crew {
	c := &crew{admin: admin, claimed: claimed}
	for range workers {
		c.working.Go(func() { c.note(0, c.work(most)) })
	}
	return c
}

// work claims tasks, and reports all of a claim side by side, each in a request of its own.
func (c *crew) work(most int) error {
	lines := make([]*workLine, most)
	for i := range lines {
		line, err := dialWork(c.admin)
		if err != nil {
			return err
		}
		defer line.Close()
		lines[i] = line
	}
	for !c.isOver() {
		answer, err := lines[0].post("claim", fmt.Sprintf(`{"max":%d,"wait":"1s"}`, most))
		if err != nil {
			return err
		}
		var reporting sync.WaitGroup
		for i, task := range gjson.GetBytes(answer, "tasks").Array() {
			c.claimed(task.Get("envelope.key").Str)
			reporting.Go(func() {
				_, err := lines[i].post("done", `{"lease":`+task.Get("lease").Raw+`}`)
				c.note(1, err)
			})
		}
		reporting.Wait()
	}
	return nil
}

func (c *crew) note(done int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.err = err
	} else if done > 0 {
		c.done += done
		c.endedAt = time.Now()
	}
}

func (c *crew) isOver() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stopped || c.err != nil
}

// finish stops the workers once they have done n tasks, or have had none for two
// minutes, and checks that the store has as many runs done.
func (c *crew) finish(db string, n int) error {
	start := time.Now()
	for !c.isOver() {
		time.Sleep(10 * time.Millisecond)
		c.mu.Lock()
		c.stopped = c.done >= n || min(time.Since(start), time.Since(c.endedAt)) > 2*time.Minute
		c.mu.Unlock()
	}
	c.working.Wait()
	if c.err != nil {
		return c.err
	}
	raw, err := openRaw(db)
	if err != nil {
		return err
	}
	defer raw.Close()
	var done int
	err = raw.QueryRow(`SELECT count(*) FROM ` + table(db, "runs") + ` WHERE state = 'done'`).Scan(&done)
	if err == nil && done != n {
		err = fmt.Errorf("%d of %d runs are done", done, n)
	}
	return err
}

// A workLine is a connection to the routes of the pulled step. Like a sender, it speaks HTTP by hand.
type workLine struct {
	net.Conn
	reader *bufio.Reader
	answer []byte
}

func dialWork(admin string) (*workLine, error) {
	conn, err := net.Dial("tcp", admin)
	if err != nil {
		return nil, err
	}
	return &workLine{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

// awaitWork waits until the routes are served, which is a moment after the public listener takes
// connections. It sends a renewal with no lease, which only a running node refuses for that reason.
func awaitWork(admin string) (err error) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(2 * time.Millisecond) {
		var line *workLine
		if line, err = dialWork(admin); err != nil {
			continue
		}
		_, err = line.post("renew", `{}`)
		_ = line.Close()
		if bytes.Contains(line.answer, []byte("send the task")) {
			return nil
		}
	}
	return fmt.Errorf("the routes of workers are not served: %w", err)
}

const workFormat = "POST /api/v1/work/deliver/forward/%s HTTP/1.1\r\n" +
	"Host: %s\r\n" +
	"Authorization: Bearer " + workerToken + "\r\n" +
	"Content-Length: %d\r\n" +
	"\r\n%s"

// post returns the body of a 2xx, which is valid until the next call.
func (l *workLine) post(verb, body string) ([]byte, error) {
	if _, err := fmt.Fprintf(l, workFormat, verb, l.RemoteAddr(), len(body), body); err != nil {
		return nil, err
	}
	opening, answer, err := readMessage(l.reader, l.answer)
	l.answer = answer
	if err == nil && opening != "HTTP/1.1 2" {
		err = fmt.Errorf("%s was refused: %s", verb, answer)
	}
	return answer, err
}

// delaysBetween returns for each job how much later its time in to is than that in from.
func delaysBetween(from, to *sync.Map) (delays []time.Duration) {
	for id, at := range to.Range {
		since, _ := from.Load(id)
		delays = append(delays, max(at.(time.Time).Sub(since.(time.Time)), 0))
	}
	return delays
}
