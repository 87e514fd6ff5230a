package tools

import "strings"

// Workflows is the prefix of every composition's tool, and the source id of the view that has only those.
//
// Each composition is an entry whose slug is its tool's whole name, so slugs stay unique.
const Workflows = reservedSlug

const workflowPrefix = Workflows + separator

// WorkflowName returns the name of a composition's tool, which is also the slug of its entry.
func WorkflowName(slug string) string { return workflowPrefix + slug }

func isWorkflow(name string) bool { return strings.HasPrefix(name, workflowPrefix) }

// NewWorkflowSlug is NewSlug for a composition. Taken holds the slugs of entries.
func NewWorkflowSlug(name string, taken map[string]bool) string {
	if slugBreaks.ReplaceAllString(strings.ToLower(name), "") == "" {
		name = "composition"
	}
	own := map[string]bool{}
	for slug := range taken {
		if rest, ok := strings.CutPrefix(slug, workflowPrefix); ok {
			own[rest] = true
		}
	}
	return NewSlug(name, own)
}

// workflowsOf returns the compositions of a view, under the names that they have there.
func workflowsOf(whole *View) *View {
	view := &View{bySlug: map[string]Listed{}, aliased: map[string]Listed{}}
	for _, source := range whole.Sources {
		if isWorkflow(source.Entry.Slug) {
			view.add(source)
		}
	}
	for alias, source := range whole.aliased {
		if isWorkflow(source.Entry.Slug) {
			view.aliased[alias] = source
		}
	}
	return view.finish()
}

// covers reports whether an entry is among those of the watched view.
func (w *watcher) covers(entry *Entry) bool {
	return w.sourceID == "" || w.sourceID == entry.ID || w.sourceID == Workflows && isWorkflow(entry.Slug)
}
