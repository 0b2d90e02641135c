package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// A process is a server that is running.
type process struct {
	addr   string
	admin  string // Hookonce's admin listener.
	cmd    *exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

func start(command, dir string, env ...string) (*process, error) {
	p := &process{cmd: exec.Command("/bin/sh", "-c", "exec "+command), exited: make(chan struct{})}
	if err := findFree(&p.addr, &p.admin); err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(p.addr)
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Env = append(p.cmd.Env, "PORT="+port, "ADMIN="+p.admin, "DIR="+dir, "SUME_COM_WEBHOOK_SIGNING_SECRET="+secret)
	p.cmd.Stdout = &p.output
	p.cmd.Stderr = &p.output

	syscall.Sync() // So that no run pays for the writes of the one before.
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	deadline := time.After(time.Minute)
	for {
		if conn, err := net.Dial("tcp", p.addr); err == nil {
			return p, conn.Close()
		}
		select {
		case <-p.exited:
			return nil, fmt.Errorf("it exited: %s", &p.output)
		case <-deadline:
			p.stop()
			return nil, errors.New("it does not listen on $PORT")
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// runCommand runs a command of Hookonce to its end.
func runCommand(binary string, args ...string) error {
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{"SUME_COM_WEBHOOK_SIGNING_SECRET=" + secret}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("hookonce %s: %w: %s", args[0], err, output)
	}
	return nil
}

// findFree sets each of addrs to a different free address on loopback.
func findFree(addrs ...*string) error {
	for _, addr := range addrs {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		*addr = l.Addr().String()
	}
	return nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	<-p.exited
}

// megabytes returns a figure of the process's memory: VmRSS for now, VmHWM for its peak.
func (p *process) megabytes(name string) float64 {
	status, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid), "status"))
	match := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib * 1024 / 1e6
}
