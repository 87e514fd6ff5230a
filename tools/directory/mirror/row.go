package mirror

import "strings"

// Row is what a search needs of an entry.
type Row struct {
	ID string `json:"i"`
	// Text is in lower case. Its first line names the entry, and the rest describes it.
	Text string `json:"t"`
	// Facets holds what filters compare, as Facet spells it.
	Facets string `json:"f,omitzero"`
	// Repository is the same for entries that name the same code. Proven is set if the source checked that claim.
	Repository string `json:"r,omitzero"`
	Proven     bool   `json:"p,omitzero"`
	Verified   bool   `json:"v,omitzero"`
	// Weight is the source's count of stars or uses.
	Weight int `json:"w,omitzero"`
}

// Text returns the Text of a Row.
func Text(name string, about ...string) string {
	return strings.ToLower(name + "\n" + strings.Join(about, " "))
}

// Facet spells values of one kind for a Row's Facets. A filter's spelling occurs there if it is among them.
func Facet(kind string, values ...string) string {
	var spelled strings.Builder
	for _, value := range values {
		if value != "" {
			spelled.WriteString("\t" + kind + "=" + strings.ToLower(value) + "\n")
		}
	}
	return spelled.String()
}

// Values calls each with the row's values of one kind of facet.
func (r *Row) Values(kind string, each func(value string)) {
	prefix := "\t" + kind + "="
	for line := range strings.SplitSeq(r.Facets, "\n") {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			each(value)
		}
	}
}

// Name returns the line of Text that names the entry.
func (r *Row) Name() string {
	name, _, _ := strings.Cut(r.Text, "\n")
	return name
}
