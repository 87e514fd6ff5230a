package directory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/recipe"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// Plan says what adding an entry would run or contact, and which inputs it needs. Given those, it returns the
// server's definition too. It stores and starts nothing.
func (d *Directory) Plan(ctx context.Context, request api.PlanRequest) (plan api.Plan, err error) {
	found, err := d.resolve(ctx, request.ID)
	if err != nil {
		return plan, err
	}
	entry, ways := found.Value.Shown, found.Value.Own.Ways()
	if plan.Entry, plan.Name = entry, nameFor(entry); found.Stale != nil {
		plan.Warning = "This is a stored copy of the entry, and may be out of date: " + found.Stale.Error()
	}
	if entry.Source == sources.ComposioName || entry.Source == sources.ArcadeName {
		plan.Via, plan.Toolkit = entry.Source, strings.TrimPrefix(entry.ID, entry.Source+":")
		plan.Ways, plan.Inputs = []api.PlanWay{{Name: plan.Via}}, []api.PlanInput{}
		return plan, nil
	}
	plan.Ways = tools.Map(ways, func(way *recipe.Way) api.PlanWay {
		if way.Problem != nil {
			return api.PlanWay{Name: way.Name, Problem: way.Problem.Error()}
		}
		return api.PlanWay{Name: way.Name}
	})
	way, err := chooseWay(entry, ways, request.Via)
	if err != nil {
		return plan, err
	}
	if exposed := way.SecretArguments(); exposed != nil {
		plan.Warning = strings.TrimSpace("It takes " + strings.Join(exposed, " and ") + " on its command line, which others on the gateway's machine can read. " + plan.Warning)
	}
	plan.Via, plan.Inputs, plan.Preview = way.Name, way.Inputs, way.Preview(request.Values)
	if plan.Definition, err = way.Define(request.Values); plan.Definition != nil {
		plan.Definition.Name, plan.Definition.PublicOnly = plan.Name, d.isStrangersURL(entry.Source, optional.Value(plan.Definition.EndpointURL))
	}
	return plan, err
}

// isStrangersURL applies the rule that a URL in fetched content has the trust of its source only on that origin.
func (d *Directory) isStrangersURL(source, link string) bool {
	home := map[string]service.Config{
		sources.RegistryName: d.services.Registry, sources.SmitheryName: d.services.Smithery, sources.APIsGuruName: d.services.APIsGuru,
	}[source].URL
	target := service.ParseLink(link)
	return target != nil && (home == nil || !egress.SameOrigin(home, target))
}

// nameFor returns the last part of an id, or where that says nothing, as in com.example/mcp, the part before it.
func nameFor(entry api.DirectoryEntry) string {
	owner, name, hasOwner := strings.Cut(entry.ID, "/")
	if !hasOwner {
		name = strings.Replace(entry.ID, sources.SmitheryName+":", "", 1)
	}
	words := slices.DeleteFunc(strings.Split(strings.ToLower(name), "-"), func(word string) bool { return word == "mcp" || word == "server" })
	if name = strings.Join(words, "-"); len(name) < 2 {
		name = owner[strings.LastIndexAny(owner, ".:@")+1:] + "-" + cmp.Or(name, "mcp")
	}
	return tools.NewSlug(name, nil)
}

func chooseWay(entry api.DirectoryEntry, ways []*recipe.Way, via string) (*recipe.Way, error) {
	if names := tools.Map(ways, func(way *recipe.Way) string { return way.Name }); via != "" && len(ways) > 0 {
		at := slices.Index(names, via)
		if at < 0 {
			return nil, tools.Invalid("via", "must be one of: "+strings.Join(names, ", "))
		}
		ways = ways[at : at+1]
	}
	if way := recipe.First(ways); way != nil {
		return way, nil
	}
	why := strings.Join(tools.Map(ways, func(way *recipe.Way) string { return way.Name + ": " + way.Problem.Error() }), "; ")
	failure := tools.Errorf(tools.CodeBadRequest, "%s cannot be added from its entry (%s)", entry.ID, cmp.Or(why, "it names no package and no URL"))
	if link := cmp.Or(entry.RepoURL, entry.WebsiteURL); link != "" {
		return nil, failure.WithHint("To add it by hand, see %s", link)
	}
	return nil, failure
}

// resolve returns an entry as its source has it now, or failing that, as it is stored.
func (d *Directory) resolve(ctx context.Context, id string) (found service.Answer[sources.Installable], err error) {
	unknown := tools.NotFound("directory entry", id).WithHint("To find ids, run: toolyard find WORDS")
	source, name, _ := strings.Cut(id, ":")
	lists := d.serverLists()
	at := slices.IndexFunc(lists, func(list *mirror.List) bool { return list.Source == source })
	if at < 0 {
		if at = slices.IndexFunc(presets().rows, func(row mirror.Row) bool { return row.ID == id }); at < 0 {
			return found, unknown
		}
		found.Value = presets().all[at]
		return found, nil
	}
	var view *mirror.View
	switch source {
	case sources.RegistryName:
		found, err = d.registry.Latest(ctx, name)
	case sources.SmitheryName:
		found, err = d.smithery.Latest(ctx, name)
	default:
		view, err = open(ctx, lists[at])
	}
	if service.IsNotFound(err) {
		return found, unknown
	} else if err != nil && (source != sources.RegistryName || !service.IsFailure(err)) {
		return found, err
	}
	if view == nil {
		found.Stale = cmp.Or(err, found.Stale)
		if view, err = lists[at].Stored(ctx); err != nil {
			return found, err
		}
	}
	return withStored(ctx, found, view, id, unknown)
}

// withStored completes an answer, which may be empty, from the list's copy.
func withStored(ctx context.Context, found service.Answer[sources.Installable], view *mirror.View, id string, unknown *tools.Error) (service.Answer[sources.Installable], error) {
	position, isAnswered := view.Find(id), !found.FetchedAt.IsZero()
	switch {
	case position >= 0:
	case isAnswered && found.Stale != nil && view.State.Complete && view.State.FetchedAt.After(found.FetchedAt):
		return found, unknown // It has been withdrawn since that answer.
	case isAnswered:
		return found, nil
	case found.Stale != nil:
		return found, found.Stale
	case view.State.Message != "":
		return found, unknown.WithHint("%s", view.State.Message)
	default:
		return found, unknown
	}
	stored, err := mirror.Read[api.DirectoryEntry, recipe.Manifest](ctx, view, position)
	switch {
	case err != nil:
	case view.State.Source == sources.SmitheryName:
		found.Value.Shown = stored[0].Shown // Only the list says who owns it and whether it is verified.
	case !isAnswered || found.Stale != nil && view.State.FetchedAt.After(found.FetchedAt):
		found.Value = stored[0]
	}
	return found, err
}
