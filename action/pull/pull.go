// Package pull is the action that leaves a step to workers, who ask for its tasks
// over HTTP. They can be anywhere that reaches the inbox, and need no open port.
//
// Serve [hookonce.Inbox.WorkHandler] for them. The command "hookonce work" is one
// such worker. The step's concurrency bounds the tasks that are out, for all nodes
// together, and with no worker its runs wait and use none of their retry window.
package pull

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
)

const minToken = 16

// Config describes who may work on a step.
type Config struct {
	// Tokens open the step, and nothing else. Each has 16 characters or more.
	Tokens []string
	// Save, if set, saves the files that workers send with their tasks.
	Save hookonce.FileSaver
}

// An action keeps hashes, so that the time of a comparison does not reveal a token's length.
type action struct {
	hashes [][sha256.Size]byte
	saver  hookonce.FileSaver
}

// New returns an action that leaves its step to workers. Its default timeout is 10
// minutes. It must be the step's action itself, and not be wrapped in another.
func New(c Config) (hookonce.Action, error) {
	if len(c.Tokens) == 0 {
		return nil, setting.Errorf("token", "there is none; make one with: openssl rand -hex 16")
	}
	x := action{saver: c.Save}
	for _, token := range c.Tokens {
		token = strings.TrimSpace(token)
		if len(token) < minToken {
			return nil, setting.Errorf("token", "it is short enough to be guessed; use %d characters or more", minToken)
		}
		if !safetext.IsLine(token) {
			return nil, setting.Errorf("token", "it holds a line break or another control character")
		}
		x.hashes = append(x.hashes, sha256.Sum256([]byte(token)))
	}
	return x, nil
}

func (action) DefaultTimeout() time.Duration { return 10 * time.Minute }

// FileSaver tells an inbox where the step saves its files.
func (x action) FileSaver() hookonce.FileSaver { return x.saver }

// AdmitsWorker is how an inbox knows that the step is pulled, and by whom.
func (x action) AdmitsWorker(token string) bool {
	got := sha256.Sum256([]byte(token))
	matches := 0
	for _, want := range x.hashes {
		matches += subtle.ConstantTimeCompare(got[:], want[:])
	}
	return matches > 0
}

// Do is never called by an inbox.
func (action) Do(context.Context, *hookonce.Attempt) (any, error) {
	return nil, errors.New("the action pull cannot be called; make it the step's action itself")
}

// Preview implements [render.Previewer].
func (action) Preview(a *hookonce.Attempt) (render.Preview, error) {
	envelope, err := a.Envelope()
	return render.Preview{Summary: "wait for a worker of " + a.Flow + "/" + a.Step, Body: string(envelope)}, err
}
