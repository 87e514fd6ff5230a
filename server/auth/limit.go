package auth

import (
	"net/http"
	"net/netip"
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

// roll begins the next window if this one has ended. The caller holds mu.
func (w *window) roll(now time.Time) {
	if !now.Before(w.ends) {
		w.ends, w.used = now.Add(windowLength), 0
	}
}

func (w *window) isOpen() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Before(w.ends)
}

// Limiter allows each credential a number of requests a minute. It is safe for concurrent use.
type Limiter struct {
	limit                 int
	limitText, policyText []string
	// usage is nil without replicas.
	usage *usage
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
	now, w := time.Now(), credential.window
	w.mu.Lock()
	w.roll(now)
	allowed := w.used+requests <= l.limit
	if allowed {
		w.used += requests
	}
	remaining, seconds := max(l.limit-w.used, 0), int((w.ends.Sub(now)+time.Second-1)/time.Second)
	w.mu.Unlock()

	counts := []string{strconv.Itoa(remaining), strconv.Itoa(min(seconds, int(windowLength/time.Second)))}
	header["Ratelimit-Limit"], header["Ratelimit-Policy"] = l.limitText, l.policyText
	header["Ratelimit-Remaining"], header["Ratelimit-Reset"] = counts[:1:1], counts[1:]
	if allowed {
		if l.usage != nil {
			l.usage.add(credential.Caller.CredentialID, requests)
		}
		return nil
	}
	header["Retry-After"] = counts[1:]
	return tools.Errorf(tools.CodeRateLimited, "this key, session or connected client has reached its limit of %d requests a minute", l.limit).
		WithHint("Try again in %s s. The operator can raise the limit with --rate-limit.", counts[1])
}

// Throttle bounds how often strangers may do one thing, by any key. It is safe for concurrent use.
type Throttle struct {
	// What names the thing in the plural, and Limit is how many a minute each key gets.
	What  string
	Limit int

	mu   sync.Mutex
	ends time.Time
	used map[string]int
}

// Take counts one more against a key, or refuses it.
func (t *Throttle) Take(key string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); !now.Before(t.ends) {
		t.ends, t.used = now.Add(windowLength), map[string]int{}
	}
	if t.used[key]++; t.used[key] > t.Limit {
		return tools.Errorf(tools.CodeRateLimited, "there have been more than %d %s in a minute", t.Limit, t.What).WithHint("Try again in a minute.")
	}
	return nil
}

// Network returns the key for an IP address. One subscriber holds a whole /64 of IPv6.
func Network(ip string) string {
	if address, err := netip.ParseAddr(ip); err == nil && address.Unmap().Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return ip
}
