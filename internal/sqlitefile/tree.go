package sqlitefile

import "cmp"

// The first byte of a b-tree page's header gives its kind.
const (
	interiorIndex = 2
	interiorTable = 5
	leafIndex     = 10
	leafTable     = 13
)

const (
	fileHeaderSize = 100
	// A free block starts with the offset of the next, and its own size.
	freeBlockHeaderSize = 4
)

// A treePage is a page of a table or an index. After its header come the offsets of its cells,
// then a gap, and then the cells, with free blocks where some have been deleted.
type treePage struct {
	data   []byte
	header int // Where that starts.
}

func asTreePage(number int, data []byte) (treePage, bool) {
	p := treePage{data: data}
	if number == 1 {
		p.header = fileHeaderSize
	}
	kind := p.kind()
	return p, kind == interiorIndex || kind == interiorTable || kind == leafIndex || kind == leafTable
}

func (p treePage) kind() byte   { return p.data[p.header] }
func (p treePage) isLeaf() bool { return p.kind() == leafIndex || p.kind() == leafTable }

// An overflow is the part of a row that did not fit in its cell.
type overflow struct{ firstPage, size int }

// parse returns the unused parts of the page, and the overflows of its cells. It leaves out
// gaps between cells that are too small to be free blocks, which have three bytes at most.
//
// Used and unused parts must add up to the whole page. Otherwise it is not sound, and
// nothing in it can safely be called unused.
func (p treePage) parse() (unused []span, overflows []overflow, isSound bool) {
	offsets := span{start: p.header + 12}
	if p.isLeaf() {
		offsets.start = p.header + 8
	}
	offsets.end = offsets.start + 2*uint16At(p.data, p.header+3)
	contentStart := cmp.Or(uint16At(p.data, p.header+5), 1<<16)
	if offsets.end > contentStart || contentStart > len(p.data) {
		return nil, nil, false
	}
	unused = []span{{offsets.end, contentStart}}
	total := contentStart + int(p.data[p.header+7]) // That byte counts the small gaps.

	earliest := contentStart
	for at := uint16At(p.data, p.header+1); at != 0; at = uint16At(p.data, at) {
		if at < earliest || at+freeBlockHeaderSize > len(p.data) {
			return nil, nil, false
		}
		size := uint16At(p.data, at+2)
		if size < freeBlockHeaderSize || at+size > len(p.data) {
			return nil, nil, false
		}
		unused = append(unused, span{at + freeBlockHeaderSize, at + size})
		total += size
		earliest = at + size
	}

	for i := offsets.start; i < offsets.end; i += 2 {
		at := uint16At(p.data, i)
		if at < contentStart || at >= len(p.data) {
			return nil, nil, false
		}
		size, overflowSize := p.measureCell(p.data[at:])
		if at+size > len(p.data) {
			return nil, nil, false
		}
		if overflowSize > 0 { // The cell ends with the number of the first overflow page.
			overflows = append(overflows, overflow{firstPage: uint32At(p.data, at+size-4), size: overflowSize})
		}
		total += size
	}
	return unused, overflows, total == len(p.data)
}

// measureCell returns the size of the cell at the start of data, and of what overflows from it.
func (p treePage) measureCell(data []byte) (size, overflowSize int) {
	const minCellSize = 4
	if !p.isLeaf() {
		size = 4 // The number of a child page.
	}
	value, length := varint(data[min(size, len(data)):])
	size += length
	if p.kind() == interiorTable { // The value was a row id, and nothing follows.
		return size, 0
	}
	if p.kind() == leafTable {
		_, rowIDLength := varint(data[min(size, len(data)):])
		size += rowIDLength
	}
	payload := int(value & (1<<31 - 1)) // No row is larger.
	local := p.localSize(payload)
	if local < payload {
		return size + local + 4, payload - local
	}
	return max(size+payload, minCellSize), 0
}

// localSize returns how much of a row's payload is kept in its cell. The formula is part of the format.
func (p treePage) localSize(payload int) int {
	usable := len(p.data)
	most := (usable-12)*64/255 - 23
	if p.kind() == leafTable {
		most = usable - 35
	}
	if payload <= most {
		return payload
	}
	least := (usable-12)*32/255 - 23
	if fillingLastPage := least + (payload-least)%(usable-4); fillingLastPage <= most {
		return fillingLastPage
	}
	return least
}

// varint reads an integer of up to nine bytes, in which all but the last give seven bits.
func varint(data []byte) (value uint64, length int) {
	for i, b := range data {
		if i == 8 {
			return value<<8 | uint64(b), 9
		}
		value = value<<7 | uint64(b&0x7f)
		if b < 0x80 {
			return value, i + 1
		}
	}
	return 0, len(data) + 1 // The cell is cut off, and so does not fit in its page.
}
