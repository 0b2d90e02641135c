// Package sqlitefile knows enough of SQLite's file format to find the bytes that hold no data.
//
// Deleted rows linger in three places: free pages, the unused parts of b-tree pages, and
// the end of a value's last overflow page. SQLite never reads those, so they can be zeroed
// in a live database. The format is described at https://sqlite.org/fileformat2.html.
package sqlitefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// maxPages is the size from which an overflow page, which starts with the number
// of the next, could have the same first byte as a b-tree page.
const maxPages = interiorIndex << 24

// Pages gives access to a database's pages, numbered from 1, inside one write transaction.
type Pages interface {
	Read(number int) ([]byte, error)
	Write(number int, page []byte) error
}

// ErrDamaged means that a page does not have the form that it should.
var ErrDamaged = errors.New("the file is damaged")

// A File is a database as one transaction sees it.
type File struct {
	pages         Pages
	pageCount     int
	usableSize    int // Of a page, less what is reserved at its end.
	hasPointerMap bool
	roles         []role // By page number.
}

// A role says whether a page is on the list of free pages.
type role byte

const (
	inUse     role = iota
	freeTrunk      // It lists other free pages.
	freeLeaf
)

// Open reads the file's header and its list of free pages.
func Open(pages Pages) (*File, error) {
	header, err := pages.Read(1)
	if err != nil {
		return nil, err
	}
	f := &File{
		pages:         pages,
		pageCount:     uint32At(header, 28),
		usableSize:    len(header) - int(header[20]),
		hasPointerMap: uint32At(header, 52) != 0,
	}
	if f.pageCount >= maxPages {
		return nil, fmt.Errorf("the file has more than %d pages, and is too large to be cleared in place", maxPages)
	}
	f.roles = make([]role, f.pageCount+1)
	return f, f.readFreeList(uint32At(header, 32))
}

// PageCount returns the number of the last page.
func (f *File) PageCount() int { return f.pageCount }

// A trunk page has the number of the next, a count, and then that many numbers of free pages.
const trunkHeaderSize = 8

func (f *File) readFreeList(trunk int) error {
	for trunk != 0 {
		page, err := f.readInUse(trunk)
		if err != nil {
			return err
		}
		f.roles[trunk] = freeTrunk
		end := endOfTrunk(page)
		if end > f.usableSize {
			return damaged(trunk)
		}
		for at := trunkHeaderSize; at < end; at += 4 {
			leaf := uint32At(page, at)
			if !f.isInUse(leaf) {
				return damaged(trunk)
			}
			f.roles[leaf] = freeLeaf
		}
		trunk = uint32At(page, 0)
	}
	return nil
}

func endOfTrunk(page []byte) int { return trunkHeaderSize + 4*uint32At(page, 4) }

// ClearUnused zeroes what holds no data in a page, and in the overflow pages of its rows.
// It writes only pages that this changes.
func (f *File) ClearUnused(number int) error {
	if number > f.pageCount || f.isPointerMap(number) {
		return nil
	}
	page, err := f.pages.Read(number)
	if err != nil {
		return err
	}
	switch f.roles[number] {
	case freeLeaf:
		return f.zero(number, page, span{0, f.usableSize})
	case freeTrunk:
		return f.zero(number, page, span{endOfTrunk(page), f.usableSize})
	default:
		return f.clearInUse(number, page)
	}
}

func (f *File) clearInUse(number int, page []byte) error {
	tree, isTree := asTreePage(number, page[:f.usableSize])
	if !isTree {
		return nil // It is an overflow page, and only its row knows where its data ends.
	}
	unused, overflows, isSound := tree.parse()
	if !isSound {
		return damaged(number)
	}
	for _, o := range overflows {
		if err := f.clearEndOf(o); err != nil {
			return err
		}
	}
	return f.zero(number, page, unused...)
}

// clearEndOf follows a chain of overflow pages, each of which starts with the number of the next.
func (f *File) clearEndOf(o overflow) error {
	const headerSize = 4
	for number, left := o.firstPage, o.size; ; {
		page, err := f.readInUse(number)
		if err != nil {
			return err
		}
		next := uint32At(page, 0)
		end := headerSize + left
		if end <= f.usableSize && next == 0 {
			return f.zero(number, page, span{end, f.usableSize})
		}
		if end <= f.usableSize {
			return damaged(number)
		}
		number = next
		left -= f.usableSize - headerSize
	}
}

// A span is a range of bytes in a page.
type span struct{ start, end int }

func (f *File) zero(number int, page []byte, spans ...span) error {
	cleared := bytes.Clone(page)
	for _, s := range spans {
		clear(cleared[s.start:s.end])
	}
	if bytes.Equal(cleared, page) {
		return nil
	}
	return f.pages.Write(number, cleared)
}

// readInUse reads a page that another one points to.
func (f *File) readInUse(number int) ([]byte, error) {
	if !f.isInUse(number) {
		return nil, damaged(number)
	}
	return f.pages.Read(number)
}

func (f *File) isInUse(number int) bool {
	return number > 1 && number <= f.pageCount && f.roles[number] == inUse
}

// isPointerMap is for a file whose owner has turned on auto_vacuum. Such pages can pass for b-tree pages.
func (f *File) isPointerMap(number int) bool {
	return f.hasPointerMap && (number-2)%(f.usableSize/5+1) == 0
}

func damaged(number int) error { return fmt.Errorf("%w at page %d", ErrDamaged, number) }

func uint16At(b []byte, at int) int { return int(binary.BigEndian.Uint16(b[at:])) }
func uint32At(b []byte, at int) int { return int(binary.BigEndian.Uint32(b[at:])) }
