package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/exec"
	"github.com/hookonce/hookonce/action/forward"
	"github.com/hookonce/hookonce/internal/cli/work"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

const maxWorkerConcurrency = 10_000

type workFlags struct {
	exec, forward, input, name string
	concurrency                int
}

func (*app) work() *cobra.Command {
	var f workFlags
	cmd := &cobra.Command{
		Use:   "work URL FLOW/STEP",
		Short: "Do the tasks of a pulled step, on any machine that can reach the server",
		Long: "Do the tasks of a step that has the action pull. URL is the console's, and the step's token is\n" +
			"in " + tokenVariable + ". It needs no store and no configuration.",
		Example: "  hookonce work https://example.com/hookonce deliver/upscale --exec ./upscale.sh\n" +
			"  hookonce work https://example.com/hookonce dev/laptop --forward http://localhost:3000",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give the console's URL and FLOW/STEP; put a command of several words in quotes")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := f.config(args[0], args[1])
			if err != nil {
				return usageError{err}
			}
			c.Tasks = cmd.OutOrStdout()
			c.Notices = cmd.ErrOrStderr()
			warnOfWorker(cmd, c)
			return work.Run(cmd.Context(), c)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.exec, "exec", "", "run this shell `command` for each task")
	flags.StringVar(&f.forward, "forward", "", "post each task to this `URL`")
	flags.StringVar(&f.input, "input", "body", "`what` the command or URL gets: body or envelope")
	flags.IntVar(&f.concurrency, "concurrency", 1, "do `n` tasks at a time")
	flags.StringVar(&f.name, "name", "", "the `name` that attempts and status show (default: the host's)")
	return cmd
}

func (f workFlags) config(console, step string) (c work.Config, err error) {
	if c.Console, err = work.ParseURL(console); err != nil {
		return c, err
	}
	flowName, stepName, ok := strings.Cut(step, "/")
	if !ok {
		return c, errors.New("the second argument must be FLOW/STEP, such as deliver/upscale")
	}
	c.Step = store.Queue{Flow: flowName, Step: stepName}
	c.Concurrency = f.concurrency
	c.Token = strings.TrimSpace(os.Getenv(tokenVariable))
	host, _ := os.Hostname()
	c.Name = cmp.Or(f.name, host, "unnamed")

	if err := cmp.Or(setting.CheckName(flowName), setting.CheckName(stepName), pull.CheckName(c.Name)); err != nil {
		return c, err
	}
	if c.Concurrency < 1 || c.Concurrency > maxWorkerConcurrency {
		return c, usage("--concurrency must be from 1 to %d", maxWorkerConcurrency)
	}
	if c.Token == "" || !safetext.IsLine(c.Token) {
		return c, errors.New("set " + tokenVariable + " to one of the step's tokens")
	}
	if c.Action, err = f.action(c.Token, nil); err != nil || f.forward != "" {
		return c, err
	}
	c.SavingAction, err = f.action(c.Token, work.Uploader{})
	return c, err
}

func (f workFlags) action(token string, saver hookonce.FileSaver) (hookonce.Action, error) {
	if f.input != "body" && f.input != "envelope" {
		return nil, usage("--input must be body or envelope, not %.40q", f.input)
	}
	envelope := f.input == "envelope"
	hasCommand := strings.TrimSpace(f.exec) != ""
	if hasCommand == (f.forward != "") {
		return nil, errors.New("say what to do with each task, with either --exec COMMAND or --forward URL")
	}
	if !hasCommand {
		return forward.New(forward.Config{URL: f.forward, Envelope: envelope})
	}
	// The token may have been copied from a variable of another name.
	env := slices.DeleteFunc(exec.Environ(), func(entry string) bool { return strings.Contains(entry, token) })
	return exec.New(exec.Config{Command: []string{"/bin/sh", "-c", f.exec}, Envelope: envelope, Env: env, Save: saver})
}

func warnOfWorker(cmd *cobra.Command, c work.Config) {
	if work.CrossesNetworkInPlain(c.Console) {
		cmd.PrintErrf("warning: the token and the events cross the network to %s in plain HTTP; "+
			"use https, unless the network is private\n", safetext.Line(c.Console.Host))
	}
	if checker, ok := c.Action.(setting.Checker); ok {
		if cause := checker.Check(); cause != nil {
			cmd.PrintErrln("warning:", safetext.Line(cause.Error()))
		}
	}
}
