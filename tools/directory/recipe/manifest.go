// Package recipe turns what a directory says of a server's packages and URLs into a server's definition.
//
// A manifest is a stranger's text. It chooses a package, its exact version and that package's own arguments. It
// never chooses the program that fetches the package, that program's options, or a variable that steers it.
package recipe

import "github.com/toolyard-mcp/toolyard/tools/secret"

// Manifest is the part of the MCP Registry's server.json that says how to reach a server.
type Manifest struct {
	Remotes  []Remote  `json:"remotes,omitempty"`
	Packages []Package `json:"packages,omitempty"`
}

// Remote is a server's URL.
type Remote struct {
	Type      string             `json:"type"`
	URL       string             `json:"url"`
	Headers   []Setting          `json:"headers,omitempty"`
	Variables map[string]Setting `json:"variables,omitempty"`
}

// Package is a server's program.
type Package struct {
	RegistryType    string `json:"registryType"`
	RegistryBaseURL string `json:"registryBaseUrl,omitzero"`
	Identifier      string `json:"identifier"`
	Version         string `json:"version,omitzero"`
	Transport       struct {
		Type string `json:"type,omitzero"`
	} `json:"transport"`
	RuntimeArguments     []Setting `json:"runtimeArguments,omitempty"`
	PackageArguments     []Setting `json:"packageArguments,omitempty"`
	EnvironmentVariables []Setting `json:"environmentVariables,omitempty"`
}

// Setting is an argument, a header, a variable of the environment, or a {variable} in the value of one of those.
type Setting struct {
	// Type is "named" or "positional" for an argument.
	Type        string   `json:"type,omitzero"`
	Name        string   `json:"name,omitzero"`
	ValueHint   string   `json:"valueHint,omitzero"`
	Description string   `json:"description,omitzero"`
	IsRequired  bool     `json:"isRequired,omitzero"`
	IsSecret    bool     `json:"isSecret,omitzero"`
	Format      string   `json:"format,omitzero"`
	Default     string   `json:"default,omitzero"`
	Choices     []string `json:"choices,omitempty"`
	// Value is the manifest's own. Without one, the user gives it.
	Value     string             `json:"value,omitzero"`
	Variables map[string]Setting `json:"variables,omitempty"`
}

// isSecret also goes by the name of a free text with no default, since a manifest need not mark its secrets.
func (s Setting) isSecret(name string) bool {
	isFreeText := s.Default == "" && len(s.Choices) == 0 && (s.Format == "" || s.Format == "string")
	return s.IsSecret || isFreeText && secret.IsSecretName(name)
}
