package upstream

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

const (
	defaultIdleSeconds = 600

	maxURL     = 2000
	minCommand = 3
	maxCommand = 500
	maxHeaders = 20
)

var assignment = regexp.MustCompile(`^\w+=`)

// newRecord checks a definition and returns its record, which has no slug yet.
func newRecord(caller *tools.Caller, definition api.NewServer) (store.Server, error) {
	now := store.Now()
	record := store.Server{
		ID: store.NewID(IDPrefix), UserID: caller.UserID, Transport: string(definition.Transport),
		IdleSeconds: defaultIdleSeconds, CallSeconds: tools.DefaultCallSeconds, CreatedAt: now, UpdatedAt: now,
	}
	record.AutoUpdate = definition.AutoUpdate == nil || *definition.AutoUpdate
	err := applyChange(caller, &record, api.ServerChange{
		Name: &definition.Name, EndpointURL: definition.EndpointURL, Command: definition.Command, Args: definition.Args,
		Headers: definition.Headers, Env: definition.Env, Cwd: definition.Cwd, Shared: definition.Shared, Roots: definition.Roots,
		Oauth: definition.Oauth, Approval: definition.Approval, ApprovalOverrides: definition.ApprovalOverrides,
		IdleTimeout: definition.IdleTimeout, CallTimeout: definition.CallTimeout, MaxInFlight: definition.MaxInFlight,
	})
	record.Location.OperatorURL = record.Location.OperatorURL && !definition.PublicOnly
	return record, err
}

// applyChange checks a change and makes it in the record. The other transport's fields are ignored.
func applyChange(caller *tools.Caller, record *store.Server, change api.ServerChange) error {
	switch {
	case caller.Operator:
	case !isRemote(record):
		return tools.Errorf(tools.CodeForbidden, "only an operator may register or change a STDIO server, since it runs on the gateway's machine")
	case optional.Value(change.Roots) && !record.Roots:
		return tools.Errorf(tools.CodeForbidden, "only an operator may set roots")
	}
	optional.Assign(&record.Name, change.Name)
	optional.Assign(&record.Shared, change.Shared)
	optional.Assign(&record.Roots, change.Roots)
	optional.Assign(&record.AutoUpdate, change.AutoUpdate)
	optional.Assign(&record.IdleSeconds, change.IdleTimeout)
	optional.Assign(&record.CallSeconds, change.CallTimeout)
	optional.Assign(&record.Location.MaxInFlight, change.MaxInFlight)
	optional.Assign(&record.Approval.Level, (*string)(change.Approval))
	optional.Assign((*api.ApprovalOverrides)(&record.Approval.Overrides), change.ApprovalOverrides)
	if err := tools.CheckName(record.Name); err != nil {
		return err
	}
	var err error
	if isRemote(record) {
		err = changeRemote(caller, &record.Location, change)
	} else {
		err = changeProgram(&record.Location, change)
	}
	if err != nil {
		return err
	}
	return declareSecrets(record)
}

// declareSecrets notes the placeholders in a record's values.
func declareSecrets(record *store.Server) error {
	location := &record.Location
	location.UserSecrets = personal.Names(slices.Collect(maps.Values(location.Values))...)
	if len(location.UserSecrets) > 0 || hasOwnAuthorization(*location) {
		location.Challenge = nil
	}
	if len(location.UserSecrets) > 0 && record.Shared {
		return tools.Invalid("shared", "cannot be set, since each user has secrets of their own")
	}
	return cmp.Or(personal.RefusePlaceholders("endpointUrl", location.URL), personal.RefusePlaceholders("command", location.Command),
		personal.RefusePlaceholders("args", location.Args...))
}

// changeClient sets the OAuth client. A secret that comes back masked stays with the issuer that it has.
func changeClient(location *store.Location, given *api.UpstreamClient) (err error) {
	if given == nil {
		return nil
	}
	if _, err := egress.ParseURL(given.Issuer); err != nil && given.Issuer != "" {
		return tools.Invalid("oauth.issuer", err.Error())
	} else if err := personal.RefusePlaceholders("oauth", given.ClientID, given.ClientSecret, given.Scope); err != nil {
		return err
	}
	stored := location.Client
	client := store.UpstreamClient{Issuer: given.Issuer, ID: given.ClientID}
	if client.Secret, err = secret.Unmask("oauth.clientSecret", &given.ClientSecret, stored.Secret, maskLocation(*location).Client.Secret); err != nil {
		return err
	}
	if given.ClientSecret == secret.Redacted {
		if client.Issuer = cmp.Or(client.Issuer, stored.Issuer); client.Issuer != stored.Issuer {
			return tools.Invalid("oauth.clientSecret", "must be given again for another issuer")
		}
	}
	if client.ID == "" && client.Secret != "" {
		return tools.Invalid("oauth.clientId", "is required with a clientSecret")
	}
	location.Client, location.Scope = client, given.Scope
	return nil
}

func changeRemote(caller *tools.Caller, location *store.Location, change api.ServerChange) error {
	before := *location
	text, err := secret.Unmask("endpointUrl", change.EndpointURL, before.URL, maskLocation(before).URL)
	if err != nil {
		return err
	}
	target, err := egress.ParseURL(text)
	switch {
	case text == "":
		return tools.Invalid("endpointUrl", "is required for the transport SSE")
	case utf8.RuneCountInString(text) > maxURL:
		return tools.Invalid("endpointUrl", fmt.Sprintf("must be at most %d characters", maxURL))
	case err != nil:
		return tools.Invalid("endpointUrl", err.Error())
	}
	if text != before.URL {
		location.URL, location.OperatorURL, location.Challenge = text, caller.Operator, nil
	}
	if old, err := egress.ParseURL(before.URL); err == nil && !egress.SameOrigin(old, target) {
		// The stored secrets were given to the old origin. A mask that came back for one goes with it.
		location.Values, location.Client, location.Scope = nil, store.UpstreamClient{}, ""
		if change.Oauth != nil && change.Oauth.ClientSecret == secret.Redacted {
			change.Oauth = nil
		}
		if change.Headers != nil {
			given := maps.Clone(*change.Headers)
			maps.DeleteFunc(given, func(_, value string) bool { return value == secret.Redacted })
			change.Headers = &given
		}
	}
	if err := changeClient(location, change.Oauth); err != nil {
		return err
	}
	return changeValues(location, optional.Value(change.ClearHeaders), egress.HeaderProblem, map[string]*api.Headers{"headers": change.Headers})
}

func changeProgram(location *store.Location, change api.ServerChange) error {
	before, masked := *location, maskLocation(*location)
	command, err := secret.Unmask("command", change.Command, before.Command, masked.Command)
	if err != nil {
		return err
	}
	words, err := shellquote.Split(command)
	switch length := utf8.RuneCountInString(command); {
	case command == "":
		return tools.Invalid("command", "is required for the transport STDIO")
	case length < minCommand || length > maxCommand:
		return tools.Invalid("command", fmt.Sprintf("must be %d to %d characters; more words can go in args", minCommand, maxCommand))
	case err != nil:
		return tools.Invalid("command", "has an unfinished quote or escape")
	case len(words) == 0 || words[0] == "":
		return tools.Invalid("command", "names no program")
	case assignment.MatchString(words[0]):
		return tools.Invalid("command", "starts with a variable, which only a shell would set; put it in env")
	}
	location.Command = command
	if change.Args != nil {
		location.Args = make([]string, len(*change.Args))
		for i, word := range *change.Args {
			var stored, shown string
			if i < len(before.Args) {
				stored, shown = before.Args[i], masked.Args[i]
			}
			if location.Args[i], err = secret.Unmask(fmt.Sprintf("args.%d", i), &word, stored, shown); err != nil {
				return err
			}
		}
	}
	if optional.Assign(&location.Dir, change.Cwd); location.Dir != "" && !filepath.IsAbs(location.Dir) {
		return tools.Invalid("cwd", "must be an absolute path")
	}
	given := map[string]*api.Headers{"headers": change.Headers, "env": (*api.Headers)(change.Env)}
	return changeValues(location, optional.Value(change.ClearHeaders), checkVariable, given)
}

// changeValues replaces the headers or variables with those of the given fields, if any field is given.
func changeValues(location *store.Location, clearAll bool, check func(name, value string) string, given map[string]*api.Headers) error {
	if clearAll {
		location.Values = nil
		return nil
	}
	var values map[string]string
	for _, field := range slices.Sorted(maps.Keys(given)) {
		if given[field] == nil {
			continue
		}
		if values == nil {
			values = map[string]string{}
		}
		for name, value := range *given[field] {
			stored, has := location.Values[name]
			var shown string
			if has {
				shown = secret.Redacted
			}
			plain, err := secret.Unmask(field+"."+name, &value, stored, shown)
			if err = cmp.Or(err, personal.CheckPlaceholders(field+"."+name, plain)); err != nil {
				return err
			}
			if problem := check(name, plain); problem != "" {
				return tools.Invalid(field+"."+name, problem)
			}
			// Replies show the variables under both names, so an edit to one arrives beside the other's mask.
			if _, taken := values[name]; !taken || value != secret.Redacted {
				values[name] = plain
			}
		}
	}
	if values != nil {
		location.Values = values
	}
	return nil
}

func checkVariable(name, _ string) string {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return "is not a variable name"
	}
	return ""
}
