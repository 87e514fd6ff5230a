package cli

import (
	"fmt"
	"os"

	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/webhook"
)

type webhookFlags struct {
	WebhookURL string `env:"TOOLYARD_WEBHOOK_URL" placeholder:"URL" help:"Announce approvals, updates and failed runs here. TOOLYARD_WEBHOOK_SECRET signs them."`
}

func (f webhookFlags) webhook() (webhook.Config, error) {
	if f.WebhookURL == "" {
		return webhook.Config{}, nil
	}
	target, err := egress.ParseURL(f.WebhookURL)
	if err != nil {
		return webhook.Config{}, fmt.Errorf("--webhook-url %w", err)
	}
	return webhook.Config{URL: target, Secret: os.Getenv("TOOLYARD_WEBHOOK_SECRET")}, nil
}
