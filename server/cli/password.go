package cli

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unsafe"
)

// databasePasswords match the password in a database's URL, in each place where it may stand.
var databasePasswords = []*regexp.Regexp{
	regexp.MustCompile(`postgres(?:ql)?://[^:]*:(.+)@`),
	regexp.MustCompile(`postgres(?:ql)?://.*[?&]password=([^&]+)`),
}

// hidePasswords overwrites databases' passwords in the arguments that a process listing shows. It returns the
// arguments as they were, and a writer that leaves the passwords out, for errors that quote an argument.
func hidePasswords(stderr io.Writer) (arguments []string, masked io.Writer) {
	var replacements []string
	for _, shown := range os.Args[1:] {
		argument := strings.Clone(shown)
		arguments = append(arguments, argument)
		from := -1
		for _, password := range databasePasswords {
			if at := password.FindStringSubmatchIndex(argument); at != nil {
				// The runtime makes os.Args of the very bytes that the system lists.
				copy(unsafe.Slice(unsafe.StringData(shown), len(shown))[at[2]:], strings.Repeat("*", at[3]-at[2]))
				from = at[0]
			}
		}
		if from >= 0 {
			replacements = append(replacements, argument[from:], shown[from:], strconv.Quote(argument[from:]), strconv.Quote(shown[from:]))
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
