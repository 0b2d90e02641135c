package main

import (
	"cmp"
	"regexp"
	"time"
)

// A sample is what one run measured.
type sample struct {
	rate              float64
	p50, p99, slowest time.Duration
	refused           int
	peakMB            float64
	note              string
	views             map[string]time.Duration // The slowest request for each.
	acknowledged      []uint64                 // The hash of each job's id.
}

// A trial is one program at the work of one row.
type trial struct {
	row, program string
	reference    *trial // The trial that its ratio refers to, or nil.
	once         bool
	run          func() (sample, error)
	samples      []sample
}

// trials returns each program's trial at each row that is wanted.
func (b *bench) trials(wanted *regexp.Regexp) []*trial {
	var all []*trial
	add := func(rows []row, once bool) {
		for _, r := range rows {
			if wanted.MatchString(r.name) {
				all = append(all, b.trialsOf(r, once)...)
			}
		}
	}
	add(b.rows(), false)
	if *millions {
		add(b.rowsOfMillions(), true)
	}
	return all
}

// trialsOf returns the trials of one row. Ratios refer to its peer, or else to the binary of -beside.
func (b *bench) trialsOf(r row, once bool) []*trial {
	var trials []*trial
	var reference *trial
	add := func(program string, run func() (sample, error)) {
		t := &trial{row: r.name, program: program, reference: reference, once: once, run: run}
		reference = cmp.Or(reference, t)
		trials = append(trials, t)
	}
	addBinary := func(program, binary string) {
		s := r.setup
		s.row = r.name
		s.binary = binary
		add(program, func() (sample, error) { return r.run(s) })
	}

	if r.peer.run != nil {
		add(r.peer.name, func() (sample, error) { return r.peer.run(r.setup) })
	}
	if *beside != "" {
		addBinary("beside", *beside)
	}
	addBinary("Hookonce", b.binary)
	return trials
}
