package setting

import (
	"fmt"
	"regexp"
)

const (
	// MaxBody is the highest body limit that a source can have.
	MaxBody = 64 << 20
	// MaxOutput is the largest JSON output of a step.
	MaxOutput = 256 << 10
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

// CheckName returns an error unless name will do for a source, flow or step.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the name %q must be 1 to 64 letters, digits, '_', '-' or '.', "+
			"and start with neither of the last two", name)
	}
	return nil
}
