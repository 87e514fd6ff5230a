package search

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
)

// A term is the hash of something that can be looked up. A search may look one up in hundreds of indexes, so
// text is hashed once. A collision would only add a hit.
type term uint64

// kind keeps terms of the same text apart.
type kind byte

const (
	stemKind      kind = iota
	rootKind           // The first letters of a stem.
	spellingKind       // A word of a name or title, as written.
	sourceKind         // A word of a slug.
	foldedKind         // A whole name in lower case, with or without its source.
	nameKind           // A whole name.
	qualifiedKind      // source__name.
)

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

func (k kind) of(text string) term {
	hash := (fnvOffset ^ term(k)) * fnvPrime
	for i := range len(text) {
		hash = (hash ^ term(text[i])) * fnvPrime
	}
	return hash
}

// pair is the term for two neighbouring words.
func pair(first, second term) term { return (first<<31|first>>33)*fnvPrime ^ second }

func stemTerm(text string) term { return stemKind.of(stem(text)) }

func stem(text string) string {
	env := snowballstem.NewEnv(text)
	switch r, _ := utf8.DecodeRuneInString(text); {
	case r < utf8.RuneSelf:
		if singular, ok := irregular[text]; ok {
			env.SetCurrent(singular)
		}
		english.Stem(env)
	case unicode.Is(unicode.Cyrillic, r):
		russian.Stem(env)
	case unicode.Is(unicode.Arabic, r):
		arabic.Stem(env)
	}
	return env.Current()
}

// irregular holds forms that the stemmer does not bring together.
var irregular = map[string]string{
	"children": "child", "people": "person", "indices": "index", "analyses": "analysis", "aliases": "alias",
	"sent": "send", "wrote": "write", "written": "write", "made": "make", "paid": "pay", "bought": "buy",
	"sold": "sell", "built": "build", "ran": "run", "found": "find", "ids": "id", "prs": "pr", "vms": "vm",
	"dms": "dm", "ips": "ip", "dbs": "db", "pdfs": "pdf", "cpus": "cpu", "gpus": "gpu", "skus": "sku",
}

// rootOf joins relatives that stemming leaves apart, such as finance and financial. A short stem has no root.
func rootOf(stem string) (root term, ok bool) {
	const letters = 5
	count := 0
	for at := range stem {
		if count++; count > letters {
			return rootKind.of(stem[:at]), true
		}
	}
	return rootKind.of(stem), count == letters
}

// fillers say little about a tool. They count only in names and titles.
var fillers = setOf(`a about above after again all also am an and another any anything are aren as at
	be because been before being below between both but by can could couldn d did didn do does doesn doing don
	down during each either else etc even ever for from further had has have having he hello her here hers hey hi
	him his how however i if in into is isn it its itself just kindly let like ll m many may maybe me might mine
	more most much must my myself need needs no nor not of off on once only onto or other our ours out over own
	per please possible quite rather re really s same shall she should so some something such sure t than thank
	thanks that the their theirs them then there these they this those though through to too under until up upon
	us ve very via want wanted wants was we were what whatever when where whether which while who whom whose why
	will wish with within without won would yet you your yours
	able assist certain give help interested know looking particular provide regarding specific tell trying
	use used using`)

// vague holds the stems of words that fit a request on any subject. A catalog's statistics cannot show that,
// since descriptions seldom use them.
var vague = sync.OnceValue(func() map[term]bool {
	stems := map[term]bool{}
	for w := range strings.FieldsSeq(`available based best better come comprehensive current currently data detail
		different easy explore find first get go good great idea important include information kind last latest
		look lot make new next now one option overall popular quick recent related relevant right see set several
		show suggest take thing think today tool top two type understand various way well work`) {
		stems[stemTerm(w)] = true
	}
	return stems
})

func setOf(text string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(text) {
		set[w] = true
	}
	return set
}
