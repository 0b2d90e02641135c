package config

import "github.com/hookonce/hookonce/internal/setting"

// readRetention reads how long bodies and outputs are kept. A single duration is for bodies.
func (c *Config) readRetention(v value) {
	v.warnOfUnused("HOOKONCE_RETENTION", "everything is kept", "retention: ${HOOKONCE_RETENTION}")
	if v.kind != mapping {
		c.Retention = v.duration()
		return
	}
	in := v.section()
	c.Retention = in.get("bodies").duration()
	outputs := in.get("outputs")
	c.OutputRetention = outputs.duration()
	if err := setting.CheckRetention(c.Retention, c.OutputRetention); err != nil {
		outputs.fail("%v", err)
		c.OutputRetention = 0 // The library would report it again, without its line.
	}
	in.done()
}
