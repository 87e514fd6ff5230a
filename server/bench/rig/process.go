// Package rig builds the real programs and runs them on loopback, for the benchmark and the end-to-end tests.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// The packages of this module's programs.
const (
	Toolyard = "github.com/toolyard-mcp/toolyard"
	Mcpload  = Toolyard + "/server/bench/mcpload"
)

// patience bounds a start or a stop. It is generous because only a failure waits it out.
const patience = 30 * time.Second

// Build compiles programs into a directory, each under the last element of its package's path.
// The working directory must be inside this module.
func Build(ctx context.Context, dir string, packages ...string) error {
	_, err := Output(Command(ctx, "go", append([]string{"build", "-o", dir + "/"}, packages...)...))
	return err
}

// Command returns a command that sees none of the caller's own Toolyard settings, and that is asked to stop
// when the context ends.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TOOLYARD_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	return cmd
}

// Output runs a command and returns what it printed. The error includes its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// Server is a running program that listens on loopback.
type Server struct {
	// URL is its origin.
	URL string

	cmd    *exec.Cmd
	exited chan struct{}
	// output and exit may be read once exited is closed.
	output bytes.Buffer
	exit   error
}

// Start runs the command made for a free HOST:PORT, and returns once it accepts connections there.
func Start(command func(address string) *exec.Cmd) (*Server, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := probe.Addr().String()
	probe.Close()
	return StartAt(address, command(address))
}

// StartAt is Start at a given address, such as that of a program that has ended.
func StartAt(address string, cmd *exec.Cmd) (*Server, error) {
	s := &Server{URL: "http://" + address, cmd: cmd, exited: make(chan struct{})}
	s.cmd.Stdout, s.cmd.Stderr = &s.output, &s.output
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.exit = s.cmd.Wait()
		close(s.exited)
	}()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case <-s.exited:
			return nil, errors.Join(fmt.Errorf("%s ended before it listened:\n%s", s.cmd, &s.output), s.exit)
		case <-time.After(2 * time.Millisecond):
		}
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return s, nil
		}
	}
	return nil, fmt.Errorf("%s did not listen within %s:\n%s", s.cmd, patience, s.Stop())
}

// PID returns the process's id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop ends the process and returns all that it printed. It may be repeated.
func (s *Server) Stop() string {
	// A signal fails only if the process has ended already.
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-s.exited:
	case <-time.After(patience):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
	return s.output.String()
}

// Kill is Stop with SIGKILL.
func (s *Server) Kill() string {
	_ = s.cmd.Process.Kill()
	return s.Stop()
}

// ExitCode returns the exit status after Stop, or -1 if a signal ended the process.
func (s *Server) ExitCode() int { return s.cmd.ProcessState.ExitCode() }
