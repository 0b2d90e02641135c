package store

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

func TestWriteThatSpendsItsTimeOnALockIsNoFaultOfTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Some of these deadlines fall between two tries, and some in the middle of one.
		for deadline := 250 * time.Millisecond; deadline < 2*lockTimeout; deadline += 70 * time.Millisecond {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			err := RetryWhileLocked(ctx, func() error {
				if !sleep.For(ctx, 200*time.Millisecond) {
					return ctx.Err()
				}
				return ErrLocked
			})
			cancel()
			if err == nil || IsStoreFault(err) {
				t.Fatalf("with a deadline of %v, the error is %v", deadline, err)
			}
		}
	})
}

func TestWriteThatGetsNoAnswerIsAFaultOfTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := RetryWhileLocked(ctx, func() error {
			<-ctx.Done()
			return ctx.Err()
		})
		if !IsStoreFault(err) {
			t.Errorf("the error is %v", err)
		}
	})
}
