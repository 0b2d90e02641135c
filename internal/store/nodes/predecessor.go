package nodes

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/hookonce/hookonce/internal/store"
)

// A Process identifies the process of a node, so that a restart on the same host can tell that it has died.
type Process struct {
	// Host is the hostname and, on Linux, the PID namespace.
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Instance distinguishes the process from an earlier one with the same PID, as in a container that was restarted.
	Instance string `json:"instance"`
}

// ThisProcess returns the running process.
var ThisProcess = sync.OnceValue(func() Process {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // Only Linux has it.
	return Process{Host: host + " " + namespace, PID: os.Getpid(), Instance: rand.Text()}
})

// hasEnded reports whether a process of this host is certainly gone.
func (p Process) hasEnded() bool {
	if p.PID == ThisProcess().PID {
		return p != ThisProcess()
	}
	process, err := os.FindProcess(p.PID)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// ReplacePredecessor is for an inbox that is starting. If it is the restart of one that was
// killed, that node's flows are withdrawn now, without waiting for the heartbeat timeout.
func ReplacePredecessor(ctx context.Context, s *store.Store) error {
	nodes, err := store.Read(ctx, s, All)
	if err != nil {
		return err
	}
	old, found := predecessorAmong(nodes)
	if !found {
		return nil
	}
	old.Stopped = true
	old.Process = Process{}
	return s.Write(ctx, func(t *store.Txn) error {
		_, err := t.Exec(`UPDATE nodes SET about = ? WHERE id = ?`, old.encode(t.Aliases), old.ID)
		return err
	})
}

// predecessorAmong returns a node of this host that has stopped, or else the only one that has died.
// If several have died, there is no telling which is restarting, and the others may be about to.
func predecessorAmong(nodes []Node) (old Node, found bool) {
	nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.Process.Host != ThisProcess().Host })
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Stopped }); i >= 0 {
		return nodes[i], true
	}
	dead := slices.DeleteFunc(nodes, func(n Node) bool { return !n.Process.hasEnded() })
	if len(dead) != 1 {
		return Node{}, false
	}
	return dead[0], true
}
