package store

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"
	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

func TestEscapedTextIsValidAndComesBack(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x00", "\xff", "\xf4\x8f", "\xb8", "\x80", "\U0010FE00", "\U0010FEFF", "\U0010FF00", "\uFFFD"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		if escaped := escapeText(text); !utf8.ValidString(escaped) || strings.Contains(escaped, "\x00") || unescapeText(escaped) != text {
			t.Fatalf("%q became %q", text, escaped)
		}
	})
}

func TestReadsAndWritesOfSeveralProcessesTakeTurns(t *testing.T) {
	t.Parallel()
	config, ctx := empty(t), t.Context()
	stores := []*Store{sampled(t, config)}
	for range 5 {
		stores = append(stores, openAtSampleTime(t, config))
	}
	// together runs something in each store at once, and wants so many to succeed and the rest to be refused.
	together := func(want int, refusal error, do func(s *Store, id string) error) {
		t.Helper()
		var succeeded atomic.Int64
		var all sync.WaitGroup
		for i, s := range stores {
			all.Go(func() {
				if err := do(s, fmt.Sprint(i)); err == nil {
					succeeded.Add(1)
				} else if !errors.Is(err, refusal) {
					t.Error(err)
				}
			})
		}
		all.Wait()
		same(t, int(succeeded.Load()), want)
	}
	together(1, ErrReplayed, func(s *Store, _ string) error {
		return errorOf(s.ChangeApproval(ctx, "approval", func(a *Approval) error {
			if time.Sleep(20 * time.Millisecond); a.Status == ApprovalUsed { // The others would read meanwhile.
				return ErrReplayed
			}
			a.Status = ApprovalUsed
			return nil
		}))
	})
	together(2, ErrTooManyApprovals, func(s *Store, id string) error {
		_, _, err := s.HoldCall(ctx, Approval{ID: id, UserID: "user", Match: &id, Status: ApprovalPending, ExpiresAt: sampleEnd}, nil, 2)
		return err
	})
	together(1, ErrReplayed, func(s *Store, id string) error {
		return s.IssueTokens(ctx, "grant", Exchange{RefreshHash: HashOf("token").String()}, []Token{{Hash: id, GrantID: "grant"}}, sampleEnd)
	})
	together(1, ErrNotFound, func(s *Store, _ string) error { return errorOf(sampleTickets.Take(ctx, s, "ticket")) })
	together(1, ErrNotFound, func(s *Store, id string) error {
		return s.ClaimSlots(ctx, samplePlan, []Run{{ID: id, AutomationID: samplePlan.ID}}, nil)
	})
	together(len(stores), nil, func(s *Store, id string) error {
		return s.CreateTasks(ctx, &Task{ID: id, OrganizationID: "org", SlugStem: "task", Labels: []string{}})
	})
	check(t, stores[0].db.Create(&Organization{ID: "team"}).Error)
	together(len(stores), nil, func(s *Store, id string) error {
		return errors.Join(s.db.Create(&User{ID: id}).Error, errorOf(s.Join(ctx, Joining{User: User{ID: id}, OrganizationID: "team", Role: RoleOwner})))
	})
	together(len(stores)-1, ErrLastOwner, func(s *Store, id string) error {
		return s.ChangeMember(ctx, "team", id, RoleMember, func(Role) error { return nil })
	})
}

func TestCallLogDoesNotWaitForATurn(t *testing.T) {
	pgtest.Require(t)
	t.Parallel()
	s, ctx := open(t, empty(t)), t.Context()
	check(t, s.db.Transaction(func(*gorm.DB) error {
		return errors.Join(s.SaveCalls(ctx, []Call{sampleCall}), s.AppendJournal(ctx, []Mark{{ID: 1}}), s.PruneCalls(ctx, Now(), 1))
	}))
}

func TestReplacingDropsWhatTriggersRun(t *testing.T) {
	pgtest.Require(t)
	t.Parallel()
	config := empty(t)
	const trigger = `CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER watch AFTER INSERT ON users EXECUTE FUNCTION watch()`
	s := open(t, config)
	check(t, errors.Join(s.db.Exec(trigger).Error, s.Close()))
	must(Restore(t.Context(), config, bytes.NewReader(backupOf(t, config)), true))
	check(t, open(t, config).db.Exec(trigger).Error)
}

func TestErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	refused := map[string]string{
		"mysql://u:hush@127.0.0.1/db":                             "must be a postgres:// URL",
		"postgres:/u:hush@127.0.0.1/db":                           "must be a postgres:// URL",
		"host=127.0.0.1 password=hush":                            "must be a postgres:// URL",
		"postgres://u:12/hush@127.0.0.1/db":                       "ambiguous",
		"postgres://u:a@hush@127.0.0.1/db":                        "ambiguous",
		"postgres://u:hush%zz@127.0.0.1/db":                       "not valid",
		"postgres://u@127.0.0.1/db?password=hush&sslmode=unknown": "not valid",
	}
	if pgtest.Chosen() {
		location := must(url.Parse(pgtest.Empty(t)))
		location.User = url.UserPassword(location.User.Username(), "hush")
		refused[location.String()] = "password authentication failed"
	}
	for database, want := range refused {
		_, err := Open(t.Context(), keyed(Config{Dir: t.TempDir(), Database: database}))
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("the password is in: %v", err)
		}
	}
}
