package auth

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/replica"
)

// Follow applies the revocations and changes of rights that other processes make.
func (a *Authenticator) Follow(replicas *replica.Set) {
	replicas.Follow(store.TopicCredentials, func(ctx context.Context, id string) error {
		if id == "" {
			return a.forgetRevoked(ctx)
		}
		a.ForgetID(id)
		return nil
	})
	replicas.Follow(store.TopicTokens, func(_ context.Context, text string) error {
		if hash, _ := hex.DecodeString(text); len(hash) == len(store.Hash{}) {
			a.ForgetHash(store.Hash(hash))
		}
		return nil
	})
	replicas.Follow(store.TopicRights, func(ctx context.Context, userID string) error {
		a.reload(ctx, func(c *Credential) bool { return c.Caller.UserID == userID || userID == "" && !c.Caller.IsProgram })
		return nil
	})
}

// forgetRevoked looks up every cached credential.
func (a *Authenticator) forgetRevoked(ctx context.Context) error {
	for _, known := range a.known.Range {
		c := known.(*Credential)
		var err error
		switch {
		case strings.HasPrefix(c.Caller.CredentialID, accessTokenPrefix):
		case c.Grant != nil && a.store.Expired(c.expires):
			_, err = a.store.Grant(ctx, c.Grant.ID) // Its streams outlast the token's row.
		case c.Grant != nil:
			_, _, err = a.store.Token(ctx, c.Hash)
		case c.Session != nil:
			_, err = a.store.Session(ctx, c.Hash)
		default:
			if _, err = a.store.Key(ctx, c.Hash); errors.Is(err, store.ErrNotFound) {
				_, err = a.store.HostByHash(ctx, c.Hash)
			}
		}
		if errors.Is(err, store.ErrNotFound) {
			a.ForgetHash(c.Hash)
		} else if err != nil {
			return err
		}
	}
	return nil
}

const (
	// topicUsage has a replica's id, a serial number, and then pairs of a credential's id and a count.
	topicUsage store.Topic = "usage"
	shareEvery             = 100 * time.Millisecond
	// shareParts is into how many parts a limit is cut. A whole part is shared without waiting.
	shareParts = 20
)

// usage holds the requests that the other replicas have not been told of.
type usage struct {
	replicas *replica.Set
	part     int
	full     chan struct{}

	mu     sync.Mutex
	untold map[string]int
}

func (u *usage) add(credentialID string, requests int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.untold[credentialID] += requests; u.untold[credentialID] >= u.part {
		select {
		case u.full <- struct{}{}:
		default:
		}
	}
}

func (u *usage) take() (untold map[string]int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	untold, u.untold = u.untold, map[string]int{}
	return untold
}

// Share makes the limit one for all replicas, for as long as Tell runs. It must come before the first Take.
func (l *Limiter) Share(a *Authenticator, replicas *replica.Set) {
	l.usage = &usage{replicas: replicas, part: l.limit / shareParts, full: make(chan struct{}, 1), untold: map[string]int{}}
	replicas.Follow(topicUsage, func(_ context.Context, text string) error {
		fields := strings.Fields(text)
		for i := 2; i+1 < len(fields) && fields[0] != replicas.ID(); i += 2 {
			requests, _ := strconv.Atoi(fields[i+1])
			a.countElsewhere(fields[i], requests)
		}
		return nil
	})
}

// Tell lets the other replicas know what this one has let through, until the context ends. Without Share it returns.
func (l *Limiter) Tell(ctx context.Context) {
	if l.usage == nil {
		return
	}
	u, replicas := l.usage, l.usage.replicas
	serial := 0
	var pairs []byte
	send := func() {
		if serial++; len(pairs) > 0 {
			// While the database is away, each replica counts alone.
			_ = replicas.Announce(ctx, store.Notice{Topic: topicUsage, Key: fmt.Sprintf("%s %d%s", replicas.ID(), serial, pairs)})
		}
		pairs = pairs[:0]
	}
	for ticks := time.Tick(shareEvery); ; send() {
		select {
		case <-ticks:
		case <-u.full:
		case <-ctx.Done():
			return
		}
		for id, requests := range u.take() {
			if pairs = fmt.Appendf(pairs, " %s %d", id, requests); len(pairs) > store.MaxNoticeKey/2 {
				send()
			}
		}
	}
}

func (a *Authenticator) countElsewhere(credentialID string, requests int) {
	a.loading.RLock()
	defer a.loading.RUnlock()
	shared, _ := a.windows.LoadOrStore(credentialID, new(window))
	w := shared.(*window)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.roll(time.Now())
	w.used += requests
}
