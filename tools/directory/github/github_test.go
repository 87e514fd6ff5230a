package github_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const link = "https://github.com/acme/full"

type rig struct {
	*github.Client
	requests, ahead atomic.Int64
	// instead, if set, answers in GitHub's place.
	instead atomic.Pointer[http.HandlerFunc]
}

func newRig(t *testing.T, offline bool) *rig {
	r := new(rig)
	replies := map[string]string{
		"/repos/acme/full": `{"private":false,"stargazers_count":12,"forks_count":3,"open_issues_count":4,"archived":true,
			"pushed_at":"2026-01-02T03:04:05Z","language":"Go","license":{"spdx_id":"MIT"}}`,
		"/repos/acme/full/readme":          `{"encoding":"base64","content":"` + base64.StdEncoding.EncodeToString([]byte("# Full\n\x1b[31mred")) + `\n"}`,
		"/repos/acme/full/releases/latest": `{"tag_name":"v1","name":null,"body":"Notes","html_url":"javascript:alert(1)","published_at":"2026-01-01T00:00:00Z"}`,
		"/repos/acme/bare":                 `{"private":false,"pushed_at":null,"language":null,"license":{"spdx_id":"NOASSERTION"}}`,
		"/repos/acme/private":              `{"private":true}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		if instead := r.instead.Load(); instead != nil {
			(*instead)(w, request)
		} else if reply := replies[request.URL.Path]; reply != "" && request.Header.Get("Authorization") == "Bearer the-token" {
			fmt.Fprint(w, reply)
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(server.Close)
	db, err := store.Open(t.Context(), store.Config{Dir: t.TempDir(), Clock: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }})
	if err != nil {
		t.Fatal(err)
	}
	hub := service.NewHub(service.HubConfig{Store: db, Egress: egress.NewPolicy(egress.Config{}), Offline: offline, Timing: service.Timing{Patience: time.Minute}})
	t.Cleanup(func() {
		hub.Close()
		_ = db.Close()
	})
	r.Client = github.New(hub, service.Config{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, Key: "the-token"})
	return r
}

func TestCallersShareOneFetch(t *testing.T) {
	r := newRig(t, false)
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			answer, err := r.Repository(t.Context(), link+".git")
			got := answer.Value
			if err != nil || got.Stars != 12 || got.Forks != 3 || got.OpenIssues != 4 || !got.Archived || got.PushedAt.Day() != 2 ||
				got.Readme != "# Full\nred" || got.Release.Tag != "v1" || got.Release.URL != "" {
				t.Errorf("%+v, %v", got, err)
			}
		})
	}
	if all.Wait(); r.requests.Load() != 3 {
		t.Errorf("%d requests", r.requests.Load())
	}
}

func TestWhatIsMissingStaysUnknown(t *testing.T) {
	r := newRig(t, false)
	if answer, err := r.Repository(t.Context(), "https://github.com/acme/bare/tree/main/x"); err != nil || answer.Value != (github.Repository{}) {
		t.Errorf("%+v, %v", answer, err)
	}
	for _, name := range []string{"private", "gone", "gone"} {
		if _, err := r.Repository(t.Context(), "https://github.com/acme/"+name); !service.IsNotFound(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, other := range []string{"https://github.com/acme", "https://github.com/acme/..", "https://github.com.example.com/a/b", "acme/full"} {
		if _, err := r.Repository(t.Context(), other); err == nil || !strings.Contains(err.Error(), "must be a URL") {
			t.Errorf("%s: %v", other, err)
		}
	}
	if r.requests.Load() != 5 {
		t.Errorf("%d requests", r.requests.Load())
	}
}

func TestALimitIsWaitedOutWithTheOldAnswer(t *testing.T) {
	for name, header := range map[string]http.Header{
		"primary":   {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(time.Now().Unix()+600, 10)}},
		"secondary": {"Retry-After": {"600"}},
		"in words":  {},
	} {
		r := newRig(t, false)
		want := func(state service.State, requests int64) {
			t.Helper()
			answer, err := r.Repository(t.Context(), link)
			if err != nil || answer.Value.Stars != 12 || service.StateOf(answer.Stale) != state || r.requests.Load() != requests {
				t.Errorf("%s: %+v, %v after %d requests", name, answer, err, r.requests.Load())
			}
		}
		want(service.Current, 3)
		r.ahead.Add(int64(2 * time.Hour))
		r.instead.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range header {
				w.Header()[name] = values
			}
			http.Error(w, `{"message":"You have exceeded a rate limit"}`, http.StatusForbidden)
		})))
		want(service.RateLimited, 4)
		r.instead.Store(nil)
		want(service.RateLimited, 4)
		r.ahead.Add(int64(11 * time.Minute))
		want(service.Current, 7)
	}
}

func TestOfflineSendsNothing(t *testing.T) {
	r := newRig(t, true)
	if _, err := r.Repository(t.Context(), link); service.StateOf(err) != service.Offline || r.requests.Load() != 0 {
		t.Errorf("%v after %d requests", err, r.requests.Load())
	}
}
