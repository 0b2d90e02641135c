package save

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/setting"
)

const (
	defaultMaxSize = 10 << 30
	defaultStall   = time.Minute
)

// Config says where files come from, where they go, and which are refused.
type Config struct {
	// To is a folder, which is made if need be, or s3://bucket/prefix. A bucket's
	// keys come from the environment, ~/.aws/credentials or the machine's role.
	To string
	// Endpoint is the URL of an S3-compatible service, which may have a path. The
	// default is $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL or Amazon's.
	Endpoint string
	// Region is the bucket's. The default is $AWS_REGION, or what the bucket says.
	Region string
	// PathStyle puts the bucket in the path of each request if it is true, and in the
	// host name if it is false. By default the bucket is in the path, except at
	// Amazon, Google and Alibaba.
	PathStyle *bool
	// Name is a template for a file's path under To. It sees the envelope, and
	// .Artifact with .ID, .Ext, .Type, .Stage and .Index (from 0). The default is
	//
	//	{{ .Key }}/{{ .Artifact.ID }}.{{ .Artifact.Ext }}
	Name string
	// From holds JSON paths, such as "result.sample" or "videos.#.url", at which the
	// body has a file's URL or a list of them. By default the provider is asked.
	From []string
	// Headers holds, by host name, the headers to download with, such as a login.
	// Each goes to its own host only, also across redirects.
	Headers map[string]map[string]string

	// Overwrite lets a file replace the one that an earlier job has under its name, whose
	// links then get 410. By default a name that is taken, or has been, gets a short suffix.
	// A file that the store has no row for is never replaced.
	Overwrite bool
	// Keep is how long files stay after the last run of their event has ended. A dead run
	// has not ended. It cannot be shorter than Link. The default is for ever.
	Keep time.Duration

	// Link gives each file a signed URL that lasts so long from when it is read.
	// Without a LinkServer it is presigned by the bucket's keys, for 7 days at most.
	Link time.Duration
	// LinkServer serves the links. A folder's need one.
	LinkServer *LinkServer
	// PublicURL is where the world can read To. In place of a signed link, each
	// file's URL is this, followed by the file's name.
	PublicURL string

	// AllowPrivate lets artifacts come from addresses that are not public, and
	// through the proxy that the environment names.
	AllowPrivate bool
	// AllowEmpty lets a completed job with no artifacts finish the step.
	AllowEmpty bool
	// MaxSize is the largest file, in bytes. The default is 10 GiB.
	MaxSize int64
	// Stall is how long a download or upload may stand still, and how long a download
	// may stay under 1 KiB a second. The default is a minute.
	Stall time.Duration
	// Refetch, if set, is asked for a fresh body of the same shape when the
	// event's has no artifacts: a job can complete before its files are attached.
	Refetch func(ctx context.Context, e hookonce.Event) (body []byte, err error)
}

func (c Config) withDefaults() Config {
	c.MaxSize = cmp.Or(c.MaxSize, defaultMaxSize)
	c.Stall = cmp.Or(c.Stall, defaultStall)
	return c
}

// check returns the mistakes in the settings that no other part of the action reads.
func (c Config) check() error {
	var errs []error
	if c.MaxSize < 0 {
		errs = append(errs, setting.Errorf("max_size", "cannot be negative"))
	}
	if c.Stall < 0 {
		errs = append(errs, setting.Errorf("stall", "cannot be negative"))
	}
	if c.Link != 0 && c.Link < time.Second {
		errs = append(errs, setting.Errorf("link", "must be a second or more"))
	}
	switch {
	case c.Keep != 0 && c.Keep < time.Second:
		errs = append(errs, setting.Errorf("keep", "must be a second or more"))
	case c.Keep != 0 && c.Keep < c.Link:
		errs = append(errs, setting.Errorf("keep", "cannot be shorter than link, or links would outlast their files"))
	}
	if c.Link != 0 && c.PublicURL != "" {
		errs = append(errs, setting.Errorf("public_url", "stands in place of link; set only one of them"))
	}
	if c.PublicURL != "" {
		if _, err := parseBaseURL(c.PublicURL); err != nil {
			errs = append(errs, setting.Errorf("public_url", "%w", err))
		}
	}
	return errors.Join(errs...)
}

var (
	bareVariable = regexp.MustCompile(`(^|/)\$[A-Z_][A-Z0-9_]+\b`)

	errBareVariable = errors.New("has a variable that is not filled in; in the configuration file, write it as ${NAME}")
)

// checkLiteral refuses text that was meant to be filled in, in a setting that is used as it stands.
func checkLiteral(text string) error {
	switch {
	case strings.Contains(text, "{{"):
		return errors.New("cannot be a template; what differs from job to job goes in name")
	case bareVariable.MatchString(text):
		return errBareVariable
	}
	return nil
}

// parseBaseURL reads a URL that paths will be appended to. Its errors do not quote
// the URL, which may have a password in it.
func parseBaseURL(text string) (*url.URL, error) {
	if err := checkLiteral(text); err != nil {
		return nil, err
	}
	u, err := url.Parse(text)
	if err != nil || !isWeb(u) || u.User != nil || strings.ContainsAny(text, "?# {}") {
		return nil, errors.New("must be a URL such as https://files.example.com, with no query or password")
	}
	return u, nil
}
