// Package stage runs the real server beside the fake Sume and mail server, on loopback
// and in a temporary folder. The demo and the example studio both run on it.
package stage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/fake"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A Stage is a running server and its surroundings.
type Stage struct {
	URL     string // The server's public listener.
	Console string // A link that logs in.
	Token   string // The admin token, to log in again once the link is spent.
	DB      string
	Ops     ops.Ops
	*fake.Fake
}

// Config describes a stage.
type Config struct {
	// Text is the server's configuration file. It finds the stage by the variables HOOKS_URL,
	// LISTEN, APP_TOKEN, SMTP_URL and Sume's own, which are set for the whole process.
	Text string
	Fake fake.Config
	Log  *slog.Logger
}

// Run sets a stage and calls play. It runs until ctx ends or play fails, and leaves nothing behind.
func Run(ctx context.Context, c Config, play func(context.Context, *Stage) error) (err error) {
	dir, err := os.MkdirTemp("", "hookonce-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	services, err := fake.Start(c.Fake)
	if err != nil {
		return err
	}
	defer services.Close()

	token := rand.Text()
	if err := setVariables(services, token); err != nil {
		return err
	}
	file := filepath.Join(dir, "hookonce.yaml")
	if err := os.WriteFile(file, []byte(c.Text), 0o600); err != nil {
		return err
	}
	loaded, err := config.Load(config.Flags{Config: file, DB: filepath.Join(dir, "hookonce.db"), Grace: time.Second})
	if err != nil {
		return err
	}
	opened, err := sqlite.Open(ctx, loaded.DB)
	if err != nil {
		return err
	}
	defer opened.Close()
	srv, err := server.New(ctx, loaded, opened, c.Log)
	if err != nil {
		return err
	}
	s := &Stage{URL: srv.URL(), DB: loaded.DB, Ops: ops.On(opened), Token: token, Fake: services}
	link, err := s.Ops.LoginLink(ctx, api.LoginRequest{Lifetime: 24 * time.Hour})
	if err != nil {
		return err
	}
	s.Console = link.URL

	g, playing := errgroup.WithContext(ctx)
	g.Go(func() error { return srv.Run(playing) })
	g.Go(func() error {
		if err := s.awaitServer(playing); err != nil {
			return err
		}
		return play(playing, s)
	})
	if err := g.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// awaitServer waits until the server has published its sources, without which no job can be expected.
func (s *Stage) awaitServer(ctx context.Context) error {
	for {
		published, err := s.Ops.Published(ctx)
		if err != nil || published.Live > 0 {
			return err
		}
		sleep.For(ctx, 10*time.Millisecond)
	}
}

// setVariables also replaces any that lead to the real Sume.
func setVariables(services *fake.Fake, adminToken string) error {
	// Links need the server's URL before it listens, so a free port is found first.
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := l.Addr().String()
	variables := services.Variables()
	variables["LISTEN"] = address
	variables["HOOKS_URL"] = "http://" + address
	variables["HOOKONCE_ADMIN_TOKEN"] = adminToken
	variables["APP_TOKEN"] = rand.Text()
	variables["FAKE_SUME"] = "true"
	err = l.Close()
	for name, value := range variables {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// PrintAccess says how to reach the console and the store.
func (s *Stage) PrintAccess(w io.Writer) {
	fmt.Fprintf(w, "  Console:     %s\n", s.Console)
	fmt.Fprintf(w, "  Admin token: %s (the link works once, and this logs in again)\n", s.Token)
	fmt.Fprintf(w, "  Commands:    export HOOKONCE_DB=%s\n", s.DB)
}
