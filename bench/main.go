// Bench measures Hookonce beside its peers, and prints the figures of
// docs/performance.md. It runs on Linux, from the repository's root:
//
//	go run ./bench -baseline 'COMMAND' -queue 'COMMAND'
//
// It needs PostgreSQL, and weed, rclone and caddy on PATH. rows.go lists the rows.
// Hookonce and a row's peer take turns, so that both feel the same changes in the
// machine's speed.
//
// A command is read by the shell. It must exec a receiver that listens on
// 127.0.0.1:$PORT, keeps its data in $DIR and takes its secret from
// SUME_COM_WEBHOOK_SIGNING_SECRET. The command of -queue is a receiver built on a job
// queue. Its store is $DB, a file or a URL. It posts each job's body to $FORWARD, or
// only stores it if that is empty.
//
// To compare two versions of Hookonce:
//
//	go run ./bench -only PATTERN -beside /path/to/other/hookonce
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"time"
)

// What is run, and where.
var (
	baseline = flag.String("baseline", "", "the `command` of the receiver that accepting is compared with")
	queue    = flag.String("queue", "", "the `command` of the job queue that the jobs rows are compared with")
	beside   = flag.String("beside", "", "another Hookonce `binary` to run by turns")
	only     = flag.String("only", "", "run only the rows whose names match this `pattern`")
	millions = flag.Bool("millions", false, "also run the rows that fill a store with millions, once each")
	profiles = flag.String("profiles", "", "write a CPU profile of Hookonce for each row to this `folder`")
	postgres = flag.String("postgres", "",
		"the `URL` of a PostgreSQL database on loopback, whose schema hookonce is dropped (default: start a server)")
)

// How much work there is.
var (
	runs     = flag.Int("runs", 3, "how often to run each row")
	duration = flag.Duration("d", 5*time.Second, "how long a run sends")
	jobs     = flag.Int("jobs", 16_000, "the jobs to accept and drain beside the queue")
	backlog  = flag.Int("backlog", 40_000, "the runs that the other rows drain")
	million  = flag.Int("million", 1_000_000, "the size that the rows of -millions take for a million")
	largeMiB = flag.Int("large", 1024, "the size in MiB of a large file")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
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

	trials := b.trials(wanted)
	for round := range *runs {
		for _, t := range trials {
			if t.once && round > 0 {
				continue
			}
			s, err := t.run()
			if err != nil {
				return fmt.Errorf("%s, %s: %w", t.row, t.program, err)
			}
			t.samples = append(t.samples, s)
			log.Printf("round %d, %s, %s: %.0f/s, p99 %v, %.0f MB %s",
				round+1, t.row, t.program, s.rate, s.p99, s.peakMB, s.note)
		}
	}
	report(os.Stdout, trials)
	return nil
}
