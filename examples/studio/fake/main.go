// Command fake runs the studio with no account: it starts Hookonce with the studio's
// hookonce.yaml, a fake Sume and a mail server that prints, and then the command that it is given.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/hookonce/hookonce/internal/cli/demo/stage"
	"github.com/hookonce/hookonce/internal/fake"
)

var deadline = flag.Duration("deadline", 8*time.Second, "how long a job may take; a usual one takes a quarter of that")

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(command []string) error {
	if len(command) == 0 {
		return errors.New("name the command that starts the studio; npm run try does it all")
	}
	text, err := os.ReadFile("hookonce.yaml")
	if err != nil {
		return err
	}
	err = errors.Join(
		os.Setenv("STUDIO_URL", "http://127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "3000")),
		os.Setenv("FORWARD_SECRET", base64.StdEncoding.EncodeToString([]byte(rand.Text()))),
	)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c := stage.Config{
		Text: string(text),
		Fake: fake.Config{JobTime: *deadline / 4, SlowTime: *deadline * 2, PrintMail: os.Stdout},
		Log:  warnings,
	}
	return stage.Run(ctx, c, func(ctx context.Context, s *stage.Stage) error {
		fmt.Printf("%s\n\nA job is late after %v. Hookonce is running:\n", fake.Words, *deadline)
		s.PrintAccess(os.Stdout)
		studio := exec.CommandContext(ctx, command[0], command[1:]...)
		studio.Env = append(os.Environ(), fmt.Sprint("DEADLINE_SECONDS=", deadline.Seconds()))
		studio.Stdout = os.Stdout
		studio.Stderr = os.Stderr
		return errors.Join(errors.New("the studio has stopped"), studio.Run())
	})
}
