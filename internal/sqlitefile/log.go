package sqlitefile

import (
	"errors"
	"io"
	"os"
)

const (
	logHeaderSize   = 32
	frameHeaderSize = 24
)

// ErrMissedWrites means that a part of the log was overwritten before it had been read.
var ErrMissedWrites = errors.New("other writes went through the write-ahead log too fast to be followed")

// A LogTail follows a database's write-ahead log, to learn which pages are being written.
//
// The log is a header and then frames, each with one page. After a checkpoint SQLite starts
// again at the first frame, and adds one to the salt that the header and all new frames carry.
type LogTail struct {
	Path string
	// SizeLimit is the size to which a longer log is cut when it starts again.
	SizeLimit int64

	salt   uint32
	offset int64 // After the last commit that has been read. Zero before the first call.
}

// Length returns the size of the part of the log that is in use, as of the last call of Read.
func (t *LogTail) Length() int64 { return t.offset }

// Read calls written for each page that has been written since the last call. The caller holds the write lock.
func (t *LogTail) Read(written func(page int)) error {
	file, err := os.Open(t.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < max(t.offset, logHeaderSize) {
		return ErrMissedWrites
	}
	header := make([]byte, logHeaderSize)
	if _, err := file.ReadAt(header, 0); err != nil {
		return err
	}
	log := logFile{ReaderAt: file, frameSize: frameHeaderSize + int64(uint32At(header, 8)), size: info.Size()}
	salt := uint32(uint32At(header, 16))

	if t.offset > 0 && salt != t.salt {
		// The log has started again. The end of the old one is still there, unless it was overwritten or cut.
		nextSalt, err := t.readFrames(log, written)
		if err != nil {
			return err
		}
		wasCut := log.size == t.SizeLimit && nextSalt == t.salt
		if salt != t.salt+1 || nextSalt == salt || wasCut {
			return ErrMissedWrites
		}
		t.offset = 0
	}
	t.salt = salt
	t.offset = max(t.offset, logHeaderSize)
	_, err = t.readFrames(log, written)
	return err
}

type logFile struct {
	io.ReaderAt
	frameSize, size int64
}

// readFrames reads on while frames have the tail's salt. It returns the salt of the first
// that has another, or the tail's own if it has reached the end of the file.
func (t *LogTail) readFrames(log logFile, written func(page int)) (nextSalt uint32, err error) {
	frame := make([]byte, frameHeaderSize)
	for at := t.offset; at+log.frameSize <= log.size; at += log.frameSize {
		if _, err := log.ReadAt(frame, at); err != nil {
			return 0, err
		}
		if salt := uint32(uint32At(frame, 8)); salt != t.salt {
			return salt, nil
		}
		written(uint32At(frame, 0))
		// Frames after the last commit were rolled back, and others will take their place.
		if endsCommit := uint32At(frame, 4) != 0; endsCommit {
			t.offset = at + log.frameSize
		}
	}
	return t.salt, nil
}
