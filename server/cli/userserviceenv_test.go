package cli

import (
	"reflect"
	"testing"

	"github.com/alecthomas/kong"
)

// TestEveryServeFlagReachesTheService gives each flag a value, and has serve read what install would keep.
func TestEveryServeFlagReachesTheService(t *testing.T) {
	samples := []string{"a,b\\,c", "10.0.0.0/8,fd00::/8", "90s", "7", "true", "debug", "json"}
	parse := func(arguments ...string) (commands, *kong.Context, error) {
		var line commands
		parsed, err := newParser(&line).Parse(arguments)
		return line, parsed, err
	}
	_, serve, err := parse("serve")
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range serve.Selected().Flags {
		t.Run(flag.Name, func(t *testing.T) {
			for _, sample := range samples {
				given, parsed, err := parse("service", "install", "--"+flag.Name+"="+sample)
				if err != nil {
					continue
				}
				for name, value := range captureSettings(parsed, "/data") {
					t.Setenv(name, value)
				}
				read, _, err := parse("serve")
				if want := given.Service.Install.serveCommand; err != nil || !reflect.DeepEqual(read.Serve, want) {
					t.Errorf("serve read %+v (%v), want %+v", read.Serve, err, want)
				}
				return
			}
			t.Error("add a sample that this flag takes")
		})
	}
}
