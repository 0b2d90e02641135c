package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/setting"
)

// readBody reads the file that --body names.
func readBody(stdin io.Reader, path string) ([]byte, error) {
	from := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	body, err := io.ReadAll(io.LimitReader(from, setting.MaxBody+1))
	if len(body) > setting.MaxBody {
		return nil, fmt.Errorf("the body is over %d MiB, which no source takes", setting.MaxBody>>20)
	}
	return body, err
}

// checkBody returns an error if a body is not what its content type says. A server would store
// such a body, but in a file that a person has edited it is a mistake.
func checkBody(contentType string, body []byte) error {
	fields, err := event.ReadBody(contentType, body)
	switch {
	case err != nil:
		return fmt.Errorf("the form cannot be read: %w", err)
	case fields.JSON != nil, !strings.Contains(strings.ToLower(contentType), "json"):
		return nil
	case bytes.IndexByte(body, 0) >= 0:
		return errors.New("it is not JSON in UTF-8; if it was saved as UTF-16, save it again as UTF-8")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	err = json.Unmarshal(body, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := body[:max(syntax.Offset-1, 0)]
		line := 1 + bytes.Count(before, []byte("\n"))
		column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		err = fmt.Errorf("line %d, column %d: %w", line, column, err)
	}
	return fmt.Errorf(`it is not JSON: %w; for a form or a text, give its type with --header "Content-Type: …"`, err)
}
