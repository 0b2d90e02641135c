// Package exec is the action that runs a command.
//
// The command reads the event on its standard input and finds HOOKONCE_SOURCE,
// HOOKONCE_KEY, HOOKONCE_TYPE, HOOKONCE_ATTEMPT and HOOKONCE_IDEMPOTENCY_KEY in
// its environment; nothing from a delivery is ever part of the command line. Exit
// status 0 finishes the step, 65 fails it for good, and any other is tried again.
// Standard output, if it is JSON of up to 256 KiB, is the step's output.
//
// The command gets a process group of its own, which is killed when the attempt
// ends or this process dies. A child that leaves the group, as a daemon does, is
// out of reach. Where there is no /bin/sh, the death of this process kills the
// command itself, on Linux, but not the command's children.
package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/setting"
)

const (
	// exitPermanent is EX_DATAERR of sysexits.h: the input was wrong.
	exitPermanent = 65
	// maxStderr is how much of the end of standard error a failure quotes.
	maxStderr = 2 << 10
)

// Config describes a command.
type Config struct {
	// Command is the program and its arguments. No shell reads it.
	Command []string
	// Envelope hands the command [hookonce.Attempt.Envelope] in place of the raw body.
	Envelope bool
	// Dir is the working directory. The default is this process's.
	Dir string
	// Env is the environment, as NAME=value. The default is what [Environ] returns.
	// Errors show neither the passwords in its URLs, nor the values of variables with
	// names such as API_TOKEN, DB_PASSWORD or STRIPE_KEY.
	Env []string
	// Save, if set, saves the files that the command leaves in the folder $HOOKONCE_OUT,
	// before the step is done. Those whose names start with a dot are left out.
	Save hookonce.FileSaver
}

var privatePrefixes = []string{"HOOKONCE_", "SUME_COM_WEBHOOK_", "SUME_WEBHOOK_", "SUME_API_KEY"}

// Environ returns this process's environment without the variables that hold
// Hookonce's settings and Sume's secrets.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(privatePrefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

type action struct {
	Config
	secrets *secret.Set
}

// New returns an action that runs a command. Its default timeout is 10 minutes.
func New(c Config) (hookonce.Action, error) {
	if len(c.Command) == 0 || c.Command[0] == "" {
		return nil, errors.New("the command is empty")
	}
	if c.Env == nil {
		c.Env = Environ()
	}
	if c.Dir != "" {
		dir, err := filepath.Abs(c.Dir)
		if err != nil {
			return nil, err
		}
		c.Dir = dir
		c.Env = append(slices.Clip(c.Env), "PWD="+c.Dir)
	}
	return action{Config: c, secrets: secret.Of(secret.InEnvironment(c.Env)...)}, nil
}

func (action) DefaultTimeout() time.Duration { return 10 * time.Minute }

// FileSaver tells an inbox where the step saves its files.
func (x action) FileSaver() hookonce.FileSaver { return x.Save }

func (x action) Do(ctx context.Context, a *hookonce.Attempt) (any, error) {
	if x.Save == nil {
		return x.execute(ctx, a)
	}
	out, err := newOutFolder()
	if err != nil {
		return nil, err
	}
	defer out.remove()
	output, err := x.execute(ctx, a, outVariable+"="+out.path())
	if err != nil {
		return nil, err
	}
	return output, out.save(ctx, x.Save, a)
}

// execute runs the command, with some more variables.
func (x action) execute(ctx context.Context, a *hookonce.Attempt, env ...string) (any, error) {
	if x.Dir != "" {
		// Start would blame the program for a directory that is missing.
		if _, err := os.Stat(x.Dir); err != nil {
			return nil, fmt.Errorf("cannot use the working directory: %w", err)
		}
	}
	input, err := x.input(a)
	if err != nil {
		return nil, err
	}
	stdout := &tail{size: setting.MaxOutput}
	stderr := &tail{size: maxStderr}
	cmd := exec.Command(x.Command[0], x.Command[1:]...)
	cmd.Dir = x.Dir
	cmd.Env = slices.Concat(x.Env, variables(a), env)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = stdout
	cmd.Stderr = stderr

	err = run(ctx, cmd)
	if err == nil {
		if stdout.truncated || !event.IsCleanJSON(stdout.kept) {
			return nil, nil
		}
		return json.RawMessage(stdout.kept), nil
	}
	if said := stderr.String(); said != "" {
		err = fmt.Errorf("%w: %s", err, x.secrets.Hide(said))
	}
	if cmd.ProcessState.ExitCode() == exitPermanent && ctx.Err() == nil {
		return nil, hookonce.Permanent(err)
	}
	if cause := x.Check(); cause != nil {
		return nil, fmt.Errorf("%w; %w", err, cause)
	}
	if errors.Is(err, syscall.ENOEXEC) {
		return nil, fmt.Errorf("%w; a script needs a first line such as #!/bin/sh, "+
			"and a binary must be built for this machine", err)
	}
	return nil, err
}

// Preview implements [render.Previewer]. It leaves out the configured environment,
// which is where a command's secrets are.
func (x action) Preview(a *hookonce.Attempt) (render.Preview, error) {
	input, err := x.input(a)
	if err != nil {
		return render.Preview{}, err
	}
	preview := render.Preview{Summary: commandLine(x.Command), Body: string(input)}
	for _, variable := range variables(a) {
		name, value, _ := strings.Cut(variable, "=")
		preview.Details = append(preview.Details, render.Detail{Name: name, Value: value})
	}
	return preview, nil
}

func (x action) input(a *hookonce.Attempt) ([]byte, error) {
	if x.Envelope {
		return a.Envelope()
	}
	return a.Event.Body, nil
}

// variables returns what an attempt adds to the environment.
func variables(a *hookonce.Attempt) []string {
	return []string{
		"HOOKONCE_SOURCE=" + a.Event.Source,
		"HOOKONCE_KEY=" + a.Event.Key,
		"HOOKONCE_TYPE=" + a.Event.Type,
		"HOOKONCE_ATTEMPT=" + strconv.Itoa(a.Number),
		"HOOKONCE_IDEMPOTENCY_KEY=" + a.IdempotencyKey,
	}
}

var plainWord = regexp.MustCompile(`^[\w./:=@%+,-]+$`)

// commandLine spells a command as one would type it into a shell.
func commandLine(command []string) string {
	words := slices.Clone(command)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
