package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/maphash"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

const secret = "bench-secret"

// A load is senders that each have one delivery in flight. They speak HTTP by
// hand, so that most of a small machine is left to the receiver.
type load struct {
	connections int
	duration    time.Duration
	jobsEach    int                              // If set, a sender also stops after so many deliveries.
	path        string                           // After the first slash.
	duplicates  float64                          // The share that repeats an acknowledged job.
	newID       func() string                    // If set, it gives the id of each new job.
	newPath     func() string                    // If set, it gives the path of each delivery.
	body        func(b []byte, id string) []byte // If set, it takes the place of [appendBody].
	before      func()                           // If set, called before each delivery. It may wait.
	after       func(id string)                  // If set, called at each acknowledgement.
}

// A tally is what senders saw.
type tally struct {
	acknowledged []uint64 // The hash of each job's id.
	latencies    []time.Duration
	refused      int
	slowest      time.Duration // Of any answer.
	err          error
}

var seed = maphash.MakeSeed()

func hashOf(id string) uint64 { return maphash.String(seed, id) }

func (l load) send(addr string) (sample, error) {
	tallies := make([]tally, l.connections)
	start := time.Now()
	var senders sync.WaitGroup
	for i := range tallies {
		senders.Go(func() { tallies[i].err = l.sender(addr, start.Add(l.duration), &tallies[i]) })
	}
	senders.Wait()
	elapsed := time.Since(start)

	var s sample
	var latencies []time.Duration
	for _, t := range tallies {
		if t.err != nil {
			return sample{}, t.err
		}
		latencies = append(latencies, t.latencies...)
		s.acknowledged = append(s.acknowledged, t.acknowledged...)
		s.refused += t.refused
		s.slowest = max(s.slowest, t.slowest)
	}
	if len(latencies) == 0 {
		return sample{}, errors.New("nothing was acknowledged")
	}
	s.rate = float64(len(latencies)) / elapsed.Seconds()
	s.p50, s.p99 = percentiles(latencies)
	return s, nil
}

func percentiles(d []time.Duration) (p50, p99 time.Duration) {
	slices.Sort(d)
	return d[len(d)/2], d[len(d)*99/100]
}

func (l load) nextID() string {
	if l.newID != nil {
		return l.newID()
	}
	return newJobID()
}

func (l load) sender(addr string, end time.Time, t *tally) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(end.Add(30 * time.Second)); err != nil {
		return err
	}
	reader := bufio.NewReader(conn)
	signer := signer{host: addr, path: l.path, mac: hmac.New(sha256.New, []byte(secret)), appendBody: appendBody}
	if l.body != nil {
		signer.appendBody = l.body
	}
	var known []string
	for range cmp.Or(l.jobsEach, math.MaxInt) {
		if time.Now().After(end) {
			break
		}
		if l.before != nil {
			l.before()
		}
		id := l.nextID()
		repeat := len(known) > 0 && rand.Float64() < l.duplicates
		if repeat {
			id = known[rand.IntN(len(known))]
		}
		if l.newPath != nil {
			signer.path = l.newPath()
		}
		request := signer.requestFor(id)

		sent := time.Now()
		if _, err := conn.Write(request); err != nil {
			return err
		}
		opening, _, err := readMessage(reader, nil)
		if err != nil {
			return fmt.Errorf("reading an answer: %w", err)
		}
		took := time.Since(sent)
		t.slowest = max(t.slowest, took)
		if opening != "HTTP/1.1 2" {
			t.refused++
			continue
		}
		t.latencies = append(t.latencies, took)
		if l.after != nil {
			l.after(id)
		}
		if !repeat {
			t.acknowledged = append(t.acknowledged, hashOf(id))
			if l.duplicates > 0 {
				known = append(known, id)
			}
		}
	}
	return nil
}

// A signer writes deliveries as Sume does, into buffers that it uses again.
type signer struct {
	host, path    string
	mac           hash.Hash
	appendBody    func(b []byte, id string) []byte
	body, request []byte
}

const requestFormat = "POST /%s HTTP/1.1\r\n" +
	"Host: %s\r\n" +
	"Content-Type: application/json\r\n" +
	"X-Sume-Webhook-Timestamp: %s\r\n" +
	"X-Sume-Webhook-Signature: sume-v1=%x\r\n" +
	"Content-Length: %d\r\n" +
	"\r\n%s"

// requestFor returns the delivery of a job, which is valid until the next call.
func (s *signer) requestFor(id string) []byte {
	s.body = s.appendBody(s.body[:0], id)
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	s.mac.Reset()
	s.mac.Write([]byte(timestamp + "."))
	s.mac.Write(s.body)
	s.request = fmt.Appendf(s.request[:0], requestFormat, s.path, s.host, timestamp, s.mac.Sum(nil), len(s.body), s.body)
	return s.request
}

// newJobID returns a random id of Sume's form.
func newJobID() string {
	a, b := rand.Uint64(), rand.Uint64()
	return fmt.Sprintf("job_%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xffff, a&0xffff, b>>48, b&(1<<48-1))
}

// appendBody appends the body of a completed job with one image.
func appendBody(b []byte, id string) []byte {
	return fmt.Appendf(b, `{"event":"job.completed","request_id":"%[1]s","job_id":"%[1]s","status":"OK",`+
		`"payload":{"artifacts":[{"id":"artf_%[2]s","type":"image",`+
		`"url":"https://media.sume.invalid/artifacts/artf_%[2]s/images.png","content_type":"image/png",`+
		`"visibility":"public_by_link","size_bytes":1354577,"width":1024,"height":1024,"duration_ms":null}]}}`, id, id[4:])
}

// readMessage reads a request or response whose body, if any, has a length. It
// returns the first ten bytes, which show the class of a status, and the body in buf.
func readMessage(r *bufio.Reader, buf []byte) (opening string, body []byte, err error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return "", nil, err
	}
	opening = string(line[:min(10, len(line))])
	length := 0
	for len(line) > len("\r\n") {
		line, err = r.ReadSlice('\n')
		if err != nil {
			return "", nil, err
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		if !bytes.EqualFold(name, []byte("Content-Length")) {
			continue
		}
		length, err = strconv.Atoi(string(bytes.TrimSpace(value)))
		if err != nil {
			return "", nil, err
		}
	}
	body = slices.Grow(buf[:0], length)[:length]
	_, err = io.ReadFull(r, body)
	return opening, body, err
}
