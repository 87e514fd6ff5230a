package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/sampling"
)

type samplingFlags struct {
	SamplingURL     string        `env:"TOOLYARD_SAMPLING_URL" placeholder:"URL" help:"An OpenAI-compatible API, such as http://127.0.0.1:11434/v1. Its key goes in TOOLYARD_SAMPLING_KEY."`
	SamplingModel   string        `env:"TOOLYARD_SAMPLING_MODEL" placeholder:"NAME" help:"The model to ask there."`
	SamplingTimeout time.Duration `env:"TOOLYARD_SAMPLING_TIMEOUT" default:"5m" placeholder:"TIME" help:"How long the model may take (default ${default})."`
}

func (f samplingFlags) sampling() (config sampling.Config, err error) {
	config = sampling.Config{Model: f.SamplingModel, Key: strings.TrimSpace(os.Getenv(sampling.KeyVariable)), Timeout: f.SamplingTimeout}
	switch problem := egress.HeaderProblem("Authorization", config.Key); {
	case (f.SamplingURL == "") != (f.SamplingModel == ""):
		return config, errors.New("--sampling-url and --sampling-model go together")
	case f.SamplingURL == "":
		return config, nil
	case f.SamplingTimeout <= 0:
		return config, errors.New("--sampling-timeout must be more than zero")
	case problem != "":
		return config, fmt.Errorf("%s %s", sampling.KeyVariable, problem)
	}
	if config.URL, err = egress.ParseURL(f.SamplingURL); err != nil {
		return config, fmt.Errorf("--sampling-url %w", err)
	} else if config.URL.User != nil {
		return config, fmt.Errorf("--sampling-url must hold no credentials; the key goes in %s", sampling.KeyVariable)
	}
	return config, nil
}
