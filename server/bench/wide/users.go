package main

import (
	"errors"
	"fmt"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// users has the members of an organization take turns.
func (b *bench) users() {
	sites := b.servers()
	interfaces("Users")
	for i, count := range []int{10, 1000} {
		s := sites[i]
		keys := s.addUsers(count)
		if b.err != nil {
			return
		}
		input := fmt.Sprintf("%s users, %d servers", thousands(count), len(s.sources))
		s.addServer("own", s.upstreams[0].URL, false)
		all, own := s.everyone(keys, s.tool), s.everyone(keys, "own__get_invoice_0")
		s.row("Each user calls", input, append(all, nil)...)
		s.row("A change, then each user calls", input, s.change().then(all[0]), s.change().then(all[1]), s.change().then(all[2]), nil)
		s.row("Each user calls in a session of their own", input, append(own, nil)...)
		s.row("List members", input, nil, nil, s.rest("GET /api/organizations/"+s.organization+"/members", "", "Member 9"), s.command("member list", "Member 9"))
		s.row("List accounts", input, nil, nil, s.rest("GET /api/users", "", "Member 9"), s.command("user list", "Member 9"))
	}
}

// addUsers returns a key of each new member.
func (s *site) addUsers(count int) (keys []string) {
	if s.err != nil {
		return nil
	}
	db, err := store.Open(s.ctx, store.Config{Dir: s.data})
	if !s.check(err) {
		return nil
	}
	for i := 0; err == nil && i < count; i++ {
		var member store.Member
		if member, err = db.Join(s.ctx, store.Joining{User: store.User{Name: fmt.Sprint("Member ", i)}, OrganizationID: s.organization, Role: store.RoleMember}); err == nil {
			keys = append(keys, "")
			_, keys[i], err = db.CreateKey(s.ctx, member, "bench", []string{tools.ScopeMCP})
		}
	}
	s.check(errors.Join(err, db.Close()))
	return keys
}

// everyone returns for each protocol the step in which every user calls a tool once. Each has made one such call.
func (s *site) everyone(keys []string, tool string) (steps []step) {
	for _, protocol := range []load.Protocol{load.Handshake, load.Stateless, load.REST} {
		calls := tools.Map(keys, func(key string) step {
			return s.work(load.Workload{URL: "/mcp", Token: key, Tool: tool, Size: 64}, protocol)
		})
		steps = append(steps, func() error {
			for _, call := range calls {
				if err := call(); err != nil {
					return err
				}
			}
			return nil
		})
		s.check(steps[len(steps)-1]())
	}
	return steps
}
