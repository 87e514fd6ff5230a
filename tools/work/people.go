package work

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const defaultPage = 50

// person has no picture here, so Image is always null.
type person struct {
	ID    string  `json:"id"`
	Name  string  `json:"name"`
	Image *string `json:"image"`
}

// Member is someone to whom a task can be assigned.
type Member struct {
	person
	Email *string `json:"email"`
	Role  string  `json:"role" limit:"enum=owner|admin|member"`
}

// MemberQuery chooses members.
type MemberQuery struct {
	Search *string `json:"search,omitzero" limit:"min=1" jsonschema:"Part of a name or an email address."`
	Limit  int     `json:"limit,omitzero" limit:"min=1,max=100" jsonschema:"The default is 50."`
}

type memberList struct {
	Members []Member `json:"members"`
}

func holds(text, part string) bool { return strings.Contains(store.Fold(text), store.Fold(part)) }

func (s *Service) listMembers(ctx context.Context, c call, query MemberQuery) (list memberList, _ error) {
	members, err := s.store.Members(ctx, c.OrganizationID)
	for _, m := range members {
		if len(list.Members) < cmp.Or(query.Limit, defaultPage) && holds(m.Name+"\n"+optional.Value(m.Email), optional.Value(query.Search)) {
			list.Members = append(list.Members, Member{person{ID: m.UserID, Name: m.Name}, m.Email, string(m.Role)})
		}
	}
	return list, err
}

// callerFor returns a user with their present rights in an organization, or store.ErrNotFound if they are not in it.
func (s *Service) callerFor(ctx context.Context, userID, organizationID string) (*tools.Caller, error) {
	caller := &tools.Caller{UserID: userID, OrganizationID: organizationID}
	return caller, caller.ReadRights(ctx, s.store)
}

// ListedHost has no way to be woken, so WakeCommand is always null.
type ListedHost struct {
	ID             string  `json:"id"`
	Name           string  `json:"name"`
	Online         bool    `json:"online"`
	WakeCommand    *string `json:"wakeCommand"`
	OrganizationID string  `json:"organizationId"`
}

func (s *Service) listHosts(_ context.Context, c call, _ host.Nothing) ([]ListedHost, error) {
	return tools.Map(s.Hosts.usable(c.Caller), func(record store.Host) ListedHost {
		return ListedHost{ID: record.ID, Name: record.Name, Online: s.Hosts.runner(record) != nil, OrganizationID: record.OrganizationID}
	}), nil
}
