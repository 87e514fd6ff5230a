package rest

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// applyChange makes a change, all but its endpoints, in a record. Making a client from the record then
// checks that the credentials are complete.
func applyChange(caller *tools.Caller, record *store.Integration, change api.IntegrationChange) error {
	optional.Assign(&record.Name, change.Name)
	optional.Assign(&record.Description, change.Description)
	optional.Assign(&record.CallSeconds, change.CallTimeout)
	optional.Assign(&record.Access.MaxInFlight, change.MaxInFlight)
	if err := tools.CheckName(record.Name); err != nil {
		return err
	}
	access := &record.Access
	stored := authOf(*access)
	given := stored
	optional.Assign(&given, change.AuthConfig)
	kind := api.AuthType(access.AuthType)
	optional.Assign(&kind, change.AuthType)

	baseMoved, err := changeURL(caller, "baseUrl", &access.Base, change.BaseURL)
	if err != nil {
		return err
	}
	given = relevant(kind, given)
	token := store.EnteredURL{URL: stored.TokenURL, Operator: access.OperatorTokenURL}
	var tokenMoved bool
	if given.TokenURL != "" {
		if tokenMoved, err = changeURL(caller, "authConfig.tokenUrl", &token, &given.TokenURL); err != nil {
			return err
		}
		given.TokenURL, access.OperatorTokenURL = token.URL, token.Operator
	}
	// The stored secrets were given to the old origin. Those not entered again are dropped, and with
	// them the kind of auth, so that nothing pretends to be signed in.
	if baseMoved || tokenMoved {
		var kept bool
		mapSecrets(given, func(_, value string) string {
			kept = kept || change.AuthConfig == nil || value == secret.Redacted
			return value
		})
		if kept {
			kind, given = api.AuthTypeNONE, api.AuthConfig{}
		}
	}
	if given, err = unmaskAuth(given, stored); err != nil {
		return err
	}
	access.AuthType, access.Auth = string(kind), wire.Marshal(given)
	mapCredentials(given, func(value string) string {
		err = cmp.Or(err, personal.CheckPlaceholders("authConfig", value))
		return value
	})
	return err
}

// maskURL returns a URL as its owner sees it.
func maskURL(entered store.EnteredURL) string {
	switch {
	case entered.URL == "":
		return ""
	case entered.Hidden:
		return secret.Redacted
	}
	return new(secret.Masker).URL(entered.URL)
}

// changeURL sets a URL, if one is given and is not the stored one or its mask, and reports a change of origin.
func changeURL(caller *tools.Caller, field string, entered *store.EnteredURL, given *string) (moved bool, err error) {
	text, err := secret.Unmask(field, given, entered.URL, maskURL(*entered))
	if err != nil || text == entered.URL {
		return false, err
	}
	target, err := egress.ParseURL(text)
	if err != nil {
		return false, tools.Invalid(field, err.Error())
	} else if document.Template.MatchString(text) {
		return false, tools.Invalid(field, "still has a {variable} to fill in")
	}
	old, err := egress.ParseURL(entered.URL)
	*entered = store.EnteredURL{URL: text, Operator: caller.Operator}
	return err == nil && !egress.SameOrigin(old, target), nil
}

// Distrust makes the URLs of a user's personal integrations count as anyone's, and no longer as an operator's.
func (r *Registry) Distrust(ctx context.Context, userID string) (err error) {
	for _, entry := range r.catalog.Owned(tools.Owner(userID)) {
		if _, ours := entry.Source.(*integration); !ours {
			continue
		}
		err = errors.Join(err, r.change(ctx, &tools.Caller{UserID: userID}, entry.ID, func(in *slot, current *integration) error {
			record := current.record
			access := &record.Access
			if !access.Base.Operator && !access.Spec.Operator && !access.OperatorTokenURL {
				return nil
			}
			access.Base.Operator, access.Spec.Operator, access.OperatorTokenURL = false, false, false
			next, err := r.withRecord(ctx, current, record)
			if err == nil {
				err = r.save(ctx, next, false, nil)
			}
			if err == nil {
				r.publish(in, next, 0)
			}
			return err
		}))
	}
	return err
}
