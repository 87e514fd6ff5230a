package upstream

import (
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// maskWith returns a location as its owner sees it.
func maskWith(m *secret.Masker, location store.Location) store.Location {
	plain := location
	if location.URL != "" {
		location.URL = m.URL(location.URL)
	}
	if words, _ := shellquote.Split(location.Command); len(words) > 0 {
		if masked := slices.Concat(words[:1], m.Words("", words[1:])); !slices.Equal(masked, words) {
			location.Command = shellquote.Join(masked...)
		}
		location.Args = m.Words(words[len(words)-1], location.Args)
	}
	shown := addressTexts(&location)
	for i, text := range addressTexts(&plain) {
		if slices.Contains(plain.Hidden, *text) {
			*shown[i] = m.Hide(*text)
		}
	}
	location.Values = maps.Clone(location.Values)
	for name, value := range location.Values {
		location.Values[name] = m.Hide(value)
	}
	if location.Client.Secret != "" {
		location.Client.Secret = m.Hide(location.Client.Secret)
	}
	return location
}

// addressTexts returns the texts in which secrets are recognized by their looks.
func addressTexts(location *store.Location) []*string {
	texts := []*string{&location.URL, &location.Command}
	for i := range location.Args {
		texts = append(texts, &location.Args[i])
	}
	return texts
}

func maskLocation(location store.Location) store.Location {
	return maskWith(new(secret.Masker), location)
}

// newRedactor returns a replacer that takes a server's secrets out of text that the server may have written.
func newRedactor(record *store.Server, connections ...*store.Connection) *strings.Replacer {
	var m secret.Masker
	maskWith(&m, record.Location)
	for _, connection := range connections {
		for _, value := range connection.Credentials.Secrets {
			m.Hide(value)
		}
		if signIn := connection.Credentials.SignIn; signIn != nil {
			m.Hide(signIn.AccessToken)
			m.Hide(signIn.RefreshToken)
			m.Hide(signIn.Client.Secret)
		}
	}
	return m.Redactor()
}

// redactor is newRedactor with every user's own secrets, and a provider's key.
func (s *Server) redactor(record *store.Server) *strings.Replacer {
	if provider := record.Location.Provider; provider != "" {
		record = new(*record)
		record.Location.Values = map[string]string{provider: s.registry.providers[provider].Key}
	}
	return newRedactor(record, s.registry.vault.All(record.ID)...)
}
