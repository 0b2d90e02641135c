package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
)

// patience is how long a load of a fixed number of jobs may take.
const patience = 10 * time.Minute

// A bench is the binary under test, and a folder for its stores.
type bench struct {
	dir      string
	binary   string
	database string            // The URL of a PostgreSQL database, once there is one.
	s3       *testbed.S3Server // It is nil until a row needs it.
	videos   map[int64]video   // By size.
	cleanups []func()
}

func newBench() (*bench, error) {
	dir, err := os.MkdirTemp("", "hookonce-bench")
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir, binary: filepath.Join(dir, "hookonce"), database: *postgres, videos: map[int64]video{}}
	b.cleanups = append(b.cleanups, func() { _ = os.RemoveAll(dir) })
	tags := ""
	if *profiles != "" {
		tags = "pprof"
	}
	build := exec.Command("go", "build", "-tags", tags, "-o", b.binary, "github.com/hookonce/hookonce/cmd/hookonce")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		b.close()
		return nil, fmt.Errorf("building Hookonce: %w", err)
	}
	return b, nil
}

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}

// A setup is how Hookonce is started for a run. All else is its default, so every
// commit is synced and metrics are on.
type setup struct {
	row        string
	binary     string
	config     string // The text of hookonce.yaml.
	paused     bool
	onPostgres bool
	roundTrip  time.Duration // Added to each exchange with PostgreSQL.
	filled     filling
}

// forwardTo returns a step that forwards to a sink.
func forwardTo(to *sink, concurrency int) string {
	return fmt.Sprintf("{forward: {url: 'http://%s/'}, concurrency: %d}", to.Addr(), concurrency)
}

// flowOf returns a configuration with one flow, which every job starts.
func flowOf(steps ...string) string {
	return "flows: {deliver: {events: [job.completed], steps: [" + strings.Join(steps, ", ") + "]}}"
}

// A measurement is made on a running Hookonce, whose store is db.
type measurement func(p *process, db string) (sample, error)

// withHookonce starts Hookonce, measures, and checks that the store has every job
// that was acknowledged.
func (b *bench) withHookonce(s setup, measure measurement) (sample, error) {
	dir := filepath.Join(b.dir, "run")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := b.prepareStore(s, dir)
	if err != nil {
		return sample{}, err
	}
	p, err := b.serve(s, dir, db)
	if err != nil {
		return sample{}, err
	}
	result, err := measure(p, db)
	result.peakMB = p.megabytes("VmHWM")
	p.stop()
	if err != nil {
		return result, fmt.Errorf("%w\n%s", err, &p.output)
	}
	err = checkStored(db, result.acknowledged)
	result.acknowledged = nil // Samples are kept until the report, and these are large.
	return result, err
}

func (b *bench) serve(s setup, dir, db string) (*process, error) {
	config := cmp.Or(s.config, "# No flow.\n")
	if err := os.WriteFile(filepath.Join(dir, "hookonce.yaml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	if s.roundTrip > 0 {
		distant, err := b.behindLink(db, s.roundTrip)
		if err != nil {
			return nil, err
		}
		db = distant
	}
	env := []string{
		"BINARY=" + s.binary,
		"HOOKONCE_DB=" + db,
		"HOOKONCE_ADMIN_TOKEN=" + adminToken,
		"AWS_ACCESS_KEY_ID=" + testbed.S3AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + testbed.S3SecretKey,
		fmt.Sprint("HOOKONCE_PAUSED=", s.paused),
	}
	if *profiles != "" && s.binary == b.binary && s.row != "" {
		env = append(env, "CPUPROFILE="+filepath.Join(*profiles, s.row+".prof"))
	}
	return start(`"$BINARY" serve --config "$DIR/hookonce.yaml" --listen 127.0.0.1:$PORT --admin $ADMIN`, dir, env...)
}
