package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"unsafe"
)

// databasePassword matches the password in a database's URL, in either place where it may stand.
var databasePassword = regexp.MustCompile(`postgres(?:ql)?://[^:]*:(.+)@|^.*postgres(?:ql)?://.*[?&]password=([^&]+)`)

// hidePasswords overwrites databases' passwords in the arguments that a process listing shows. It returns the
// arguments as they were, and a writer that leaves the passwords out, for errors that quote an argument.
func hidePasswords(stderr io.Writer) (arguments []string, masked io.Writer) {
	var replacements []string
	for _, shown := range os.Args[1:] {
		argument := strings.Clone(shown)
		arguments = append(arguments, argument)
		if at := databasePassword.FindStringSubmatchIndex(argument); at != nil {
			start, end := max(at[2], at[4]), max(at[3], at[5])
			// The runtime makes os.Args of the very bytes that the system lists.
			copy(unsafe.Slice(unsafe.StringData(shown), len(shown))[start:end], strings.Repeat("*", end-start))
			replacements = append(replacements, argument, shown)
		}
	}
	return arguments, maskedWriter{stderr, strings.NewReplacer(replacements...)}
}

type maskedWriter struct {
	to   io.Writer
	mask *strings.Replacer
}

func (w maskedWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.to, w.mask.Replace(string(text)))
	return len(text), err
}
