package save

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

const (
	// headSize is how much of a file its type is told from. It is what package mimetype
	// reads: anything shorter would be taken for a whole file, and JSON for broken.
	headSize = 4 << 10
	// chunkSize is how much is read at a time.
	chunkSize = 256 << 10
)

// A content describes the bytes of a file.
type content struct {
	size   int64
	sha256 string
	// head is the start of the file. If the file was not read, storedType is set instead.
	head       []byte
	storedType string
}

// A meter describes the bytes that are added to it.
type meter struct {
	size int64
	hash hash.Hash
	head []byte
}

func newMeter() *meter { return &meter{hash: sha256.New()} }

func (m *meter) add(p []byte) {
	m.size += int64(len(p))
	m.hash.Write(p)
	room := headSize - len(m.head)
	m.head = append(m.head, p[:min(len(p), room)]...)
}

func (m *meter) content() content {
	return content{size: m.size, sha256: hex.EncodeToString(m.hash.Sum(nil)), head: m.head}
}

// measure describes a file that was saved before.
func measure(ctx context.Context, r io.Reader) (content, error) {
	m := newMeter()
	chunk := make([]byte, chunkSize)
	for ctx.Err() == nil {
		n, err := r.Read(chunk)
		m.add(chunk[:n])
		if err == io.EOF {
			return m.content(), nil
		}
		if err != nil {
			return content{}, err
		}
	}
	return content{}, context.Cause(ctx)
}
