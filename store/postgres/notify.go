package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/sleep"
)

// broadcastEvery bounds the notifications of a busy node.
const broadcastEvery = 50 * time.Millisecond

// Broadcast implements store.Broadcaster. The NOTIFY goes out after the commit
// and not in it, where it would make all nodes' commits queue for one lock.
func (d *db) Broadcast() {
	select {
	case d.broadcasts <- struct{}{}:
	default:
	}
}

// broadcast sends what is asked for until ctx ends. It then sends what is left,
// so that a command that exits at once still wakes the nodes.
func (d *db) broadcast(ctx context.Context) {
	for {
		select {
		case <-d.broadcasts:
			d.notify()
			sleep.For(ctx, broadcastEvery)
		case <-ctx.Done():
			if len(d.broadcasts) > 0 {
				d.notify()
			}
			return
		}
	}
}

// notify ignores any error: polls make up for a notification that is lost.
func (d *db) notify() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn, release, err := d.connections.acquire(ctx)
	if err != nil {
		return
	}
	defer release()
	_, _ = conn.Exec(ctx, "NOTIFY hookonce, '"+d.id+"'", pgx.QueryExecModeSimpleProtocol)
}

// Listen implements store.Broadcaster. Behind a pooler it hears nothing, nor for a while
// after the database was short of connections. Polls then find the work.
func (d *db) Listen(ctx context.Context, heard func()) {
	for d.hasOwnSessions && ctx.Err() == nil {
		listening, stop := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			d.listen(listening, heard)
		}()
		pause := time.Second
		select {
		case <-d.connections.refused:
			pause = 10 * refusalLasts
		case <-ended:
		}
		stop()
		<-ended
		sleep.For(ctx, pause)
	}
}

// listen returns when its connection fails.
func (d *db) listen(ctx context.Context, heard func()) {
	pooled, release, err := d.connections.acquire(ctx)
	if err != nil {
		return
	}
	conn := pooled.Hijack()
	release()
	defer conn.Close(ctx)

	if _, err := conn.Exec(ctx, "LISTEN hookonce", pgx.QueryExecModeSimpleProtocol); err != nil {
		return
	}
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if n == nil || n.Payload != d.id { // Nil if the caller's pool handles notifications itself.
			heard()
		}
	}
}
