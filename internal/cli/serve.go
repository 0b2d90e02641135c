package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"modernc.org/sqlite"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server"
)

func (a *app) serve() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive webhooks and run their work",
		Long: `Receive webhooks and run their work.

The signing secret comes from SUME_COM_WEBHOOK_SIGNING_SECRET (several are
separated by commas) or SUME_COM_WEBHOOK_SIGNING_SECRET_FILE (one a line).
A variable can stand in for any flag: HOOKONCE_LISTEN for --listen.
HOOKONCE_CONFIG_TEXT can hold the text of the configuration file.

SIGHUP reads the configuration, secret files and certificate again. SIGTERM stops
accepting, lets running steps finish for the grace period, and gives the rest back.`,
		Example: `  hookonce serve --save ./artifacts
  hookonce serve --exec 'cat >> jobs.log'
  hookonce serve --config /etc/hookonce/hookonce.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := options.logging.logger()
			if err != nil {
				return err
			}
			c, err := a.load()
			if err != nil {
				return err
			}
			for _, warning := range c.Warnings {
				log.Warn(warning)
			}
			return serve(cmd.Context(), c, options.paused, log)
		},
	}
	a.defineServeFlags(cmd.Flags(), &options)
	return cmd
}

// serveOptions holds the flags of serve that are no part of the configuration.
type serveOptions struct {
	logging logFlags
	paused  bool
}

// defineServeFlags defines the flags that serve and check share, with their variables.
func (a *app) defineServeFlags(flags *pflag.FlagSet, options *serveOptions) {
	flags.SortFlags = false
	flags.StringVar(&a.flags.Listen, "listen", "", "the `address` that takes webhooks (default :8080)")
	flags.StringVar(&a.flags.URL, "url", "", "the `URL` at which the world reaches that address, for links")
	flags.StringVar(&a.flags.Admin, "admin", "",
		"the `address` of the console, admin API and metrics, a /path on --listen, or off (default 127.0.0.1:8081)")
	flags.StringVar(&a.flags.AdminURL, "admin-url", "", "the `URL` at which a proxy offers the console")
	flags.StringVar(&a.flags.Save, "save", "", "save each job's files in this `folder`, or at s3://bucket/prefix")
	flags.StringVar(&a.flags.Link, "link", "", "give each saved file a signed URL that lasts this `duration`, such as 7d")
	flags.StringVar(&a.flags.Exec, "exec", "", "then run this shell `command`, with the body on its input")
	flags.StringVar(&a.flags.Forward, "forward", "", "then post the body to this `URL`")
	flags.StringSliceVar(&a.flags.Events, "events", nil,
		"the event `types` that start those steps (default job.completed)")
	flags.BoolVar(&a.flags.AllowPrivate, "allow-private", false,
		"let --save fetch from loopback and private addresses, as send --file needs")
	flags.BoolVar(&a.flags.Reconcile, "reconcile", false,
		"ask Sume's API for jobs whose webhook never came; needs SUME_API_KEY")
	flags.BoolVar(&options.paused, "paused", false, "accept events but start no step, until resume --all")
	flags.StringVar(&a.flags.TLSCert, "tls-cert", "", "serve HTTPS with the certificate chain in this `file`")
	flags.StringVar(&a.flags.TLSKey, "tls-key", "", "the `file` with the certificate's key")
	flags.Var(funcFlag{kind: "duration", set: a.setGrace}, "grace",
		"how long running steps may go on after SIGTERM (default 20s)")
	flags.StringVar(&a.flags.Handover, "handover", "",
		"a Unix `socket` at which to take the ports from a running server, and pass them to the next")
	options.logging.define(flags)
	withVariables(flags)
}

func (a *app) setGrace(text string) error {
	err := durationFlag(&a.flags.Grace).Set(text)
	a.flags.Grace = max(a.flags.Grace, time.Nanosecond) // Zero would stand for the default.
	return err
}

// load reads the configuration that serve would run. With an error, it may still have warnings.
func (a *app) load() (*config.Config, error) {
	f := a.flags
	if f.Events != nil && f.Save+f.Exec+f.Forward == "" {
		return nil, usage("--events goes with --save, --exec or --forward")
	}
	if f.AllowPrivate && f.Save == "" {
		return nil, usage("--allow-private goes with --save; in a file, set allow_private on the step")
	}
	if f.Link != "" && f.Save == "" {
		return nil, usage("--link goes with --save; in a file, set link on the step")
	}
	if err := config.CheckDB(f.DB); err != nil {
		return nil, usageError{err}
	}
	return config.Load(f)
}

func serve(ctx context.Context, c *config.Config, paused bool, log *slog.Logger) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)

	// fdatasync is as durable as fsync, and does not wait to write the file's times. The setting is
	// for the whole process, so the library leaves it alone. The error is ignored: macOS has no such call.
	_, _ = sqlite.Fdatasync(true)

	// The live heap is so small that under load it would be collected twenty times a second. This ballast
	// is never touched, and makes collections rarer. Without it, draining a backlog takes a fifth more CPU.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)

	open := func(ctx context.Context) (*hookonce.Store, error) { return openForServer(ctx, c, log) }
	srv, s, err := server.WhenStoreIsReady(ctx, c, open, log)
	if errors.Is(err, context.Canceled) {
		log.Info("stopped")
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if c.File != "" {
		log.Info("configured by " + c.File)
	}
	log.Info("storing events in " + location(c.DB).String())
	if paused {
		if _, err := ops.On(s).Pause(ctx, api.PauseRequest{All: true, Reason: "serve --paused"}); err != nil {
			return err
		}
	}

	go func() {
		for range hangups {
			srv.Reload()
		}
	}()
	if err := srv.Run(ctx); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}
