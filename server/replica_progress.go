package server

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// progressPath is where a replica streams the events of the calls that it makes for a watcher.
const progressPath = replica.Path + "progress"

// watcher follows one user's calls on one server.
type watcher struct {
	ServerID, UserID string
	Roles            map[string]store.Role
}

func (s *Server) serveProgress(c echo.Context) error {
	var who watcher
	message, err := s.catalog.Replicas.Message(c.Request(), defaultBodyLimit)
	if err == nil {
		err = json.Unmarshal(message, &who)
	}
	if err != nil {
		return err
	}
	events, stop := s.servers.Watch(&tools.Caller{UserID: who.UserID, Roles: who.Roles}, who.ServerID)
	defer stop()
	for text := []byte{}; ; {
		if _, err := (eventWriter{c.Response()}).Write(text); err != nil {
			return err
		}
		select {
		case event := <-events:
			text = wire.Marshal(event)
		case <-c.Request().Context().Done():
			return nil
		case <-s.closing:
			return nil
		}
	}
}

// progressElsewhere returns the events of the caller's calls on a server that other replicas make, until the
// request ends. It returns once the present replicas are listening, or after a second.
func (s *Server) progressElsewhere(ctx context.Context, id string) <-chan api.ProgressEvent {
	replicas := s.catalog.Replicas
	if replicas == nil {
		return nil
	}
	events, message := make(chan api.ProgressEvent), wire.Marshal(watcher{id, callerOf(ctx).UserID, callerOf(ctx).Roles})
	var watched sync.Map
	watch := func(replicaID string, listening func()) {
		defer watched.Delete(replicaID)
		defer listening()
		_ = replicas.Post(ctx, replicaID, progressPath, message, func(stream io.Reader) error { // It is tried again.
			listening()
			for decoder := jsontext.NewDecoder(stream, wire.Lenient); ; {
				var event api.ProgressEvent
				if err := json.UnmarshalDecode(decoder, &event); err != nil {
					return err
				}
				select {
				case events <- event:
				case <-ctx.Done():
				}
			}
		})
	}
	watchAll := func() {
		limit, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		for _, replicaID := range replicas.Others() {
			if _, known := watched.LoadOrStore(replicaID, nil); !known {
				starting, listening := context.WithCancel(limit)
				go watch(replicaID, listening)
				<-starting.Done()
			}
		}
	}
	watchAll()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(replicas.Beat()) {
			watchAll()
		}
	}()
	return events
}
