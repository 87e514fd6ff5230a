package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// start returns a sender and its log, which may be read once it is closed.
func start(t *testing.T, receive http.HandlerFunc) (*Sender, *bytes.Buffer) {
	receiver, policy, log := httptest.NewServer(receive), egress.NewPolicy(egress.Config{}), new(bytes.Buffer)
	t.Cleanup(receiver.Close)
	t.Cleanup(policy.Close)
	target, _ := url.Parse(receiver.URL + "/hush?key=hush")
	return Start(Config{URL: target, Secret: "key", FirstPause: time.Nanosecond}, policy, slog.New(slog.NewTextHandler(log, nil))), log
}

func TestSignsAndTriesAgainOnlyWhereThatMayHelp(t *testing.T) {
	seen := make(chan string, 100)
	sender, log := start(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("key"))
		if mac.Write(body); r.Header.Get("X-Toolyard-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
			t.Error("the signature does not match")
		}
		id := wire.AsObject(body).Text("id")
		if seen <- id; id == "cut" {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(map[string]int{"down": 503, "gone": 404, "fine": 204}[id])
	})
	for _, id := range []string{"down", "gone", "cut", "fine"} {
		sender.Announce(tools.Event{ID: id})
	}
	var got []string
	for id := <-seen; id != "fine"; id = <-seen {
		got = append(got, id)
	}
	sender.Close()
	if strings.Join(got, " ") != "down down down down gone cut cut cut cut" {
		t.Errorf("the tries were %v", got)
	}
	if text := log.String(); strings.Count(text, "did not reach") != 3 || strings.Contains(text, "hush") || strings.Contains(text, "127.0.0.1") {
		t.Errorf("the log is %s", text)
	}
}

func TestASilentReceiverBlocksNothing(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	sender, log := start(t, func(http.ResponseWriter, *http.Request) { <-release })
	for range 2 * queueLength {
		sender.Announce(tools.Event{})
	}
	sender.Close()
	sender.Announce(tools.Event{})
	if !strings.Contains(log.String(), "events were dropped") {
		t.Errorf("the log is %s", log)
	}
}

func TestTextStaysText(t *testing.T) {
	const link = "https://tools.example.com/approvals/1"
	text := newMessage(tools.Event{Text: "<!channel> @everyone\n[here](https://example.com) <https://example.com|here>", URL: link}).Text
	rest, linked := strings.CutSuffix(text, link)
	for _, markup := range []string{"<", ">", "@everyone", "\n", "](", "://"} {
		if !linked || strings.Contains(rest, markup) {
			t.Errorf("%q holds %q, or lacks the link", text, markup)
		}
	}
}
