package upstream

import (
	"context"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// floodedCall is a call on a conn that has no link, so that what it answers goes nowhere.
func floodedCall(t *testing.T) *call {
	c := &conn{life: t.Context(), linked: make(chan struct{}), questions: map[string]question{}}
	close(c.linked)
	return &call{conn: c, arrived: make(chan struct{}, 1)}
}

func TestACallQueuesOneResponseHoweverOftenItComes(t *testing.T) {
	flooded := floodedCall(t)
	for _, m := range []*wire.Message{{Method: wire.Progress}, {ID: wire.Int(1)}} {
		for range 2 * maxQueued {
			flooded.enqueue(m)
		}
	}
	if queue := flooded.queue; len(queue) != maxQueued+1 || queue[maxQueued].Method != "" {
		t.Errorf("%d messages are queued", len(queue))
	}
}

// silentPeer answers nothing.
type silentPeer struct{ tools.Peer }

func (silentPeer) Ask(ctx context.Context, _ string, _ wire.Object) (wire.Object, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAServersQuestionsAreBounded(t *testing.T) {
	asking := func(era wire.Era) *relay {
		can := wire.ParseCapabilities(wire.AsObject(wire.Value(`{"elicitation":{}}`)))
		return &relay{Request: &tools.Request{Client: tools.Client{Era: era, Can: can, Peer: silentPeer{}}}}
	}
	flooded := floodedCall(t)
	for id := range int64(2 * maxAsides) {
		asking(wire.Stateless).question(flooded, &wire.Message{ID: wire.Int(id), Method: wire.Elicit})
		// A question under an id that is open must not take its place, or the count would never grow.
		flooded.id = id + 1
		asking(wire.Handshake).question(flooded, &wire.Message{ID: wire.Int(0), Method: wire.Elicit})
	}
	flooded.conn.mu.Lock()
	defer flooded.conn.mu.Unlock()
	if open := flooded.conn.questions["0"]; len(flooded.asked) != maxAsides || open.callID != 1 {
		t.Errorf("%d questions wait for a stateless client, and the open one is that of call %d", len(flooded.asked), open.callID)
	}
}

func TestAQueuedNotificationDoesNotKeepALargeBuffer(t *testing.T) {
	flooded, buffer := floodedCall(t), wire.NewBuffer(1<<20)
	buffer.Bytes = append(buffer.Bytes, `{"method":"notifications/progress","params":{"progress":1}}`...)
	m, err := wire.ParseBuffer(buffer)
	if err != nil {
		t.Fatal(err)
	}
	flooded.enqueue(&wire.Message{Method: wire.Progress})
	flooded.enqueue(m)
	clear(buffer.Bytes)
	if progress := flooded.queue[1].Params.Get("progress"); string(progress) != "1" {
		t.Errorf("the queued message points into the buffer: %q", progress)
	}
}
