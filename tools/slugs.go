package tools

// SlugOf returns a source's slug, whoever owns it, or "" once it is gone.
func (c *Catalog) SlugOf(id string) string {
	if entry := c.snapshot().entries[id]; entry != nil {
		return entry.Slug
	}
	return ""
}

// WithSlug returns the ids of every owner's sources that have a slug.
func (c *Catalog) WithSlug(slug string) (ids []string) {
	for id, entry := range c.snapshot().entries {
		if entry.Slug == slug {
			ids = append(ids, id)
		}
	}
	return ids
}

// SourceOf returns a source, whoever owns it, or nil once it is gone.
func (c *Catalog) SourceOf(id string) Source {
	if entry := c.snapshot().entries[id]; entry != nil {
		return entry.Source
	}
	return nil
}
