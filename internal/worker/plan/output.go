package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// EncodeOutput returns an action's output as it is stored. Its errors are permanent:
// the step has had its effect, and to try it again would only repeat that.
func EncodeOutput(output any) (json.RawMessage, error) {
	return EncodeOutputWithin(output, setting.MaxOutput)
}

// EncodeOutputWithin is [EncodeOutput] with another limit, in bytes.
func EncodeOutputWithin(output any, limit int) (json.RawMessage, error) {
	text, err := encode(output, limit)
	if err != nil {
		return nil, retry.Permanent(fmt.Errorf("the step did its work, but its output cannot be stored: %w", err))
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD")), nil
}

func encode(output any, limit int) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(output); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buf.Bytes())
	if len(text) > limit {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), limit)
	}
	// It will be read back from inside other JSON, so it must leave a few levels of nesting to spare.
	if !json.Valid(slices.Concat([]byte("[[[[[[[["), text, []byte("]]]]]]]]"))) {
		return nil, errors.New("it is nested too deeply")
	}
	return text, nil
}
