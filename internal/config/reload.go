package config

import "fmt"

// Reload reads the configuration again, from where c came.
func (c *Config) Reload() (*Config, error) {
	f := c.flags
	if c.File != textVariable {
		f.Config = c.File // A file that has gone is a mistake, even the default one.
	}
	next, err := loadAfter(c, f)
	if err == nil && c.hasSettings && !next.hasSettings {
		// Events would be accepted, and start no work.
		return nil, fmt.Errorf("%s is empty, as if it were being written", c.File)
	}
	return next, err
}

// NeedsRestart names the settings in which next differs from c, of those that only a start reads.
func (c *Config) NeedsRestart(next *Config) (settings []string) {
	note := func(name string, differs bool) {
		if differs {
			settings = append(settings, name)
		}
	}
	note("listen", next.Listen != c.Listen || next.NeedsListener() && !c.NeedsListener())
	note("db", next.DB != c.DB)
	note("tls", (next.TLSCert == "") != (c.TLSCert == ""))
	note("admin", next.Admin.Off != c.Admin.Off || next.Admin.Listen != c.Admin.Listen || next.Admin.Path != c.Admin.Path)
	note("admin_url", next.Admin.URL != c.Admin.URL)
	note("url, for the console", next.Admin.Path != "" && next.Admin.URL == "" && next.URL != c.URL)
	note("grace", next.Grace != c.Grace)
	note("retention", next.Retention != c.Retention || next.OutputRetention != c.OutputRetention)
	return settings
}
