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

// Listen implements store.Broadcaster. When the database is short of connections
// it does without one for a while, and polls find the work.
func (d *db) Listen(ctx context.Context, heard func()) {
	for ctx.Err() == nil {
		listening, stop := context.WithCancel(ctx)
		again := make(chan bool, 1)
		go func() { again <- d.listen(listening, heard) }()
		select {
		case <-d.connections.refused:
			stop()
			<-again
			sleep.For(ctx, 10*refusalLasts)
		case worthTrying := <-again:
			stop()
			if !worthTrying {
				return
			}
			sleep.For(ctx, time.Second)
		}
	}
}

// listen returns when its connection fails, and reports whether another is worth trying.
func (d *db) listen(ctx context.Context, heard func()) (again bool) {
	pooled, release, err := d.connections.acquire(ctx)
	if err != nil {
		return true
	}
	conn := pooled.Hijack()
	release()
	defer conn.Close(ctx)

	var pid uint32
	if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&pid); err != nil {
		return true
	}
	if pid != conn.PgConn().PID() {
		// A pooler makes up its own ids. It would hand this LISTEN to other clients.
		return false
	}
	if _, err := conn.Exec(ctx, "LISTEN hookonce", pgx.QueryExecModeSimpleProtocol); err != nil {
		return true
	}
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return true
		}
		if n == nil || n.Payload != d.id { // Nil if the caller's pool handles notifications itself.
			heard()
		}
	}
}
