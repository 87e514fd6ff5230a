package cli_test

import (
	"regexp"
	"testing"
)

func TestVersionFlagAndCommandAgree(t *testing.T) {
	s := newShell(t)
	version := s.ok("--version")
	equal(t, regexp.MustCompile(`^toolyard \d+\.\d+\.\d+\S*\n$`).MatchString(version), true)
	equal(t, s.ok("version"), version)
}

func TestHelpIsAlsoAWord(t *testing.T) {
	s := newShell(t)
	contains(t, s.ok(), "Run the gateway.", "Call a tool.")
	contains(t, s.ok("help", "key", "create"), "--scopes")
}

func TestGreetingSaysHowToReachAProgramOffPath(t *testing.T) {
	greeting, _ := newShell(t).start()
	if !regexp.MustCompile(`In another terminal: +(alias toolyard=|type "go run \.")`).MatchString(greeting) {
		t.Errorf("serve printed:\n%s", greeting)
	}
}
