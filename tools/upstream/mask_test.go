package upstream

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// secretPlaces are command lines with a secret where people put one.
var secretPlaces = [][]string{
	{"--token", "%"}, {"--api-key=%"}, {"--apiKey", "%"}, {"-e", "GITHUB_TOKEN=%"}, {"--header", "Authorization: Bearer %"},
	{"postgres://app:%@db/main"}, {"--dsn=mysql://app:%@db"}, {"https://example.com/mcp?k=%"}, {"--config", `{"password":"%"}`},
	{"ghp_0123456789abcdef%"}, {"https://example.com/s/0123456789abcdef%/mcp"},
}

func TestMaskHidesSecretsAndComesBackAsTheValue(t *testing.T) {
	operator := &tools.Caller{Operator: true}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`Z[a-zA-Z0-9]{7,20}`).Draw(t, "secret")
		var words []string
		for _, place := range rapid.SliceOfN(rapid.SampledFrom(secretPlaces), 1, 4).Draw(t, "places") {
			for _, word := range place {
				words = append(words, strings.ReplaceAll(word, "%", secret))
			}
		}
		split := rapid.IntRange(0, len(words)).Draw(t, "words in the command")
		command := "run"
		for _, word := range words[:split] {
			command += " '" + word + "'"
		}
		record, err := newRecord(operator, api.NewServer{
			Name: "ab", Transport: api.TransportSTDIO, Command: &command, Args: new(words[split:]), Env: &api.Env{"ANY": secret},
		})
		if err != nil {
			t.Fatal(err)
		}
		shown := maskLocation(record.Location)
		if text := string(wire.Marshal(shown)) + newRedactor(&record).Replace(strings.Join(words, " ")); strings.Contains(text, secret) {
			t.Fatalf("%s shows the secret", text)
		}
		changed := record
		err = applyChange(operator, &changed, api.ServerChange{Command: &shown.Command, Args: &shown.Args, Env: (*api.Env)(&shown.Values)})
		if err != nil || !reflect.DeepEqual(changed, record) {
			t.Fatalf("sending the mask back gave %+v and %v", changed.Location, err)
		}
	})
}

func TestMaskLeavesOrdinaryWords(t *testing.T) {
	location := store.Location{
		URL:     "https://example.com:8443/v1/@scope/mcp",
		Command: "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 '/home/me/my notes'",
		Args:    []string{"--keyboard", "on", "--port=8080", "/tmp/Test0123456789abcdef/001", "--author", "me"},
	}
	if shown := maskLocation(location); !reflect.DeepEqual(shown, location) {
		t.Errorf("shown as %+v", shown)
	}
}
