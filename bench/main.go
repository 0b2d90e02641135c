// Bench measures Hookonce beside other receivers, and prints the tables of
// docs/performance.md. It runs on Linux, from the repository's root:
//
//	go run ./bench -baseline 'COMMAND'
//
// A command is read by the shell. It must exec a receiver that listens on
// 127.0.0.1:$PORT, keeps its data in $DIR and takes its secret from
// SUME_COM_WEBHOOK_SIGNING_SECRET. Runs are interleaved, so that all receivers
// feel the same changes in the machine's speed.
//
// The command of -queue is a receiver built on a job queue. Its store is $DB, a file
// or a URL. It posts each job's body to $FORWARD, or only stores it if that is empty.
//
// To compare two versions of Hookonce on every kind of work:
//
//	go run ./bench -beside /path/to/older/hookonce
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"time"
)

// What is run, and where.
var (
	baseline = flag.String("baseline", "", "the `command` of the receiver that ratios refer to")
	queue    = flag.String("queue", "", "the `command` of the job queue that the ratios of the jobs rows refer to")
	beside   = flag.String("beside", "", "another Hookonce `binary` to run by turns on every kind of work")
	only     = flag.String("only", "", "do only the work whose name matches this `pattern`")
	profiles = flag.String("profiles", "", "write a CPU profile of Hookonce for each kind of work to this `folder`")
	postgres = flag.String("postgres", "",
		"the `URL` of a PostgreSQL database on loopback, whose schema hookonce is dropped (default: start a server)")
	peers []receiver
)

// How much work there is.
var (
	runs     = flag.Int("runs", 5, "how often to run each receiver on each kind of work")
	duration = flag.Duration("d", 5*time.Second, "how long a run sends")
	soak     = flag.Duration("soak", 10*time.Minute, "how long 2,000 connections send")
	stored   = flag.Int("stored", 2_000_000, "the events in the store that is already full")
	backlog  = flag.Int("backlog", 1_000_000,
		"the runs to drain; a tenth of them is drained too, and as many events are paged through")
	history         = flag.Int("history", 15_000_000, "the events in the store whose status is asked for")
	postgresBacklog = flag.Int("postgres-backlog", 40_000, "the runs to drain from PostgreSQL")
	jobs            = flag.Int("jobs", 16_000, "the jobs to accept and drain beside the queue")
	busyEvents      = flag.Int("busy", 100, "the events that each start 50 flows")
	erasedAmong     = flag.Int("erase-among", 1_500_000, "the jobs in the store from which one is erased")
	keptFiles       = flag.Int("files", 1_000_000, "the saved files that are not yet due for removal")
	videoMiB        = flag.Int("video", 2048, "the size in MiB of the file that is saved")
	heavyBodies     = flag.Int("heavy", 1000, "the bodies of 4 MB that wait")
)

func main() {
	log.SetFlags(0)
	if port := os.Getenv(limitVariable); port != "" {
		log.Fatal(serveLimit(port))
	}
	flag.Func("peer", "another receiver to run beside, as `name=command`; may be repeated", addPeer)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func addPeer(text string) error {
	name, command, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write name=command")
	}
	peers = append(peers, receiver{name: name, command: command})
	return nil
}

func run() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	b, err := newBench()
	if err != nil {
		return err
	}
	defer b.close()

	var trials []*trial
	for _, t := range b.trials() {
		if wanted.MatchString(t.work) {
			trials = append(trials, t)
		}
	}
	for round := range *runs {
		for _, t := range trials {
			if t.once && round > 0 {
				continue
			}
			s, err := t.run()
			if err != nil {
				return fmt.Errorf("%s, %s: %w", t.work, t.receiver, err)
			}
			t.samples = append(t.samples, s)
			log.Printf("round %d, %s, %s: %.0f/s, p99 %v, %.0f MB %s",
				round+1, t.work, t.receiver, s.rate, s.p99, s.peakMB, s.note)
		}
	}
	report(os.Stdout, trials)
	return nil
}
