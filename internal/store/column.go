package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Both databases hold times as microseconds since 1970, durations as
// nanoseconds, and maps and lists as JSON text.

type scanner func(src any) error

func (s scanner) Scan(src any) error { return s(src) }

// Time scans a time column into t. NULL leaves it zero.
func Time(t *time.Time) sql.Scanner {
	return scanner(func(src any) error {
		switch micros := src.(type) {
		case nil:
		case int64:
			*t = time.UnixMicro(micros).UTC()
		default:
			return fmt.Errorf("%w: a time column holds %T", ErrBadData, src)
		}
		return nil
	})
}

// JSON scans a JSON column into v. NULL leaves it as it is.
func JSON(v any) sql.Scanner {
	return scanner(func(src any) error {
		switch text := src.(type) {
		case nil:
			return nil
		case string:
			return Decode(text, v)
		default:
			return fmt.Errorf("%w: a JSON column holds %T", ErrBadData, src)
		}
	})
}

// Decode reads the text of a JSON column into v.
func Decode(text string, v any) error {
	if err := json.Unmarshal([]byte(text), v); err != nil {
		return fmt.Errorf("%w: a JSON column is damaged: %w", ErrBadData, err)
	}
	return nil
}

// Encode returns the text of a JSON column that holds v. The types that the store
// writes hold only strings, numbers, times and valid JSON, so they always encode.
func Encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// EncodeMap is like [Encode], but never stores a map as null.
func EncodeMap[V any](m map[string]V) string {
	if len(m) == 0 {
		return "{}"
	}
	return Encode(m)
}

// Blob keeps an empty body from being stored as NULL.
func Blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// Words scans a column that holds names with commas between them.
func Words(names *[]string) sql.Scanner {
	return scanner(func(src any) error {
		*names = nil
		if text, _ := src.(string); text != "" {
			*names = strings.Split(text, ",")
		}
		return nil
	})
}
