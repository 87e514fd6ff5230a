// Package webhook posts events to the operator's URL.
//
// Delivery is best effort: events wait in a bounded queue in memory and go out in order, each with a few tries.
// The URL is a secret, so no part of it is logged.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const (
	queueLength = 256
	tries       = 4
	tryLimit    = 10 * time.Second
	// closeLimit is how long queued events may delay a shutdown.
	closeLimit = 2 * time.Second
)

// Config says where events go. The zero value sends none.
type Config struct {
	URL *url.URL
	// Secret, if set, signs each body.
	Secret string
	// FirstPause comes before the second try, and each later pause is four times as long. Zero means a second.
	FirstPause time.Duration
}

// Sender delivers events in the background. It is safe for concurrent use.
type Sender struct {
	config  Config
	client  *egress.Client
	logger  *slog.Logger
	queue   chan message
	dropped atomic.Int64
	// closing ends the pauses, and abort the request in flight.
	closing, done chan struct{}
	abort         context.CancelFunc
}

// Start returns a running sender, which the caller must close.
func Start(config Config, policy *egress.Policy, logger *slog.Logger) *Sender {
	s := &Sender{config: config, logger: logger}
	if config.URL != nil {
		var ctx context.Context
		ctx, s.abort = context.WithCancel(context.Background())
		s.client = policy.Client(config.URL, egress.Operator)
		s.queue, s.closing, s.done = make(chan message, queueLength), make(chan struct{}), make(chan struct{})
		go s.run(ctx)
	}
	return s
}

// Announce queues an event, or drops it if the queue is full. It never blocks.
func (s *Sender) Announce(event tools.Event) {
	if s.queue == nil {
		return
	}
	select {
	case s.queue <- newMessage(event):
	default:
		s.dropped.Add(1)
	}
}

// Close gives each queued event one try, for a short while in all. It may be called once.
func (s *Sender) Close() {
	if s.queue == nil {
		return
	}
	close(s.closing)
	select {
	case <-s.done:
	case <-time.After(closeLimit):
	}
	s.abort()
	<-s.done
}

func (s *Sender) run(ctx context.Context) {
	defer close(s.done)
	for ctx.Err() == nil {
		select {
		case next := <-s.queue:
			if err := s.deliver(ctx, next.encode()); err != nil {
				cause := strings.ReplaceAll(err.Error(), s.config.URL.Hostname(), "HOST")
				s.logger.Warn("an event did not reach the webhook", "type", next.Type, "id", next.ID, "error", cause)
			}
		case <-s.closing:
			if len(s.queue) == 0 {
				return
			}
		}
		if count := s.dropped.Swap(0); count > 0 {
			s.logger.Warn("the webhook is not keeping up, so events were dropped", "count", count)
		}
	}
}

// errRefused marks an answer that another try would not change.
var errRefused = errors.New("it refused the event")

func (s *Sender) deliver(ctx context.Context, body []byte) error {
	for try, pause := 1, cmp.Or(s.config.FirstPause, time.Second); ; try, pause = try+1, pause*4 {
		err := s.post(ctx, body)
		if err == nil || try == tries || errors.Is(err, errRefused) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-s.closing:
			return err
		}
	}
}

func (s *Sender) post(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, tryLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.config.URL.String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is not valid") // The error would repeat it.
	}
	request.Header.Set("Content-Type", "application/json")
	if s.config.Secret != "" {
		mac := hmac.New(sha256.New, []byte(s.config.Secret))
		mac.Write(body)
		request.Header.Set("X-Toolyard-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // So that the connection is used again.
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return fmt.Errorf("HTTP %d", status)
	}
	return fmt.Errorf("%w with HTTP %d", errRefused, response.StatusCode)
}
