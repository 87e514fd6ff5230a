package configfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// variableFields are those in which ${NAME} is a variable. In a composition it is an expression.
var variableFields = map[string][]string{
	"servers": {"url", "headers", "oauth", "command", "args", "env", "cwd"},
	"apis":    {"document", "baseUrl", "auth"},
}

func (p keyPath) takesVariables() bool {
	return len(p) >= 3 && slices.Contains(variableFields[p[0]], p[2]) && (p[2] != "document" || len(p) == 3)
}

// isSecret reports whether the gateway masks all of a value.
func (p keyPath) isSecret() bool {
	return len(p) >= 4 && (p[2] == "headers" || p[2] == "env" ||
		slices.Contains([]string{"bearerToken", "apiKeyValue", "basicPassword", "clientSecret", "customHeaders"}, p[3]))
}

var (
	// opening matches the dollar signs before a brace, and the rest of a variable if that follows.
	opening = regexp.MustCompile(`(\$+)\{(?:([A-Za-z_]\w*)(\?)?\})?`)
	// unbraced matches what a shell would take for a variable, and what would be sent as the secret itself.
	unbraced = regexp.MustCompile(`(?:^| )\$([A-Z_][A-Z0-9_]*)$`)
)

// expand fills in a text's variables. Before a brace, two dollar signs stand for one. A variable that is empty
// counts as unset, since that is what CI systems make of a secret that they lack.
func (r *reader) expand(node *yaml.Node, path keyPath) string {
	if !path.takesVariables() {
		return node.Value
	} else if strings.Contains(node.Value, secret.Redacted) {
		r.fail(node, path, "holds the mask %s; write ${NAME?} to keep a stored secret", secret.Redacted)
	} else if name := unbraced.FindStringSubmatch(node.Value); name != nil && path.isSecret() {
		r.fail(node, path, "ends in $ and a name; a variable is written ${NAME}")
	}
	expanded := opening.ReplaceAllStringFunc(node.Value, func(written string) string {
		parts := opening.FindStringSubmatch(written)
		dollars, name, mayBeUnset := parts[1], parts[2], parts[3] != ""
		literal := dollars[:len(dollars)/2]
		if len(dollars)%2 == 0 {
			return literal + written[len(dollars):]
		} else if name == "" {
			r.fail(node, path, "has a ${ that starts neither ${NAME} nor ${NAME?}; write $${ for the text itself")
			return written
		}
		value, entry := r.getenv(name), path[:2].String()
		switch {
		case value == "" && mayBeUnset:
			return literal + secret.Redacted
		case value == "":
			r.fail(node, path, "needs the variable %s, which is not set or is empty", name)
		case strings.Contains(value, secret.Redacted):
			r.fail(node, path, "needs the variable %s, which holds a mask and not the secret", name)
		case !slices.Contains(r.Secrets[entry], value):
			r.Secrets[entry] = append(r.Secrets[entry], value)
		}
		return literal + value
	})
	if path.isSecret() && strings.Contains(expanded, secret.Redacted) {
		return secret.Redacted // Such a value can only be kept whole.
	}
	return expanded
}

var (
	// escapable matches dollar signs that would be read with a brace or a variable after them.
	escapable = regexp.MustCompile(`\$+(\{|` + secret.Redacted + `)`)
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
)

// variableNames gives each mask a variable of its own.
type variableNames map[string]bool

// unexpand is the reverse of expand with no variable set. The prefix keeps a variable that happens to be set,
// such as GITHUB_TOKEN, from replacing a stored secret.
func (taken variableNames) unexpand(text string, path keyPath) string {
	if !path.takesVariables() {
		return text
	}
	field := path[len(path)-1]
	if path[2] == "args" {
		field = "arg"
	}
	base := strings.Trim(notInName.ReplaceAllString(strings.ToUpper("ty_"+path[1]+"_"+field), "_"), "_")
	pieces := strings.Split(escapable.ReplaceAllStringFunc(text, func(found string) string {
		return strings.Repeat("$", strings.Count(found, "$")) + found
	}), secret.Redacted)
	for i := range pieces[1:] {
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		taken[name], pieces[i] = true, pieces[i]+"${"+name+"?}"
	}
	return strings.Join(pieces, "")
}
