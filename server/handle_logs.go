package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/logbook"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// followEvery is how often a follower asks the database, to which other processes write too.
const followEvery = 250 * time.Millisecond

func (s *Server) logbook() logbook.Book {
	return logbook.Book{Store: s.config.Store, Catalog: s.catalog, Log: s.gate.Log}
}

// ListLogs reads a page of the log.
func (s *Server) ListLogs(ctx context.Context, request stubs.ListLogsRequestObject) (stubs.ListLogsResponseObject, error) {
	p := request.Params
	filter := logbook.Filter{
		User: p.User, Source: p.Source, Tool: p.Tool, Outcome: p.Outcome, Action: p.Action, Via: p.Via,
		OrganizationID: p.OrganizationID, Since: p.Since, Until: p.Until,
	}
	page, err := s.logbook().Page(ctx, callerOf(ctx), filter, optional.Value(p.Cursor), optional.Value(p.Limit))
	return stubs.ListLogs200JSONResponse(page), err
}

// FollowLogs streams rows as they are written.
func (s *Server) FollowLogs(ctx context.Context, request stubs.FollowLogsRequestObject) (stubs.FollowLogsResponseObject, error) {
	p := request.Params
	filter := logbook.Filter{
		User: p.User, Source: p.Source, Tool: p.Tool, Outcome: p.Outcome, Action: p.Action, Via: p.Via,
		OrganizationID: p.OrganizationID, Since: p.Since, Until: p.Until,
	}
	position, err := s.logbook().Position(ctx, cmp.Or(optional.Value(p.LastEventID), optional.Value(p.Cursor)))
	return direct(func(w http.ResponseWriter) error {
		mcp.StartEventStream(w)
		s.noteStreamEnd(ctx, s.follow(ctx, w, filter, position))
		return nil
	}), err
}

func (s *Server) follow(ctx context.Context, w http.ResponseWriter, filter logbook.Filter, position logbook.Position) error {
	var sent time.Time
	for {
		entries, next, err := s.logbook().Next(ctx, callerOf(ctx), filter, position)
		if err = cmp.Or(s.streamEnded(ctx), err); err != nil {
			return err
		}
		// An event with only an id is the greeting and the heartbeat.
		if len(entries) > 0 || time.Since(sent) > heartbeatEvery {
			if mcp.WriteEvent(w, logEvents(entries, next)) != nil {
				return errStreamEnded
			}
			sent = time.Now()
		}
		if next == position {
			time.Sleep(followEvery)
		}
		position = next
	}
}

// logEvents puts the cursor in the last event only, so a client that is cut off before it gets them all again.
func logEvents(entries []api.LogEntry, next logbook.Position) (text []byte) {
	for i, entry := range entries {
		if i > 0 {
			text = append(text, '\n')
		}
		text = fmt.Appendf(text, "data: %s\n", wire.Marshal(entry))
	}
	return fmt.Appendf(text, "id: %s\n\n", next)
}

// ExportLogs streams the log as JSON Lines.
func (s *Server) ExportLogs(ctx context.Context, request stubs.ExportLogsRequestObject) (stubs.ExportLogsResponseObject, error) {
	return direct(func(w http.ResponseWriter) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		w.Header().Set("Content-Disposition", `attachment; filename="toolyard-log-`+time.Now().UTC().Format(time.DateOnly)+`.jsonl"`)
		w.WriteHeader(http.StatusOK)
		var lines []byte
		err := s.logbook().Export(ctx, callerOf(ctx), request.Params, func(entries []api.LogEntry) error {
			lines = lines[:0]
			for _, entry := range entries {
				lines = append(append(lines, wire.Marshal(entry)...), '\n')
			}
			if s.streamEnded(ctx) != nil || mcp.WriteEvent(w, lines) != nil {
				return errStreamEnded
			}
			return nil
		})
		if err != nil {
			s.noteStreamEnd(ctx, err)
			panic(http.ErrAbortHandler) // A part must not pass for the whole.
		}
		return nil
	}), nil
}

var errStreamEnded = errors.New("the client left, its credential was revoked or the gateway stops")

func (s *Server) streamEnded(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-callerOf(ctx).Revoked:
	case <-s.closing:
	default:
		return nil
	}
	return errStreamEnded
}

// noteStreamEnd logs a cause that can no longer be sent as the response.
func (s *Server) noteStreamEnd(ctx context.Context, cause error) {
	if !errors.Is(cause, errStreamEnded) && s.streamEnded(ctx) == nil {
		s.config.Logger.ErrorContext(ctx, "the call log cannot be read", "error", cause)
	}
}

// GetPrometheusMetrics serves /metrics. They name everyone's sources, so they are an operator's.
func (s *Server) GetPrometheusMetrics(ctx context.Context, _ stubs.GetPrometheusMetricsRequestObject) (stubs.GetPrometheusMetricsResponseObject, error) {
	if !callerOf(ctx).Operator {
		return nil, tools.Errorf(tools.CodeForbidden, "only an operator's key may read the metrics")
	}
	var text bytes.Buffer
	metrics.ExposeMetadata(true)
	metrics.WriteGaugeUint64(&text, fmt.Sprintf("toolyard_build_info{version=%q}", s.config.Version), 1)
	metrics.WriteGaugeUint64(&text, "toolyard_http_requests_open", uint64(s.requests.open.Load()))
	metrics.WriteGaugeUint64(&text, "toolyard_event_streams_open", uint64(s.dispatcher.Streams()))
	metrics.WriteMetadataIfNeeded(&text, "toolyard_http_responses_total", "counter")
	for status := range s.requests.byStatus {
		if count := s.requests.byStatus[status].Load(); count > 0 {
			fmt.Fprintf(&text, "toolyard_http_responses_total{code=\"%d\"} %d\n", status, count)
		}
	}
	s.gate.WriteMetrics(&text)
	metrics.WriteGoMetrics(&text)
	metrics.WriteProcMetrics(&text)
	metrics.WriteFDMetrics(&text)
	return stubs.GetPrometheusMetrics200TextResponse(text.String()), nil
}
