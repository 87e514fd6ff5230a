package search

import (
	"strings"
	"testing"
)

func joinedWords(text string) string {
	var all []string
	for w := range words(text) {
		all = append(all, w.text)
	}
	return strings.Join(all, " ")
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"listHTTPRoutes2":              "list http routes 2",
		"get_user-by.id":               "get user by id",
		"listURLsForIDs":               "list urls for ids",
		"IPv6Address":                  "ipv 6 address",
		"DNSSettings":                  "dns settings",
		"MAX_SIZE":                     "max size",
		"Créer ｆｉｌｅ":                   "creer file",
		"СоздатьФайл":                  "создать файл",
		"查天气API":                       "查 查天 天 天气 气 api",
		"メール":                          "メー ール",
		"a\xffb ❤️":                    "a b",
		strings.Repeat("x", 65) + " y": "y",
	} {
		if got := joinedWords(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestLinksAreNotWords(t *testing.T) {
	if got := joinedWords(withoutLinks("See [limits](https://example.com/rate) or http://example.com")); got != "see limits or" {
		t.Errorf("got %q", got)
	}
}

func TestOneSlip(t *testing.T) {
	for text, want := range map[string]bool{
		"isue": true, "issuse": true, "issur": true, "isseu": true, "issu": true,
		"issue": false, "iss": false, "isxxe": false, "ieuss": false,
	} {
		if isOneSlipApart(text, "issue") != want || isOneSlipApart("issue", text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestSchemaWords(t *testing.T) {
	var reader schemaReader
	for _, c := range []struct{ schema, names, notes string }{
		{`{"type":"object","properties":{"type":{"type":"string","enum":["red",1],"description":"A hue"}}}`, "type red", "a hue"},
		{`{"properties":{"rows":{"items":{"anyOf":[true,{"properties":{"cell":{"const":"x"}}}]}}}}`, "rows", "cell x"},
		{`{"$defs":{"Pet":{"properties":{"breed":{}}}},"default":{"properties":{"no":{}}}}`, "", "breed"},
		{`{"properties":{"kept":{},"cut`, "kept", ""},
		{`{"properties":7,"enum":{},"description":[]}`, "", ""},
		{strings.Repeat(`{"items":`, 100_000), "", ""},
		{``, "", ""},
	} {
		names, notes := reader.read([]byte(c.schema))
		if joinedWords(names) != c.names || joinedWords(notes) != c.notes {
			t.Errorf("%.80s gives %q and %q", c.schema, names, notes)
		}
	}
}

func TestThesaurusIsWellFormed(t *testing.T) {
	for line := range strings.Lines(thesaurusText) {
		items := strings.Fields(line)
		if len(items) == 0 || items[0] == "#" {
			continue
		}
		signs := 0
		for _, item := range items {
			if item == "=" || item == ">" || item == "~" {
				signs++
			} else if strings.Count(item, "_") > 1 || joinedWords(item) != strings.ReplaceAll(item, "_", " ") {
				t.Errorf("no query can hold %q", item)
			}
		}
		if signs > 1 || len(items)-signs < 2 {
			t.Errorf("malformed line %q", line)
		}
	}
}
