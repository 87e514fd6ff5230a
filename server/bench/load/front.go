package load

import (
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Front adds a bearer token for clients that cannot send one, such as the MCP conformance suite.
// Host and Origin pass through, so the gateway still judges them.
func Front(gateway *url.URL, token string) http.Handler {
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(gateway)
			r.Out.Host = r.In.Host
			r.Out.Header.Set("Authorization", "Bearer "+token)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an early reply closes the request body under the proxy, which cuts the stream.
		if err := http.NewResponseController(w).EnableFullDuplex(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		proxy.ServeHTTP(w, r)
	})
}
