package transport

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools/egress"
)

func TestARequestThatIsCutOffDoesNotTakeAnothersRefusalForItsOwn(t *testing.T) {
	ctx, cutOff := context.WithCancelCause(t.Context())
	returned := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		cutOff(&StatusError{Status: http.StatusNotFound})
		<-returned
	}))
	defer server.Close()
	defer close(returned)
	target, _ := url.Parse(server.URL)
	policy := egress.NewPolicy(egress.Config{})
	defer policy.Close()
	_, err := Remote{Client: policy.Client(target, egress.TrustOf(true))}.do(ctx, http.MethodPost, target, []byte("{}")) //nolint:bodyclose // There is none.
	if _, refused := errors.AsType[*StatusError](err); refused || !errors.Is(err, context.Canceled) {
		t.Errorf("a request that may have run ended with %v", err)
	}
}
