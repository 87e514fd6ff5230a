package auth

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

const windowLength = time.Minute

// window counts a credential's requests. It begins with the first request after the last one ended.
type window struct {
	mu   sync.Mutex
	ends time.Time
	used int
}

// Limiter allows each credential a number of requests a minute. It is safe for concurrent use.
type Limiter struct {
	limit                 int
	limitText, policyText []string
}

// NewLimiter returns a limiter, which allows everything if the limit is zero.
func NewLimiter(perMinute int) *Limiter {
	text := strconv.Itoa(perMinute)
	return &Limiter{limit: perMinute, limitText: []string{text}, policyText: []string{text + ";w=60"}}
}

// Take counts requests against a credential, or refuses them all, and reports the count in the header.
func (l *Limiter) Take(credential *Credential, requests int, header http.Header) error {
	if l.limit == 0 {
		return nil
	}
	now, w := time.Now(), &credential.window
	w.mu.Lock()
	if !now.Before(w.ends) {
		w.ends, w.used = now.Add(windowLength), 0
	}
	allowed := w.used+requests <= l.limit
	if allowed {
		w.used += requests
	}
	remaining, seconds := l.limit-w.used, int((w.ends.Sub(now)+time.Second-1)/time.Second)
	w.mu.Unlock()

	counts := []string{strconv.Itoa(remaining), strconv.Itoa(min(seconds, int(windowLength/time.Second)))}
	header["Ratelimit-Limit"], header["Ratelimit-Policy"] = l.limitText, l.policyText
	header["Ratelimit-Remaining"], header["Ratelimit-Reset"] = counts[:1:1], counts[1:]
	if allowed {
		return nil
	}
	header["Retry-After"] = counts[1:]
	return tools.Errorf(tools.CodeRateLimited, "this key has reached its limit of %d requests a minute", l.limit).
		WithHint("Try again in %s s. The operator can raise the limit with --rate-limit.", counts[1])
}
