package clientconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// reference matches ${...}, with references inside it, as a default may have.
	reference = regexp.MustCompile(`\$\{(?:[^${}]|\$\{[^{}]*\}|\$)+\}`)
	// shellVariable matches what is inside Claude Code's ${NAME} and ${NAME:-default}.
	shellVariable = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)(:-.*)?$`)
)

// expand replaces the references in a text. One that has no value is a problem.
func (c *conversion) expand(text string) string {
	if c.literal {
		return text
	}
	return reference.ReplaceAllStringFunc(text, c.resolve)
}

// expandArgument leaves a reference for the program itself to expand, as shells and mcp-remote do, where the
// entry gives the program that variable. Claude Desktop expands nothing, so there any unset one is left.
func (c *conversion) expandArgument(text string, env map[string]string) string {
	if c.literal {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(written string) string {
		name := inside(written)
		value, set := c.variable(name)
		if own, given := env[name]; given && (!set || own != value) {
			return written
		}
		if !set && filepath.Base(c.path) == desktopFile {
			c.note("%s in args is kept as written, as Claude Desktop passes it", written)
			return written
		}
		return c.resolve(written)
	})
}

func inside(written string) string { return written[len("${") : len(written)-len("}")] }

func (c *conversion) resolve(written string) string {
	name := inside(written)
	if c.pasted && !strings.Contains(name, ":-") {
		c.failUnset(written)
		return written
	}
	switch name {
	case "userHome":
		return ExpandHome("~")
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "workspaceFolder", "workspaceRoot", "cwd":
		return c.workspace(written)
	case "workspaceFolderBasename":
		return filepath.Base(c.workspace(written))
	}
	if id, ok := strings.CutPrefix(name, "input:"); ok {
		value, given := c.Inputs[id]
		if !given {
			c.fail("%s is a prompt of VS Code; pass --input %s=VALUE", written, id)
		}
		return value
	}
	parts := shellVariable.FindStringSubmatch(strings.TrimPrefix(name, "env:"))
	if parts == nil {
		c.fail("%s has a value only inside the client; write the value in its place", written)
		return written
	}
	name = parts[1]
	value, set := c.variable(name)
	switch fallback, hasFallback := strings.CutPrefix(parts[2], ":-"); {
	case name == "CLAUDE_PROJECT_DIR" && c.Workspace != "":
		return c.Workspace
	case value == "" && hasFallback:
		return c.expand(fallback)
	case !set:
		c.failUnset(name)
	}
	return value
}

func (c *conversion) workspace(written string) string {
	if c.Workspace == "" {
		c.fail("%s needs a project; pass --workspace DIR", written)
	}
	return c.Workspace
}

func (c *conversion) variable(name string) (value string, set bool) {
	if c.pasted {
		return "", false
	}
	return os.LookupEnv(name)
}

func (c *conversion) failUnset(variable string) {
	if c.pasted {
		c.fail("%s has no value here; write the value in its place", variable)
	} else {
		c.fail("%s is not set in this shell", variable)
	}
}
