package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"

	"github.com/hookonce/hookonce/internal/backup"
	"github.com/hookonce/hookonce/internal/wire"
)

// follow is like call, for an operation that takes long. It passes on the answer so far to
// progress, which may be nil. After an error, its answer says how far the operation got.
func follow[T any](ctx context.Context, c *Client, route string, request any, progress func(T)) (answer T, err error) {
	read := func(response *http.Response) error {
		lines := bufio.NewReader(response.Body)
		for {
			text, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return lostError{errors.New("the server's answer has no end; check the URL")}
			}
			if err != nil {
				return err
			}
			var line wire.Line[T, Error]
			switch err := decode(text, &line); {
			case err != nil:
				return err
			case line.Error != nil:
				answer = line.Answer
				return line.Error
			case line.Done:
				answer = line.Answer
				return nil
			case progress != nil:
				progress(line.Answer)
			}
		}
	}
	err = c.do(ctx, exchange{route: route, request: request, header: http.Header{"Accept": {wire.Lines}}, read: read})
	return answer, err
}

// Backup implements [Operations].
func (c *Client) Backup(ctx context.Context, r BackupRequest) error {
	if r.File == "" {
		return ErrInvalid.Errorf("name the file to write")
	}
	return backup.Write(r.File, func(file *os.File) (flaw string, err error) {
		download := func(response *http.Response) error {
			if response.Header.Get("Content-Type") != wire.Bytes {
				return errors.New("the answer is not Hookonce's; check the URL")
			}
			flaw = response.Header.Get(backup.FlawHeader)
			if err := file.Truncate(0); err != nil {
				return err
			}
			_, err := io.Copy(io.NewOffsetWriter(file, 0), response.Body)
			return err
		}
		err = c.do(ctx, exchange{route: "POST /backup", request: r, read: download})
		return flaw, err
	})
}

// OpenFile implements [Operations].
func (c *Client) OpenFile(ctx context.Context, r FileRequest) (io.ReadSeekCloser, error) {
	f := &remoteFile{ctx: ctx, client: c, request: r}
	if err := f.open(); err != nil {
		return nil, err
	}
	return f, nil
}

// A remoteFile reads a saved file from a server. After a seek, it asks for the range from there on.
type remoteFile struct {
	ctx     context.Context
	client  *Client
	request FileRequest

	size, offset int64
	body         io.ReadCloser // It starts at offset. It is nil after a seek.
}

func (f *remoteFile) open() error {
	x := exchange{route: "GET /events/{source}/{key}/file", request: f.request}
	if f.offset > 0 {
		x.header = http.Header{"Range": {"bytes=" + strconv.FormatInt(f.offset, 10) + "-"}}
	}
	x.read = func(response *http.Response) error {
		if response.ContentLength < 0 || f.offset > 0 && response.StatusCode != http.StatusPartialContent {
			return errors.New("a proxy has dropped the file's length or its range")
		}
		f.size = f.offset + response.ContentLength
		f.body, response.Body = response.Body, http.NoBody // It stays open.
		return nil
	}
	return f.client.do(f.ctx, x)
}

func (f *remoteFile) Read(p []byte) (int, error) {
	if f.offset >= f.size {
		return 0, io.EOF
	}
	if f.body == nil {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	n, err := f.body.Read(p)
	f.offset += int64(n)
	return n, err
}

func (f *remoteFile) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.size
	}
	if offset < 0 {
		return f.offset, fs.ErrInvalid
	}
	f.offset = offset
	return offset, f.Close()
}

func (f *remoteFile) Close() error {
	body := f.body
	f.body = nil
	if body == nil {
		return nil
	}
	return body.Close()
}
