package upstream

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// watchers follow a server's tool calls. Each sees only their own user's.
type watchers struct {
	count atomic.Int32
	// users maps a watcher's channel to their user id.
	users sync.Map
}

// Watch returns the events of the caller's tool calls on a server, until stop is called. Events are
// dropped while the channel is full. An unknown server has none.
func (r *Registry) Watch(caller *tools.Caller, id string) (events <-chan api.ProgressEvent, stop func()) {
	s, err := r.find(caller, id)
	if err != nil {
		return nil, func() {}
	}
	channel := make(chan api.ProgressEvent, 256)
	s.watchers.users.Store(channel, caller.UserID)
	s.watchers.count.Add(1)
	return channel, func() {
		s.watchers.users.Delete(channel)
		s.watchers.count.Add(-1)
	}
}

// emit reports whether anyone was watching.
func (w *watchers) emit(request *tools.Request, event api.ProgressEvent) (watched bool) {
	event.Operation, event.Detail, event.Timestamp = "callTool", request.Tool.Name, time.Now().UnixMilli()
	for channel, user := range w.users.Range {
		if user == request.Caller.UserID {
			watched = true
			select {
			case channel.(chan api.ProgressEvent) <- event:
			default:
			}
		}
	}
	return watched
}

func (w *watchers) started(request *tools.Request) (watched bool) {
	return w.count.Load() > 0 && w.emit(request, api.ProgressEvent{Type: api.ProgressEventTypeStarted})
}

func (w *watchers) progressed(request *tools.Request, params wire.Object) {
	event := api.ProgressEvent{Type: api.ProgressEventTypeProgress, Message: params.Text("message")}
	done, doneErr := strconv.ParseFloat(string(params.Get("progress")), 64)
	total, totalErr := strconv.ParseFloat(string(params.Get("total")), 64)
	if doneErr == nil && totalErr == nil && total > 0 {
		event.Progress = new(min(max(done/total, 0), 1) * 100)
	}
	w.emit(request, event)
}

func (w *watchers) ended(request *tools.Request, reply *wire.Message, err error) {
	event := api.ProgressEvent{Type: api.ProgressEventTypeCompleted}
	if event.Error = failureText(reply, err); event.Error != "" {
		event.Type = api.ProgressEventTypeFailed
	}
	w.emit(request, event)
}

// failureText says why a tool call failed, or is empty if it did not.
func failureText(reply *wire.Message, err error) string {
	if err != nil {
		return err.Error()
	}
	if !reply.Result.True("isError") {
		return ""
	}
	for _, block := range reply.Result.Array("content") {
		if text := wire.AsObject(block).Text("text"); text != "" {
			return text
		}
	}
	return "the tool reported an error"
}
