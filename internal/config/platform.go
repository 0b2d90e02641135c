package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/config/textfile"
)

const (
	// textVariable holds the whole file, on hosts that offer only variables.
	textVariable = "HOOKONCE_CONFIG_TEXT"

	// containerVariable is set by the image. It changes only defaults, and so gives way to any setting.
	containerVariable = "HOOKONCE_CONTAINER"

	// containerGrace leaves time to cut off steps and give them back in the 10 seconds after which Docker kills.
	containerGrace = 5 * time.Second
)

// readText returns the text of the configuration, and notes where it came from. A file
// that is named beats the variable, and the variable beats ./hookonce.yaml.
func (r *reader) readText(file string) (string, error) {
	text := os.Getenv(textVariable)
	if file == "" && strings.TrimSpace(text) != "" {
		if _, err := os.Stat(defaultFile); err == nil {
			r.warnings = append(r.warnings, remark{text: defaultFile + " is not read, since " + textVariable + " is set"})
		}
		r.file = textVariable
		decoded, err := io.ReadAll(textfile.Decode(strings.NewReader(text)))
		return string(decoded), errors.Join(err, checkLineBreaks(string(decoded)))
	}
	if strings.TrimSpace(text) != "" {
		r.warnings = append(r.warnings, remark{text: textVariable + " is not read, since the file " + file + " is named"})
	}

	r.file = cmp.Or(file, defaultFile)
	text, err := textfile.Read(r.file)
	if file == "" && errors.Is(err, os.ErrNotExist) {
		r.file = ""
		return "", nil
	}
	return text, err
}

// checkLineBreaks refuses a file that a dashboard or an env file has put on one line. If that
// line starts with a comment, it would otherwise pass for a configuration with no flows.
func checkLineBreaks(text string) error {
	line := strings.TrimSpace(text)
	if strings.Contains(line, "\n") {
		return nil
	}
	root, bad := parseYAML(line)
	isFlowStyle := strings.HasPrefix(line, "{")
	looksJoined := strings.Contains(line, `\n`) || strings.Contains(line, " #")
	if isFlowStyle || bad == nil && root.kind == mapping && !looksJoined {
		return nil
	}
	return fmt.Errorf("%s is one line, and not a configuration; give it the file's own text with its line breaks, "+
		`as in %[1]s="$(cat hookonce.yaml)", or write it as JSON`, textVariable)
}

func inContainer() bool { return os.Getenv(containerVariable) == "true" }

// readListen reads the public address. In the image, its default is the PORT that a platform gives.
func readListen(listen value) string {
	port := os.Getenv("PORT")
	switch {
	case inContainer() && !listen.isSet():
		listen = listen.or("PORT", port)
	case port != "8080":
		listen.warnOfUnused("PORT", "webhooks are taken on port 8080", `listen: ":${PORT}"`)
	}
	return cmp.Or(parse(listen, address), ":8080")
}

// defaultGrace is zero, which stands for the library's default, unless this is the image.
func defaultGrace() time.Duration {
	if inContainer() {
		return containerGrace
	}
	return 0
}
