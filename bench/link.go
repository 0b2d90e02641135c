package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	// players is how many connections ask for a file at once.
	players = 16

	caddyfile = `{
	admin off
	auto_https off
}
http://127.0.0.1:{$PORT} {
	bind 127.0.0.1
	root * {$DIR}
	file_server
}`
)

// linkRow measures requests for random ranges of a video, or for all of it if rangeSize is 0.
func (b *bench) linkRow(name string, rangeSize int64) row {
	fromLink := func(p *process, file savedFile) (sample, error) {
		return play(file.location, p.addr, file.link.RequestURI(), rangeSize)
	}
	fromCaddy := func(_ *process, file savedFile) (sample, error) { return b.playFromCaddy(file.location, rangeSize) }
	return row{
		name: name,
		run:  func(s setup) (sample, error) { return b.withSavedVideo(s, fromLink) },
		peer: peer{name: "Caddy", run: func(setup) (sample, error) {
			result, err := b.withSavedVideo(setup{binary: b.binary}, fromCaddy)
			result.peakMB = 0 // It is Hookonce's.
			return result, err
		}},
	}
}

type savedFile struct {
	location string
	link     *url.URL
}

// withSavedVideo has Hookonce save a video to a folder. Caddy gets such a file too,
// since the way in which a file was written decides how it lies in the page cache.
func (b *bench) withSavedVideo(s setup, measure func(*process, savedFile) (sample, error)) (sample, error) {
	v, err := b.video(videoSize)
	if err != nil {
		return sample{}, err
	}
	files := make(chan gjson.Result, 1)
	takeFile := func(envelope []byte) { files <- gjson.GetBytes(envelope, "files.0") }
	return withSink(takeFile, func(next *sink) (sample, error) {
		s.config = publicURL + flowOf("{save: {to: files, link: 1h, allow_private: true}}",
			fmt.Sprintf("{forward: {url: 'http://%s/', input: envelope}}", next.Addr()))
		return b.withHookonce(s, func(p *process, _ string) (sample, error) {
			if _, err := v.deliver(p.addr, 1); err != nil {
				return sample{}, err
			}
			if err := next.await(1); err != nil {
				return sample{}, err
			}
			file := <-files
			link, err := url.Parse(file.Get("url").Str)
			if err != nil {
				return sample{}, err
			}
			return measure(p, savedFile{location: file.Get("location").Str, link: link})
		})
	})
}

func (b *bench) playFromCaddy(location string, rangeSize int64) (sample, error) {
	if err := os.WriteFile(filepath.Join(b.dir, "Caddyfile"), []byte(caddyfile), 0o600); err != nil {
		return sample{}, err
	}
	p, err := start(`caddy run --config "$DIR/Caddyfile"`, b.dir, "XDG_CONFIG_HOME="+b.dir, "XDG_DATA_HOME="+b.dir)
	if err != nil {
		return sample{}, err
	}
	defer p.stop()
	return play(location, p.addr, strings.TrimPrefix(location, b.dir), rangeSize)
}

// play returns the rate at which a server answers the players' requests for the file at location.
func play(location, addr, target string, rangeSize int64) (sample, error) {
	content, err := os.ReadFile(location)
	if err != nil {
		return sample{}, err
	}
	var answers atomic.Int64
	var playing errgroup.Group
	start := time.Now()
	for range players {
		playing.Go(func() error {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return err
			}
			defer conn.Close()
			p := player{conn: conn, reader: bufio.NewReader(conn), piece: make([]byte, 256<<10), content: content}
			for time.Since(start) < *duration {
				if err := p.get(target, rangeSize); err != nil {
					return err
				}
				answers.Add(1)
			}
			return nil
		})
	}
	err = playing.Wait()
	return sample{rate: float64(answers.Load()) / time.Since(start).Seconds()}, err
}

// A player is one connection that asks for a file again and again.
type player struct {
	conn    net.Conn
	reader  *bufio.Reader
	piece   []byte // For reading.
	content []byte // What the file has in it.
}

// get asks for the file or a range of it. It compares the end of each piece that
// it reads, since to compare all would take the processor from the server.
func (p player) get(target string, rangeSize int64) error {
	want := p.content
	var rangeHeader string
	if rangeSize > 0 {
		from := rand.Int64N(int64(len(want)) - rangeSize)
		want = want[from : from+rangeSize]
		rangeHeader = fmt.Sprintf("Range: bytes=%d-%d\r\n", from, from+rangeSize-1)
	}
	_, err := fmt.Fprintf(p.conn, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, p.conn.RemoteAddr(), rangeHeader)
	if err != nil {
		return err
	}
	answer, err := http.ReadResponse(p.reader, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.ContentLength != int64(len(want)) {
		return fmt.Errorf("it answered %s with %d bytes, and not %d", answer.Status, answer.ContentLength, len(want))
	}
	for len(want) > 0 {
		n, err := io.ReadFull(answer.Body, p.piece[:min(len(want), len(p.piece))])
		if err != nil {
			return err
		}
		if end := max(n-16, 0); !bytes.Equal(p.piece[end:n], want[end:n]) {
			return fmt.Errorf("it sent the wrong bytes of %s", target)
		}
		want = want[n:]
	}
	return nil
}
