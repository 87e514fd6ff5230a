package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// These bound the work of one search.
const (
	maxQuery      = 4 << 10 // Bytes.
	maxQueryWords = 96
	maxKeptWords  = 20 // The rarest are kept.
	maxRelatives  = 96
	maxMended     = 3
	maxMinor      = 24
)

// What a match is worth, if the word itself is worth 1.
const (
	equalWeight        = 0.95
	synonymWeight      = 0.85
	straySynonymWeight = 0.7 // In a long query, where more words are beside the point.
	relatedWeight      = 0.45
	rootWeight         = 0.6
	compoundWeight     = 0.7
	guessWeight        = 0.7
	phraseWeight       = 0.25
	spellingWeight     = 0.1
	fillerWeight       = 0.15
	hintWeight         = 0.6 // For what a filler implies, as "which" does a list.
	vagueWeight        = 0.6
)

// shortQuery is the most words, fillers apart, in a query of which every word counts in full.
const shortQuery = 4

// A clause is one thing that a query asks for. A document scores by the best of its options, so that five
// synonyms never outweigh two different words.
type clause struct {
	options []option
	// minor clauses only reorder documents that others have found.
	minor bool
}

func (c clause) scale(factor float32) {
	for i := range c.options {
		c.options[i].weight *= factor
	}
}

type option struct {
	term term
	// weight includes the term's rarity.
	weight float32
	// cover says how surely a match accounts for a word of a name or title.
	cover    float32
	isSource bool
}

// A queryWord is a word with what is known of it.
type queryWord struct {
	text, stem string
	term       term
	isFiller   bool
	// compounds are the word joined to each neighbour, and phrases the same as pairs.
	compounds []string
	phrases   []term
}

// A planner turns a query into clauses.
type planner struct {
	indexes   []*Index
	documents int
	counts    map[term]int
	isLong    bool
	// These count up to maxRelatives and maxMended.
	relatives, mended int
}

// plan returns the minor clauses last.
func plan(indexes []*Index, query string) []clause {
	p := planner{indexes: indexes, counts: map[term]int{}}
	for _, index := range indexes {
		p.documents += index.size
	}
	query = clip(query, maxQuery)
	all := readQuery(query)
	var content, filler []queryWord
	seen := map[term]bool{}
	for _, w := range all {
		switch {
		case w.isFiller:
			filler = append(filler, w)
		case !seen[w.term]:
			content, seen[w.term] = append(content, w), true
		}
	}
	p.isLong = len(content) > shortQuery
	if len(content) > maxKeptWords {
		slices.SortStableFunc(content, func(a, b queryWord) int { return cmp.Compare(p.rarity(b.term), p.rarity(a.term)) })
		content = content[:maxKeptWords]
	}

	var clauses []clause
	for _, w := range content {
		for _, c := range p.wordClauses(w) {
			if p.isLong && vague()[w.term] {
				c.scale(vagueWeight)
			}
			clauses = append(clauses, c)
		}
	}
	clauses = append(clauses, p.mentions(query)...)
	for _, w := range filler[:min(len(filler), maxMinor/2)] {
		if !seen[w.term] {
			seen[w.term] = true
			clauses = append(clauses, p.fillerClause(w, len(content) > 0))
		}
	}
	clauses = append(clauses, p.wording(all)...)
	return slices.DeleteFunc(clauses, func(c clause) bool { return len(c.options) == 0 })
}

func readQuery(query string) []queryWord {
	var all []queryWord
	for w := range words(query) {
		if len(all) == maxQueryWords {
			break
		}
		next := queryWord{text: w.text, stem: stem(w.text), isFiller: fillers[w.text]}
		next.term = stemKind.of(next.stem)
		if len(all) > 0 {
			last := &all[len(all)-1]
			phrase := pair(last.term, next.term)
			last.phrases, next.phrases = append(last.phrases, phrase), append(next.phrases, phrase)
			if compound := last.text + next.text; w.glued || !last.isFiller && (!next.isFiller || particles[next.text]) {
				last.compounds, next.compounds = append(last.compounds, compound), append(next.compounds, compound)
			}
		}
		all = append(all, next)
	}
	return all
}

// particles are the fillers that end compounds such as login and backup.
var particles = setOf("back down in off on out over up")

// wordClauses returns one clause, or one for each part of a run-together word.
func (p *planner) wordClauses(w queryWord) []clause {
	var c clause
	p.offer(&c, w.term, 1, unlimited)
	p.offerSource(&c, w.text, 1)
	// A stand-in that is rarer than the word is not therefore a better match.
	ceiling := cmp.Or(p.rarity(w.term), unlimited)
	for _, compound := range w.compounds {
		p.offer(&c, stemTerm(compound), compoundWeight, unlimited)
		p.offerSource(&c, compound, compoundWeight)
	}
	isKnown := len(c.options) > 0 || thesaurus().has(w.term)
	if root, ok := rootOf(w.stem); ok {
		p.offer(&c, root, rootWeight, ceiling)
	}
	p.offerRelatives(&c, w, 1, ceiling)
	if isKnown || p.mended == maxMended {
		return []clause{c}
	}

	p.mended++
	found := guesses(p.indexes, w.text)
	for _, guess := range found {
		p.offer(&c, stemTerm(guess), guessWeight, unlimited)
		p.offerSource(&c, guess, guessWeight)
	}
	clauses := []clause{c}
	if len(found) == 0 {
		for _, part := range p.parts(w.text) {
			var c clause
			p.offer(&c, stemTerm(part), guessWeight, unlimited)
			clauses = append(clauses, c)
		}
	}
	return clauses
}

// parts splits a word that is wholly made of two indexed ones, or of everyday ones.
func (p *planner) parts(text string) []string {
	everyday := thesaurus().words
	parts := unglue(text, func(part string) bool { return everyday[part] || everyday[strings.TrimSuffix(part, "s")] })
	if strings.Join(parts, "") == text {
		return parts
	}
	if len(text) > maxRunLength || !isPlain(text) {
		return nil
	}
	for at := minPart; at <= len(text)-minPart; at++ {
		if p.count(spellingKind.of(text[:at])) > 0 && p.count(spellingKind.of(text[at:])) > 0 {
			return []string{text[:at], text[at:]}
		}
	}
	return nil
}

func (p *planner) fillerClause(w queryWord, minor bool) clause {
	c := clause{minor: minor}
	p.offer(&c, spellingKind.of(w.text), fillerWeight, unlimited)
	p.offerRelatives(&c, w, hintWeight, unlimited)
	return c
}

// mentions finds the names of tools, such as read_file, inside a longer query.
func (p *planner) mentions(query string) []clause {
	var c clause
	tried := 0
	for field := range strings.FieldsSeq(query) {
		name := strings.Trim(field, "`'\"()[],.:;?!")
		if name != "" && (strings.ContainsAny(name, "_-.") || name[1:] != strings.ToLower(name[1:])) {
			p.offer(&c, foldedKind.of(strings.ToLower(name)), 1, unlimited)
			if tried++; tried == maxMinor {
				break
			}
		}
	}
	return []clause{c}
}

// wording favours documents that put words side by side, or in the plural, as the query does.
func (p *planner) wording(all []queryWord) []clause {
	var clauses []clause
	seen := map[term]bool{}
	add := func(t term, weight float32) {
		if !seen[t] && len(seen) < maxMinor {
			c := clause{minor: true}
			p.offer(&c, t, weight, unlimited)
			clauses, seen[t] = append(clauses, c), true
		}
	}
	var previous term
	for _, w := range all {
		if w.isFiller {
			continue
		}
		if add(spellingKind.of(w.text), spellingWeight); previous != 0 {
			add(pair(previous, w.term), phraseWeight)
		}
		previous = w.term
	}
	return clauses
}

func (p *planner) offerRelatives(c *clause, w queryWord, weight, ceiling float32) {
	for _, key := range append(slices.Clone(w.phrases), w.term) {
		for _, r := range thesaurus().relatives[key] {
			if p.relatives == maxRelatives {
				return
			}
			p.relatives++
			p.offer(c, r.term, weight*r.weight(p.isLong), ceiling)
		}
	}
}

const unlimited = math.MaxFloat32

// offer adds an option if any document holds its term. The ceiling limits the term's rarity.
func (p *planner) offer(c *clause, t term, weight, ceiling float32) {
	if rarity := p.rarity(t); rarity > 0 {
		c.options = append(c.options, option{term: t, weight: weight * min(rarity, ceiling), cover: weight})
	}
}

func (p *planner) offerSource(c *clause, text string, weight float32) {
	t := sourceKind.of(text)
	if rarity := p.rarity(t); rarity > 0 {
		c.options = append(c.options, option{term: t, weight: weight * rarity, isSource: true})
	}
}

// rarity is BM25's inverse document frequency, or 0 for a term that no document holds.
func (p *planner) rarity(t term) float32 {
	count := float64(p.count(t))
	if count == 0 {
		return 0
	}
	return float32(math.Log1p((float64(p.documents) - count + 0.5) / (count + 0.5)))
}

func (p *planner) count(t term) int {
	count, ok := p.counts[t]
	if !ok {
		for _, index := range p.indexes {
			count += len(index.lookUp(t))
		}
		p.counts[t] = count
	}
	return count
}
