package save

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// maxReserve is the space that a folder's disk keeps free, because the store may be on
	// it too. A disk of under ten times this size keeps a tenth. It is less than what the
	// alert on free space asks for, so that the alert comes first.
	maxReserve = 512 << 20
	// checkSpaceEvery is how much of a file is written between two checks of the free space.
	checkSpaceEvery = 1 << 20
)

// checkSpace returns an error if size more bytes would take the disk of file below its reserve.
func checkSpace(file *os.File, size int64) error {
	var disk unix.Statfs_t
	_ = unix.Fstatfs(int(file.Fd()), &disk)
	if disk.Blocks == 0 {
		return nil // Some network file systems do not report their size.
	}
	blockSize := uint64(disk.Bsize)
	free := disk.Bavail * blockSize
	reserve := min(disk.Blocks*blockSize/10, maxReserve)
	if free >= reserve+uint64(size) {
		return nil
	}
	return fmt.Errorf("there is no room for it: the disk has %s free, and %s of it is kept free for the store",
		humanize.IBytes(free), humanize.IBytes(reserve))
}

// A reserveWriter writes a file, and fails before the disk's reserve is used up.
type reserveWriter struct {
	file      *os.File
	unchecked int
}

// newReserveWriter fails at once if the disk is full, or has no room for size bytes.
func newReserveWriter(file *os.File, size int64) (*reserveWriter, error) {
	if err := checkSpace(file, 0); err != nil {
		return nil, err
	}
	if err := checkSpace(file, size); err != nil {
		return nil, retry.Refused(err) // Smaller files still fit.
	}
	return &reserveWriter{file: file}, nil
}

func (w *reserveWriter) Write(p []byte) (int, error) {
	w.unchecked += len(p)
	if w.unchecked >= checkSpaceEvery {
		w.unchecked = 0
		if err := checkSpace(w.file, checkSpaceEvery); err != nil {
			return 0, retry.Refused(err)
		}
	}
	return w.file.Write(p)
}
