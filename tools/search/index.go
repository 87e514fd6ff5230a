package search

import (
	"math"
	"slices"
	"strings"
)

// A field is a part of a document, weighed as in BM25F.
type field struct {
	weight float32
	// usual is the expected number of words. It is fixed, not averaged, so that a posting's strength does not
	// depend on which other indexes are searched.
	usual float32
	// most bounds the words that are read.
	most int
}

var (
	nameField     = field{weight: 2.5, usual: 4, most: 32}
	titleField    = field{weight: 1.5, usual: 5, most: 32}
	leadField     = field{weight: 1.2, usual: 12, most: 96}
	restField     = field{weight: 0.7, usual: 20, most: 400}
	argumentField = field{weight: 0.5, usual: 12, most: 150}
	noteField     = field{weight: 0.25, usual: 30, most: 200}
)

const (
	saturation   = 1.8  // BM25's k1.
	lengthEffect = 0.35 // BM25's b.
)

const (
	maxName        = 256
	maxDescription = 4 << 10
)

// Index holds one source's tools. It is immutable and safe for concurrent use.
type Index struct {
	size     int
	spans    spanTable
	postings []posting
	// vocabulary holds the words of names, titles and first sentences, in order, to mend typos by.
	vocabulary []string
}

// A posting says that a document holds a term. Its other fields are fractions of their type's maximum.
type posting struct {
	document uint32
	strength uint16
	// name and title are the shares of those fields that the term makes up.
	name, title uint8
}

func (x *Index) lookUp(t term) []posting {
	s := x.spans.slot(t)
	return x.postings[s.start:s.end]
}

// NewIndex indexes documents and keeps no reference to them. It reads only the beginning of very long text,
// and as much of a schema as is valid JSON.
func NewIndex(documents []Document) *Index {
	b := builder{ids: map[term]uint32{}, entries: map[string]*entry{}}
	for _, d := range documents {
		b.add(d)
	}
	return b.index()
}

// An entry saves stemming a word again.
type entry struct {
	stem, root          uint32 // Places in builder.tallies.
	hasRoot, isFiller   bool
	belongsInVocabulary bool
}

// A tally counts one term.
type tally struct {
	term      term
	documents uint32
	// The rest is about the document being read.
	frequency, name, title float32
}

type builder struct {
	ids     map[term]uint32
	tallies []tally
	entries map[string]*entry
	schemas schemaReader
	// touched lists the tallies that the current document has changed.
	touched []uint32
	// found holds each document's postings, with the tally's place instead of the document's.
	found [][]posting
	// slug holds the words of the current document's source, and read those of one field.
	slug, read []*entry
}

func (b *builder) add(d Document) {
	name, title := clip(d.Name, maxName), clip(d.Title, maxName)
	first, rest := lead(withoutLinks(clip(d.Description, maxDescription)))
	arguments, notes := b.schemas.read(d.Schema)

	b.addSource(clip(d.Source, maxName))
	b.addHeading(name, nameField, func(t *tally) *float32 { return &t.name })
	b.addHeading(title, titleField, func(t *tally) *float32 { return &t.title })
	b.addRunTogether(name, title+" "+first+" "+rest)
	b.addPhrases(b.addText(first, leadField))
	b.addText(rest, restField)
	b.addText(arguments, argumentField)
	b.addText(withoutLinks(notes), noteField)

	b.count(b.id(nameKind.of(d.Name)), 1)
	b.count(b.id(foldedKind.of(strings.ToLower(d.Name))), 1)
	if d.Source != "" {
		qualified := d.Source + "__" + d.Name
		b.count(b.id(qualifiedKind.of(qualified)), 1)
		b.count(b.id(foldedKind.of(strings.ToLower(qualified))), 1)
	}
	b.finishDocument()
}

func (b *builder) addSource(slug string) {
	const certain = 100
	whole := ""
	b.slug = b.slug[:0]
	for w := range words(slug) {
		if whole += w.text; !fillers[w.text] && !slugFillers[w.text] {
			b.count(b.id(sourceKind.of(w.text)), certain)
			e := b.entry(w.text)
			e.belongsInVocabulary, b.slug = true, append(b.slug, e)
			b.count(e.stem, leadField.weight)
		}
	}
	if whole != "" {
		b.count(b.id(sourceKind.of(whole)), certain)
	}
}

// slugFillers do not tell one source from another.
var slugFillers = setOf("api com io mcp rest server tool tools v")

// addHeading adds a name or title, and notes the share of it that each word has.
func (b *builder) addHeading(text string, f field, share func(*tally) *float32) {
	read := b.addText(text, f)
	b.addPhrases(read)
	// Many names repeat their source's, which a query need not.
	read = slices.DeleteFunc(read, func(e *entry) bool { return slices.Contains(b.slug, e) })
	for _, e := range read {
		*share(&b.tallies[e.stem]) += 1 / float32(len(read))
	}
	for w := range words(text) {
		b.count(b.id(spellingKind.of(w.text)), f.weight)
	}
}

// addRunTogether adds the words that hide in a name such as weatherforecast.
func (b *builder) addRunTogether(name, description string) {
	var own map[string]bool
	known := func(text string) bool {
		if own == nil {
			own = map[string]bool{}
			for w := range words(clip(description, 1<<10)) {
				own[w.text] = !fillers[w.text]
			}
		}
		return own[text] || thesaurus().words[text]
	}
	for w := range words(name) {
		if thesaurus().has(b.tallies[b.entry(w.text).stem].term) {
			continue
		}
		for _, part := range unglue(w.text, known) {
			b.count(b.entry(part).stem, leadField.weight)
		}
	}
}

// addText returns the words that it counted, which are valid until the next call.
func (b *builder) addText(text string, f field) []*entry {
	b.read = b.read[:0]
	var compounds []string
	previous := ""
	for w := range words(text) {
		if len(b.read) == f.most {
			break
		}
		if w.glued && f.weight >= restField.weight {
			compounds = append(compounds, previous+w.text)
		}
		if previous = w.text; !b.entry(w.text).isFiller {
			b.read = append(b.read, b.entry(w.text))
		}
	}
	weight := f.weight / (1 - lengthEffect + lengthEffect*float32(len(b.read))/f.usual)
	for _, e := range b.read {
		b.count(e.stem, weight)
		if e.hasRoot && f.weight >= restField.weight {
			b.count(e.root, weight)
		}
	}
	for _, compound := range compounds {
		b.count(b.entry(compound).stem, weight)
	}
	return b.read
}

// addPhrases adds what is kept only of the fields that say most: neighbours, and words to mend typos by.
func (b *builder) addPhrases(read []*entry) {
	for i, e := range read {
		if e.belongsInVocabulary = true; i > 0 {
			b.count(b.id(pair(b.tallies[read[i-1].stem].term, b.tallies[e.stem].term)), leadField.weight)
		}
	}
}

func (b *builder) entry(text string) *entry {
	e := b.entries[text]
	if e == nil {
		stem := stem(text)
		e = &entry{stem: b.id(stemKind.of(stem)), isFiller: fillers[text]}
		if root, ok := rootOf(stem); ok {
			e.root, e.hasRoot = b.id(root), true
		}
		b.entries[strings.Clone(text)] = e
	}
	return e
}

func (b *builder) id(t term) uint32 {
	id, ok := b.ids[t]
	if !ok {
		id = uint32(len(b.tallies))
		b.ids[t], b.tallies = id, append(b.tallies, tally{term: t})
	}
	return id
}

func (b *builder) count(id uint32, weight float32) {
	if b.tallies[id].frequency == 0 {
		b.touched = append(b.touched, id)
	}
	b.tallies[id].frequency += weight
}

func (b *builder) finishDocument() {
	postings := make([]posting, len(b.touched))
	for i, id := range b.touched {
		t := &b.tallies[id]
		postings[i] = posting{
			document: id,
			strength: uint16(math.MaxUint16 * t.frequency / (t.frequency + saturation)),
			name:     uint8(math.MaxUint8 * min(t.name, 1)),
			title:    uint8(math.MaxUint8 * min(t.title, 1)),
		}
		*t = tally{term: t.term, documents: t.documents + 1}
	}
	b.found, b.touched = append(b.found, postings), b.touched[:0]
}

// index turns the postings from by-document to by-term.
func (b *builder) index() *Index {
	x := &Index{size: len(b.found), spans: newSpanTable(len(b.tallies))}
	next, total := make([]uint32, len(b.tallies)), uint32(0)
	for id, t := range b.tallies {
		if t.documents > 0 {
			next[id], *x.spans.slot(t.term) = total, span{t.term, total, total + t.documents}
			total += t.documents
		}
	}
	x.postings = make([]posting, total)
	for document, postings := range b.found {
		for _, p := range postings {
			id := p.document
			p.document = uint32(document)
			x.postings[next[id]] = p
			next[id]++
		}
	}
	for text, e := range b.entries {
		if e.belongsInVocabulary && len(text) >= minMisspelt && isPlain(text) {
			x.vocabulary = append(x.vocabulary, text)
		}
	}
	slices.Sort(x.vocabulary)
	return x
}
