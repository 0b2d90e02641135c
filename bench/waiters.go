package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

var waiterCount = flag.Int("waiters", 5000, "the requests that wait for an event")

// A waitAnswer is what became of one wait.
type waitAnswer struct {
	delay time.Duration // From the start of the commit that ended the run.
	err   error
}

// waiters measures the time from a run's end to its waiter's answer, at 200 a second.
// A waiter that is answered waits for another job, so their number stays the same.
func (b *bench) waiters(s setup) (sample, error) {
	return b.withFlow(s, nil, func(p *process, _ string, _ *sink) (sample, error) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		awaited := make(chan string, *waiterCount)
		answers := make(chan waitAnswer, *waiterCount+int(300*duration.Seconds()))
		for range *waiterCount {
			go waitAgainAndAgain(ctx, p.admin, awaited, answers)
			time.Sleep(200 * time.Microsecond) // The system's queue of new connections must not overflow.
		}
		time.Sleep(3 * time.Second) // For the server to read every request.

		l := pacedLoad()
		l.newID = func() string { return <-awaited }
		result, err := l.send(p.addr)
		if err != nil {
			return result, err
		}
		return withDelays(result, answers)
	})
}

// withDelays gives a result the delays of the answers to its jobs, in place of those of their deliveries.
func withDelays(result sample, answers <-chan waitAnswer) (sample, error) {
	var delays []time.Duration
	for range result.acknowledged {
		answer := <-answers
		if answer.err != nil {
			return result, answer.err
		}
		delays = append(delays, answer.delay)
	}
	result.p50, result.p99 = percentiles(delays)
	return result, nil
}

// waitAgainAndAgain waits for one new job after another, until a wait fails.
func waitAgainAndAgain(ctx context.Context, admin string, awaited chan<- string, answers chan<- waitAnswer) {
	for {
		id := newJobID()
		awaited <- id
		delay, err := waitFor(ctx, admin, id)
		answers <- waitAnswer{delay: delay, err: err}
		if err != nil {
			return
		}
	}
}

func waitFor(ctx context.Context, admin, id string) (time.Duration, error) {
	conn, err := net.Dial("tcp", admin)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	const request = "GET /api/v1/events/sume/%s?wait=5m HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n"
	if _, err := fmt.Fprintf(conn, request, id, admin, adminToken); err != nil {
		return 0, err
	}
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	answeredAt := time.Now()
	if err != nil {
		return 0, err
	}
	run := gjson.GetBytes(body, "runs.0")
	if run.Get("state").Str != "done" {
		return 0, fmt.Errorf("a wait got %s: %s", reply.Status, body)
	}
	return answeredAt.Sub(run.Get("since").Time()), nil
}
