package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const pageLength = 100

var vocabulary = strings.Fields(`server provides access to the data and tools for model context protocol enables assistants
	search query manage create read write files issues documents database postgres weather browser calendar email
	payments analytics through natural language with support of secure remote local api integration workflow`)

// description returns 30 words, some 200 characters, that are the same in every run.
func description(n int) string {
	random, words := rand.New(rand.NewPCG(1, uint64(n))), make([]string, 30)
	for i := range words {
		words[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

// sources serves a registry with two fifths of the entries, and a Glama with the rest. Half of the registry's
// repositories are in Glama too.
func sources(entries int) http.Handler {
	page := func(cursor string, total int, item func(n int) string) (items string, next string) {
		from, _ := strconv.Atoi(cursor)
		var all []string
		for n := from; n < min(from+pageLength, total); n++ {
			all = append(all, item(n))
		}
		if from+pageLength < total {
			next = strconv.Itoa(from + pageLength)
		}
		return strings.Join(all, ","), next
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		items, next := page(r.FormValue("cursor"), entries*2/5, func(n int) string {
			return fmt.Sprintf(`{"server":{"name":"io.github.user%d/tool-%[1]d","version":"1.0.0","description":%q,
				"repository":{"url":"https://github.com/user%[1]d/tool"},"packages":[{"registryType":%[3]q,"identifier":"tool-%[1]d","version":"1.0.0",
				"transport":{"type":"stdio"},"environmentVariables":[{"name":"API_KEY","isRequired":true,"isSecret":true}]}]}}`, n, description(n), []string{"npm", "pypi"}[n%2])
		})
		fmt.Fprintf(w, `{"servers":[%s],"metadata":{"nextCursor":%q}}`, items, next)
	})
	routes.HandleFunc("/v1/servers", func(w http.ResponseWriter, r *http.Request) {
		items, next := page(r.FormValue("after"), entries-entries*2/5, func(n int) string {
			n += entries / 5
			return fmt.Sprintf(`{"name":"Tool %d","namespace":"user%[1]d","slug":"tool","description":%q,"repository":{"url":"https://github.com/user%[1]d/tool"}}`, n, description(n))
		})
		fmt.Fprintf(w, `{"servers":[%s],"pageInfo":{"endCursor":%q,"hasNextPage":%t}}`, items, next, next != "")
	})
	return routes
}

// seed fills a data directory through the gateway's own clients.
func seed(ctx context.Context, data string, entries int) (err error) {
	db, err := store.Open(ctx, store.Config{Dir: data})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	running := httptest.NewServer(sources(entries))
	defer running.Close()
	hub := service.NewHub(service.HubConfig{Store: db, Egress: egress.NewPolicy(egress.Config{}), Logger: slog.Default(), Timing: service.Timing{Patience: time.Hour}})
	defer hub.Close()
	at := service.Config{URL: &url.URL{Scheme: "http", Host: running.Listener.Addr().String()}}
	page, err := directory.New(hub, nil, directory.Services{Registry: at, Glama: at}).Search(ctx, api.SearchDirectoryParams{})
	if stored := page.Sources.RegistryCount + page.Sources.GlamaCount; err == nil && stored != entries {
		return fmt.Errorf("%d entries were stored, not %d", stored, entries)
	}
	return err
}
