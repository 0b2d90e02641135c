package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// Encode returns an action's output as it is stored. Its errors are permanent:
// the step has had its effect, and to try it again would only repeat that.
func Encode(output any) (json.RawMessage, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(output)
	text := bytes.TrimSpace(buf.Bytes())
	if err == nil && len(text) > setting.MaxOutput {
		err = fmt.Errorf("it has %d bytes, and the limit is %d", len(text), setting.MaxOutput)
	}
	// It will be read back from inside other JSON, so it needs a few levels to spare.
	if err == nil && !json.Valid(slices.Concat([]byte("[[[[[[[["), text, []byte("]]]]]]]]"))) {
		err = errors.New("it is nested too deeply")
	}
	if err != nil {
		err = fmt.Errorf("the step did its work, but its output cannot be stored: %w", err)
		return nil, &retry.Failure{Err: err, Permanent: true}
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD")), nil
}
