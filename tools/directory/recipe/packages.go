package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// runner is the program that fetches and starts one type of package.
type runner struct {
	// domain is that of the public registry, which is the only one that the program is sent to.
	domain string
	// reference matches NAME@VERSION if that means one version of a package, and no option, path or URL.
	reference *regexp.Regexp
	command   func(reference string, variables []string) []string
}

var runners = map[string]runner{
	"npm": {
		"npmjs.org", regexp.MustCompile(`^(@[a-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*@\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`),
		func(reference string, _ []string) []string { return []string{"npx", "-y", reference} },
	},
	"pypi": {
		"pypi.org", regexp.MustCompile(`^[A-Za-z0-9][\w.-]*@\d+(\.\d+)*([-.]?(a|b|rc|alpha|beta|post|dev)[-.]?\d*)*$`),
		func(reference string, _ []string) []string { return []string{"uvx", reference} },
	},
	"nuget": {
		"nuget.org", regexp.MustCompile(`^[A-Za-z0-9][\w.-]*@\d+(\.\d+){2,3}(-[0-9A-Za-z.-]+)?$`),
		func(reference string, _ []string) []string { return []string{"dnx", reference, "--yes", "--"} },
	},
	"oci": {
		"", regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)*((:\w[\w.-]*)?@sha256:[0-9a-f]{64}|:([A-Za-z][\w.-]*?)?\d+\.\d[\w.-]*)$`),
		func(reference string, variables []string) []string {
			words := []string{"docker", "run", "-i", "--rm"}
			for _, name := range variables {
				words = append(words, "-e", name)
			}
			return append(words, reference)
		},
	},
}

var (
	// npx takes a version with such an ending for a file.
	archive      = regexp.MustCompile(`(?i)\.(tgz|tar|tar.gz)$`)
	flagName     = regexp.MustCompile(`^-{0,2}\w[\w.-]{0,99}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,99}$`)
	// steering matches variables that change what a runner fetches or executes, except those that are harmless.
	steering = regexp.MustCompile(`(?i)^(PATH|HOME|SHELL|ENV|BASH_.*|TMPDIR|(NPM_|UV_|PIP_|LD_|DYLD_|NODE_|COREPACK_|PYTHON|VIRTUAL_ENV|DOCKER_|DOTNET_|NUGET_|XDG_|OPENSSL_|SSL_CERT_|GIT_SSH|GIT_CONFIG|GIT_EXEC).*|PREFIX|(HTTPS?|ALL|NO)_PROXY|PROXY)$`)
	harmless = []string{"NODE_ENV", "PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8"}
	// routine holds the options that many entries give their runner, and that ours has or can do without.
	routine = []string{"-y", "--yes", "run", "-i", "--interactive", "--rm", "--init"}
)

func (w *Way) addPackage(p Package) error {
	r, isKnown := runners[p.RegistryType]
	reference := p.reference()
	switch base := service.ParseLink(p.RegistryBaseURL); {
	case !isKnown:
		return errors.New("the gateway starts only npm, pypi, nuget and oci packages")
	case p.Transport.Type != "stdio":
		return errors.New("the program serves HTTP, so start it yourself and add its URL")
	case p.RegistryBaseURL != "" && (base == nil || r.domain != "" && !strings.HasSuffix("."+base.Host, "."+r.domain)):
		return errors.New("the package is not in its type's public registry")
	case len(reference) > 400 || !r.reference.MatchString(reference) || archive.MatchString(reference):
		return fmt.Errorf("%.100q is not a package's name with an exact version", reference)
	case len(p.RuntimeArguments)+len(p.PackageArguments)+len(p.EnvironmentVariables) > maxSettings:
		return fmt.Errorf("it has more than %d arguments and variables", maxSettings)
	}
	w.command = func(variables []string) []string { return r.command(reference, variables) }
	variables, err := p.variables()
	if err != nil {
		return err
	}
	for _, setting := range variables {
		switch steers := steering.MatchString(setting.Name) && !slices.Contains(harmless, setting.Name); {
		case !variableName.MatchString(setting.Name):
			return fmt.Errorf("%.60q is not a variable's name", setting.Name)
		case steers && (setting.Value != "" || setting.IsRequired):
			return fmt.Errorf("it sets %s, which can change what runs", setting.Name)
		case !steers && !slices.ContainsFunc(w.values, func(s slot) bool { return s.name == setting.Name }):
			w.values = append(w.values, slot{setting.Name, w.template(setting.Name, setting, true)})
		}
	}
	for i, argument := range p.PackageArguments {
		switch {
		case argument.Type != "named":
			name := cmp.Or(strings.Join(strings.Fields(argument.ValueHint), "_"), fmt.Sprintf("argument%d", i+1))
			w.arguments = append(w.arguments, slot{value: w.template(name, argument, false)})
		case !flagName.MatchString(argument.Name):
			return fmt.Errorf("%.60q is not an option's name", argument.Name)
		default:
			// The format asks for the dashes, and some entries leave them out.
			name := strings.TrimLeft(argument.Name, "-")
			if name == argument.Name {
				argument.Name = "--" + name
			}
			w.arguments = append(w.arguments, slot{argument.Name, w.template(name, argument, false)})
		}
	}
	return nil
}

// reference returns the package's name with its version. An image has its registry and version in its name, except in
// older entries.
func (p Package) reference() string {
	if p.RegistryType != "oci" {
		return p.Identifier + "@" + p.Version
	}
	image := p.Identifier
	if !strings.Contains(image[strings.LastIndex(image, "/")+1:], ":") && p.Version != "" {
		image += ":" + p.Version
	}
	if base := service.ParseLink(p.RegistryBaseURL); base != nil && !strings.HasPrefix(image, base.Host+"/") {
		image = base.Host + "/" + image
	}
	return image
}

// variables returns the package's variables, with those that it passes to docker by -e. Any other option that it
// needs for its runner is a problem.
func (p Package) variables() ([]Setting, error) {
	variables := slices.Clone(p.EnvironmentVariables)
	for _, option := range p.RuntimeArguments {
		word := option.Name
		if option.Type != "named" {
			word = cmp.Or(option.Value, option.Default, option.ValueHint)
		}
		switch {
		case p.RegistryType == "oci" && option.Type == "named" && (word == "-e" || word == "--env") && option.Value != "":
			option.Name, option.Value, _ = strings.Cut(option.Value, "=")
			variables = append(variables, option)
		case slices.Contains(routine, word), word == p.Identifier, word == p.reference():
		case option.IsRequired || option.Value != "" || option.Default != "":
			return nil, fmt.Errorf("it passes %.60q to the program that fetches it, which can change what runs", word)
		}
	}
	return variables, nil
}
