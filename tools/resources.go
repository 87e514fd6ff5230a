package tools

import (
	"regexp"
	"slices"
	"strings"
)

// Resource is a URI or a template, traced to its source.
type Resource struct {
	Entry *Entry
	// URI is the source's own.
	URI string
	// Qualified is set when the client named the source, and so expects that form back.
	Qualified bool
}

// Public returns a URI from the same source in the form that the client used.
func (r Resource) Public(uri string) string {
	if r.Qualified {
		return qualifyURI(r.Entry.Slug, uri)
	}
	return uri
}

// findCollisions returns the keys that are listed in their qualified form: those that several sources
// have, and those that already look qualified, as another gateway's may.
func (v *View) findCollisions() map[string]bool {
	owners, collisions := map[string]*Entry{}, map[string]bool{}
	for _, source := range v.Sources {
		for _, item := range slices.Concat(source.Listing().Items[Resources], source.Listing().Items[Templates]) {
			if owner := owners[item.Key]; owner != nil && owner != source.Entry || strings.HasPrefix(item.Key, qualifiedScheme) {
				collisions[item.Key] = true
			}
			owners[item.Key] = source.Entry
		}
	}
	return collisions
}

// FindResource returns the source of a URI or a template. It never guesses between sources.
func (v *View) FindResource(uri string) (Resource, error) {
	if source, ok := v.Single(); ok {
		return Resource{Entry: source.Entry, URI: uri}, nil
	}
	if slug, own, ok := splitQualifiedURI(uri); ok && slug != "" && v.bySlug[slug].Entry != nil {
		entry := v.bySlug[slug].Entry
		if !entry.Connected {
			return Resource{}, Disconnected(slug)
		}
		return Resource{Entry: entry, URI: own, Qualified: true}, nil
	}
	// Tools link to resources that no list has, so each claim is weaker than the one before.
	for _, claims := range []func(*Listing, string) bool{listsURI, matchesTemplate, sharesScheme, hasResources} {
		var forms []string
		var claimant *Entry
		for _, source := range v.Sources {
			if claims(source.Listing(), uri) {
				claimant, forms = source.Entry, append(forms, qualifyURI(source.Entry.Slug, uri))
			}
		}
		if len(forms) == 1 {
			return Resource{Entry: claimant, URI: uri}, nil
		} else if len(forms) > 1 {
			return Resource{}, Errorf(CodeNotFound, "the resource %.200q does not belong to one server alone", uri).
				WithHint("Name its server, as in %.1000s", strings.Join(forms, " or "))
		}
	}
	return Resource{}, Errorf(CodeNotFound, "no server has the resource %.200q", uri)
}

func listsURI(l *Listing, uri string) bool {
	return l.Find(Resources, uri) != nil || l.Find(Templates, uri) != nil
}

func matchesTemplate(l *Listing, uri string) bool {
	return slices.ContainsFunc(l.patterns, func(pattern uriPattern) bool { return pattern.matches(uri) })
}

func sharesScheme(l *Listing, uri string) bool {
	scheme, _, _ := strings.Cut(uri, ":")
	scheme += ":"
	has := func(item *Item) bool { return strings.HasPrefix(item.Key, scheme) }
	return slices.ContainsFunc(l.Items[Resources], has) || slices.ContainsFunc(l.Items[Templates], has)
}

func hasResources(l *Listing, _ string) bool { return l.Offer.Declares("resources") }

// uriPattern is the literal text around a URI template's expressions. It lets an expression stand for any
// text, because servers accept more than RFC 6570 would produce and have the last word anyway.
type uriPattern []string

var templateExpression = regexp.MustCompile(`\{[^}]*\}`)

func newURIPattern(template string) uriPattern { return templateExpression.Split(template, -1) }

func (p uriPattern) matches(uri string) bool {
	rest, ok := strings.CutPrefix(uri, p[0])
	if len(p) == 1 {
		return ok && rest == ""
	}
	for _, literal := range p[1 : len(p)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, literal)
		}
	}
	return ok && strings.HasSuffix(rest, p[len(p)-1])
}
