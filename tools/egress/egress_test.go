package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// world is a fake network: every allowed connection ends at one loopback server.
type world struct {
	*Policy
	mu      sync.Mutex
	dialled []string
}

var fakeNames = map[string][]string{
	"public.test": {"93.184.216.34"}, "other.test": {"93.184.216.35"}, "private.test": {"10.0.0.5"}, "allowed.test": {"10.9.0.1"},
	"loop.test": {"127.0.0.1"}, "mapped.test": {"::ffff:127.0.0.1"}, "link.test": {"169.254.7.7"}, "link6.test": {"fe80::1"},
	"mixed.test": {"93.184.216.34", "10.0.0.5"}, "two.test": {"93.184.216.1", "93.184.216.34"},
}

func newWorld(t *testing.T, proxy *url.URL) *world {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		} else {
			_ = r.Header.Write(w)
		}
	}))
	w := new(world)
	w.Policy = NewPolicy(Config{
		AllowPrivate: []netip.Prefix{netip.MustParsePrefix("10.9.0.0/16"), netip.MustParsePrefix("169.254.0.0/16")},
		Proxy:        http.ProxyURL(proxy),
		Resolve: func(_ context.Context, host string) (addresses []netip.Addr, _ error) {
			for _, text := range fakeNames[host] {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			return addresses, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			w.mu.Lock()
			w.dialled = append(w.dialled, address)
			w.mu.Unlock()
			if strings.HasPrefix(address, "93.184.216.1:") {
				<-ctx.Done()
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	t.Cleanup(func() { w.Close(); server.Close() })
	return w
}

// get returns the headers that arrived.
func (w *world) get(t *testing.T, trust Trust, target string) (string, error) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	request.Header.Set("X-Token", "hush")
	response, err := w.Client(request.URL, trust).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestAddressPolicy(t *testing.T) {
	for _, proxy := range []*url.URL{nil, {Scheme: "http", Host: "10.0.0.9:3128"}} {
		w := newWorld(t, proxy)
		for _, c := range []struct {
			host             string
			operator, anyone bool
		}{
			{"public.test:8443", true, true}, {"allowed.test", true, true}, {"two.test", true, true},
			{"private.test", true, false}, {"loop.test", true, false}, {"mapped.test", true, false}, {"mixed.test", true, false},
			{"[::1]", true, false}, {"0.0.0.0", true, false}, {"10.0.0.9:3128", true, false},
			{"link.test", false, false}, {"link6.test", false, false},
		} {
			// The operator goes first, so that an open connection is there to be misused.
			for i, want := range []bool{c.operator, c.anyone} {
				before := len(w.dialled)
				_, err := w.get(t, []Trust{Operator, Public}[i], "http://"+c.host+"/?key=hush")
				if want && err != nil || !want && (!errors.Is(err, ErrForbidden) || len(w.dialled) > before || strings.Contains(err.Error(), "hush")) {
					t.Errorf("%s, proxy %v, operator %v: %v", c.host, proxy, i == 0, err)
				}
			}
		}
	}
}

func TestRedirectsKeepTrustAndSecretsOnlyOnTheSameOrigin(t *testing.T) {
	w := newWorld(t, nil)
	if got, err := w.get(t, Operator, "http://private.test/?to=http://private.test:80/next"); err != nil || !strings.Contains(got, "hush") {
		t.Errorf("the same origin got %q, %v", got, err)
	}
	for _, to := range []string{"http://other.test/", "http://public.test:81/", "http://other.test/?to=http://public.test/"} {
		if got, err := w.get(t, Operator, "http://public.test/?key=hush&to="+url.QueryEscape(to)); err != nil || strings.Contains(got, "hush") {
			t.Errorf("%s got %q, %v", to, got, err)
		}
	}
	if _, err := w.get(t, Operator, "http://public.test/?to=http://private.test/"); !errors.Is(err, ErrForbidden) {
		t.Errorf("a redirect to a private address gave %v", err)
	}
}
