package setting

import (
	"errors"
	"time"
)

// CheckRetention checks how long bodies and outputs are kept. Zero stands for ever.
func CheckRetention(bodies, outputs time.Duration) error {
	switch {
	case bodies < 0 || outputs < 0:
		return errors.New("the retention is negative")
	case outputs > 0 && (bodies == 0 || bodies > outputs):
		return errors.New("outputs must be kept at least as long as bodies, since a replay needs both; " +
			"give bodies the same retention or a shorter one")
	default:
		return nil
	}
}
