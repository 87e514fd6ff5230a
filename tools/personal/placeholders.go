package personal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
)

var (
	placeholder = regexp.MustCompile(`\{\{ *user\.([A-Za-z_][\w-]{0,63}) *\}\}`)
	attempt     = regexp.MustCompile(`\{\{ *user\.`)
)

// Names returns the secrets that values declare, sorted.
func Names(values ...string) (names []string) {
	for _, value := range values {
		for _, found := range placeholder.FindAllStringSubmatch(value, -1) {
			names = append(names, found[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Fill puts a user's secrets in the place of a value's placeholders. A secret's own text is left as it is.
func Fill(value string, secrets map[string]string) string {
	return placeholder.ReplaceAllStringFunc(value, func(found string) string { return secrets[placeholder.FindStringSubmatch(found)[1]] })
}

// CheckPlaceholders refuses a mistyped placeholder, which would be sent as it stands.
func CheckPlaceholders(field, value string) error {
	if attempt.MatchString(placeholder.ReplaceAllString(value, "")) {
		return tools.Invalid(field, "has a placeholder that is not of the form {{user.NAME}}, with up to 64 letters, digits, _ and -")
	}
	return nil
}

// RefusePlaceholders refuses one in a field where none is filled in.
func RefusePlaceholders(field string, values ...string) error {
	if slices.ContainsFunc(values, attempt.MatchString) {
		return tools.Invalid(field, "cannot hold {{user.NAME}}; put it in a header, a variable or a credential")
	}
	return nil
}

// HoldsNoSecret reports whether a credential is empty, or is only placeholders after a scheme's name.
func HoldsNoSecret(value string) bool {
	rest := strings.ToLower(strings.TrimSpace(placeholder.ReplaceAllString(value, "")))
	return value == "" || placeholder.MatchString(value) && slices.Contains([]string{"", "bearer", "basic", "token"}, rest)
}
