package load

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	handshakeVersion = "2025-06-18"
	statelessVersion = "2026-07-28"
	clientInfo       = `{"name":"mcpload","version":"1"}`
	statelessMeta    = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + statelessVersion +
		`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `}`
)

// session is one client. It builds and checks messages as text, to leave the cores to the gateway.
type session struct {
	Workload
	http         http.Client
	header       http.Header
	number, sent int
	reply        bytes.Buffer
}

func newSession(w Workload, number int) *session {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if w.Token != "" {
		header.Set("Authorization", "Bearer "+w.Token)
	}
	if w.Protocol == Stateless {
		header.Set("Mcp-Protocol-Version", statelessVersion)
		if w.List == 0 {
			header.Set("Mcp-Name", w.Tool)
		}
	}
	return &session{Workload: w, number: number, header: header, http: http.Client{Transport: &http.Transport{}, Timeout: time.Minute}}
}

func (s *session) open(ctx context.Context) error {
	if s.Protocol != Handshake {
		return nil
	}
	err := s.call(ctx, "initialize", "serverInfo", `"protocolVersion":"`+handshakeVersion+`"`, `"capabilities":{}`, `"clientInfo":`+clientInfo)
	if err != nil {
		return err
	}
	s.header.Set("Mcp-Protocol-Version", handshakeVersion)
	return s.post(ctx, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

func (s *session) step(ctx context.Context) error {
	if s.List > 0 {
		return s.listTools(ctx)
	}
	// Each message is unique, so a cached or misrouted reply fails the run.
	message := fmt.Sprintf("m%dx%dx", s.number, s.sent)
	message += strings.Repeat("lorem ipsum ", s.Size/12+1)[:max(s.Size-len(message)-1, 0)] + "."
	arguments := `"arguments":` + strings.Replace(s.Arguments, "%s", message, 1)
	if s.Protocol != REST {
		return s.call(ctx, "tools/call", message, fmt.Sprintf(`"name":%q`, s.Tool), arguments)
	}
	if err := s.post(ctx, "{"+arguments+"}"); err != nil {
		return err
	}
	return s.checkReply(`"success":true`, message)
}

func (s *session) listTools(ctx context.Context) error {
	const oncePerTool = `"inputSchema"`
	var params []string
	for listed := 0; ; {
		if err := s.call(ctx, "tools/list", oncePerTool, params...); err != nil {
			return err
		}
		listed += bytes.Count(s.reply.Bytes(), []byte(oncePerTool))
		_, rest, _ := bytes.Cut(s.reply.Bytes(), []byte(`"nextCursor":"`))
		cursor, _, _ := bytes.Cut(rest, []byte(`"`))
		switch {
		case len(cursor) > 0:
			params = []string{fmt.Sprintf(`"cursor":"%s"`, cursor)}
		case listed < s.List:
			return fmt.Errorf("the list has %d tools, not %d", listed, s.List)
		default:
			return nil
		}
	}
}

// call sends a request with the given members as its params, and expects a result that holds want.
func (s *session) call(ctx context.Context, method, want string, params ...string) error {
	if s.Protocol == Stateless {
		s.header.Set("Mcp-Method", method)
		params = append(params, statelessMeta)
	}
	// Ids differ between sessions so that gateways which pass them to one shared upstream can be measured.
	id := s.number*10_000_000 + s.sent + 1
	if err := s.post(ctx, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, strings.Join(params, ","))); err != nil {
		return err
	}
	return s.checkReply(`"result"`, want)
}

func (s *session) checkReply(successMark, want string) error {
	reply := s.reply.Bytes()
	if !bytes.Contains(reply, []byte(successMark)) || !bytes.Contains(reply, []byte(want)) || bytes.Contains(reply, []byte(`"isError":true`)) {
		return fmt.Errorf("wrong reply: %.300s", reply)
	}
	return nil
}

func (s *session) post(ctx context.Context, body string) error {
	s.sent++
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = s.header.Clone()
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" {
		s.header.Set("Mcp-Session-Id", id)
	}
	s.reply.Reset()
	if _, err := io.Copy(&s.reply, response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("HTTP %d: %.300s", response.StatusCode, s.reply.Bytes())
	}
	return nil
}
