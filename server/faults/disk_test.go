//go:build faults

package faults

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

// smallDisk mounts a tmpfs until the test ends. Any user may enter it, as PostgreSQL's must.
func smallDisk(t *testing.T) string {
	dir := Must(os.MkdirTemp("", "toolyard-disk-"))
	t.Cleanup(func() { Check(t, os.Remove(dir)) })
	if _, err := rig.Output(rig.Command(t.Context(), "mount", "-t", "tmpfs", "-o", "size=128m,mode=1777", "tmpfs", dir)); err != nil {
		t.Skipf("it needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { Must(rig.Output(rig.Command(context.WithoutCancel(t.Context()), "umount", "--lazy", dir))) })
	return dir
}

// fillDisk takes all free space, and more as it comes, until some requests have failed.
func fillDisk(t *testing.T, disk string, load *writeLoad) (free func()) {
	ballast := Must(os.Create(filepath.Join(disk, "ballast")))
	failures := func() (count int) {
		load.note(func() {
			for _, each := range load.failures {
				count += each
			}
		})
		return count
	}
	wanted, block := failures()+200, make([]byte, 1<<20)
	Eventually(t, "requests fail", func() bool {
		var err error
		for err == nil {
			_, err = ballast.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		return failures() >= wanted
	})
	return func() { Check(t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }
}

var namesFullDisk = regexp.MustCompile(`(?i)disk is full|no space left`)

func TestAFullDiskGivesErrorsAndNoCorruption(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			disk := smallDisk(t)
			t.TempDir() // The test's own folders stay off the disk.
			var database string
			if engine == "postgres" {
				t.Setenv("TMPDIR", disk)
				database = pgtest.NewServer(t).URL
			}
			n := install(t, filepath.Join(disk, "data"), database)
			load, profilePath := startWriteLoad(n), filepath.Join(n.location.Dir, "cli.json")
			profile := Must(os.ReadFile(profilePath))
			load.awaitWrites(200)

			free := fillDisk(t, disk, load)
			n.must("POST", "/mcp", ping)
			n.must("GET", "/api/logs", "")
			free()
			load.awaitWrites(200)
			n.must("POST", "/api/keys", `{"name":"later"}`)

			free = fillDisk(t, disk, load)
			if output := n.kill(); !namesFullDisk.MatchString(output) {
				t.Errorf("the gateway's log does not name the cause:\n%.3000s", output)
			}
			// A start on the full disk works or says why not.
			err := n.start()
			if err == nil {
				serves := n.send(n.key, "POST", "/mcp", ping).Status == http.StatusOK
				n.isDown.Store(true)
				if output := n.process.Stop(); !serves {
					err = errors.New(output)
				}
			}
			if t.Logf("a start on the full disk: %v", err); err != nil && !namesFullDisk.MatchString(err.Error()) {
				t.Error("it does not name the cause")
			}
			if !bytes.Equal(Must(os.ReadFile(profilePath)), profile) {
				t.Error("cli.json has changed")
			}
			free()
			Check(t, n.start())
			load.awaitWrites(200)
			load.judge()
		})
	}
}
