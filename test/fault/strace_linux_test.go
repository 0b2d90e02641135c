package fault

import (
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const syncs = "fsync,fdatasync"

// startTraced starts a node under strace, which writes to the file "trace". The
// node stays the test's own child (-D), and strace can be told to leave it (-I 2).
// Attaching later would be simpler, but most systems allow that only to root.
func (r *trial) startTraced(options ...string) *rig.Server {
	r.t.Helper()
	strace := testbed.Program(r.t, "strace")
	cmd := r.command()
	cmd.Args = slices.Concat([]string{strace, "-D", "-I", "2", "-f", "-y", "-xx", "-s", "65536", "-o", "trace"}, options, []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = strace
	node := r.site.Start(cmd)
	r.load.reach(node)
	return node
}

var tracerLine = regexp.MustCompile(`TracerPid:\s*([1-9]\d*)`)

// untrace ends the node's strace, and with it the faults that it injects.
func (r *trial) untrace(node *rig.Server) {
	r.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Cmd.Process.Pid))
	check(r.t, err)
	match := tracerLine.FindSubmatch(status)
	if match == nil {
		r.t.Fatal("the node is not traced")
	}
	tracer, _ := strconv.Atoi(string(match[1]))
	check(r.t, syscall.Kill(tracer, syscall.SIGTERM))
}

// A call is a system call on a file or socket.
type call struct {
	name, file, data string
	ok               bool
	began, ended     int // Lines of the trace.
}

var (
	callLine = regexp.MustCompile(`^(\w+)\(\d+<([^>]*)>(?:, +"([^"]*)")?.* = (-?\d+)`)
	lastHalf = regexp.MustCompile(`^<\.\.\. \w+ resumed>(.*)`)
)

// parseTrace returns calls in the order of their ends. Strace prints a call in
// two halves when another thread's comes between.
func parseTrace(trace string) (calls []call) {
	type half struct {
		text string
		line int
	}
	begun := map[string]half{} // By thread.
	for n, line := range strings.Split(trace, "\n") {
		thread, text, _ := strings.Cut(line, " ")
		text, began := strings.TrimSpace(text), n
		if firstHalf, ok := strings.CutSuffix(text, " <unfinished ...>"); ok {
			begun[thread] = half{firstHalf, n}
			continue
		}
		if m := lastHalf.FindStringSubmatch(text); m != nil {
			text, began = begun[thread].text+m[1], begun[thread].line
		}
		if m := callLine.FindStringSubmatch(text); m != nil {
			calls = append(calls, call{m[1], unescape(m[2]), unescape(m[3]), !strings.HasPrefix(m[4], "-"), began, n})
		}
	}
	return calls
}

func unescape(text string) string {
	raw, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, ""))
	return string(raw)
}
