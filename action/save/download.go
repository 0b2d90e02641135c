package save

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// A download is an artifact on its way in. It ends with io.EOF only if it was
// whole and right, so whoever stores it has nothing to check.
type download struct {
	io.Closer
	meter       *meter
	contentType string
	length      int64 // It is -1 if it is not known beforehand.

	body     *bufio.Reader
	unpacker *unpacker // It is nil unless the body is being unpacked.
	art      artifact
	maxSize  int64
	pageErr  error // It is set if the body starts like an error page.
	err      error // Once set, it is the answer to every read.
}

func newDownload(r reply, art artifact, maxSize int64, packed packing) (*download, error) {
	d := &download{
		Closer:  r.body,
		meter:   newMeter(),
		length:  r.length,
		body:    bufio.NewReaderSize(r.body, headSize),
		art:     art,
		maxSize: maxSize,
	}
	head, err := d.peek()
	if err != nil {
		return nil, err
	}
	if packed == unpackGzip {
		head, err = d.unpack(r.header.Get("Content-Encoding"), head)
		if err != nil {
			return nil, err
		}
	}
	d.contentType = cmp.Or(art.ContentType, art.contentTypeOf(head))
	// Where nothing else tells the type, the server's is believed, unless an error page could have it too.
	if served := r.header.Get("Content-Type"); isVague(mediaType(d.contentType)) && art.ext() == unknownExt {
		if format := formatOf(mediaType(served)); format == binaryFormat || format == captionsFormat {
			d.contentType = headerValue(served)
		}
	}

	if page := art.errorPage(r.header.Get("Content-Type"), head); page != "" {
		d.pageErr = fmt.Errorf("the server sent %s in place of the file", page)
		if art.isMade {
			d.pageErr = fmt.Errorf("it holds %s, and not what its name says", page)
		}
		// Where there is a checksum, it has the last word.
		if art.SHA256 == "" {
			return nil, retry.Refused(d.pageErr)
		}
	}
	return d, d.checkSize(d.length)
}

// peek returns the start of the body, without reading it.
func (d *download) peek() ([]byte, error) {
	head, err := d.body.Peek(headSize)
	if err != nil && err != io.EOF {
		return nil, brokeOff(int64(len(head)), err)
	}
	return head, nil
}

func (d *download) Read(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	n, err := d.body.Read(p)
	d.meter.add(p[:n])
	d.err = d.checkSize(d.meter.size)
	switch {
	case d.err != nil:
		n = 0
	case err == io.EOF:
		d.err = cmp.Or(d.checkWhole(), io.EOF)
	case err != nil:
		d.err = brokeOff(d.meter.size, err)
	}
	return n, d.err
}

// failure returns what has been wrong with the download so far, if anything.
func (d *download) failure() error {
	if errors.Is(d.err, io.EOF) {
		return nil
	}
	return d.err
}

// checksum returns the SHA-256 that the file will have if it is saved, or "" if
// that is not yet known.
func (d *download) checksum() string {
	if errors.Is(d.err, io.EOF) {
		return d.meter.content().sha256
	}
	return d.art.SHA256
}

// checkSize ends a download as soon as it is known to be too long.
func (d *download) checkSize(size int64) error {
	switch {
	case d.art.SizeBytes > 0 && size > d.art.SizeBytes:
		return retry.Refused(cmp.Or(d.pageErr, d.art.tooLong()))
	case size > d.maxSize:
		return hookonce.Permanent(tooLarge(d.maxSize))
	}
	return nil
}

// checkWhole judges a download that has come to its end.
func (d *download) checkWhole() error {
	err := d.art.check(d.meter.content())
	switch {
	case err == nil:
		return nil
	case d.unpacker != nil && d.unpacker.packedChecksum() == d.art.SHA256:
		return errChecksumOfPacked
	}
	return retry.Refused(cmp.Or(d.pageErr, err))
}

// brokeOff does not wrap an unexpected EOF, which readers might take for an end.
func brokeOff(after int64, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("the body is short: the connection ended after %d bytes", after)
	}
	return fmt.Errorf("after %d bytes: %w", after, err)
}

func tooLarge(maxSize int64) error {
	limit := humanize.IBytes(uint64(maxSize))
	return fmt.Errorf("%w of %s; raise max_size, then retry the run", saved.ErrTooLarge, limit)
}
