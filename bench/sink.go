package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// A sink is the backend that a step forwards to. It answers 204 to everything.
type sink struct {
	net.Listener
	received atomic.Int64
}

// withSink runs fn beside a new sink. Each, which may be nil, is given every body
// before it is answered.
func withSink(each func(body []byte), fn func(*sink) (sample, error)) (sample, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return sample{}, err
	}
	defer l.Close()
	s := &sink{Listener: l}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go s.serve(conn, each)
		}
	}()
	return fn(s)
}

func (s *sink) serve(conn net.Conn, each func([]byte)) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	var buf []byte
	for {
		_, body, err := readMessage(reader, buf)
		if err != nil {
			return
		}
		buf = body
		if each != nil {
			each(body)
		}
		s.received.Add(1)
		if _, err := io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n"); err != nil {
			return
		}
	}
}

// await waits until the sink has n bodies, for as long as more keep coming.
func (s *sink) await(n int) error {
	var seen int64
	lastProgress := time.Now()
	for s.received.Load() < int64(n) {
		if received := s.received.Load(); received > seen {
			seen = received
			lastProgress = time.Now()
		}
		if time.Since(lastProgress) > 2*time.Minute {
			return fmt.Errorf("only %d of %d events were forwarded", seen, n)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

// drain returns the rate at which the rest of n bodies come.
func (s *sink) drain(n int) (sample, error) {
	start := time.Now()
	rest := int64(n) - s.received.Load()
	err := s.await(n)
	return sample{rate: float64(rest) / time.Since(start).Seconds()}, err
}
