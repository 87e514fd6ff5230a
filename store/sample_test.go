package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

var writeFixture = flag.String("fixture", "", "write a backup of the sample to this new file")

// oddText has what PostgreSQL's text cannot hold, a character that stands for such a byte there, and quotes.
const oddText = "Ünï\x00 \xff\xc3 \U0010FE00 '\"\\?%_"

var (
	sampleTime = time.Date(2026, 3, 4, 5, 6, 7, 890_123_000, time.UTC)
	sampleEnd  = sampleTime.AddDate(1, 0, 0)
	sampleCall = Call{CallID(sampleTime), "user", "org", "key", "mcp", "write", "server", oddText, 1, 2, "ok", "org", "target"}
	samplePlan = Automation{
		ID: "automation", UserID: "user", OrganizationID: "org", Name: "Nightly", Prompt: oddText, Agent: "codex", HostID: new("host"), ProjectID: new("project"),
		WorkspaceID: new("workspace"), Rule: "FREQ=DAILY", Zone: "Asia/Tokyo", StartsAt: sampleTime, MaxSeconds: 60, Enabled: true, NextRunAt: &sampleEnd,
		CreatedAt: sampleTime, UpdatedAt: sampleTime,
	}
	sampleRun = Run{
		ID: "run", AutomationID: "automation", Title: "Nightly", ScheduledFor: sampleTime, Status: "failed", OnHost: true, HostID: new("host"),
		WorkspaceID: new("workspace"), TerminalID: new("terminal"), ExitCode: new(-1), Error: new("ended"), Output: new(oddText), CreatedAt: sampleTime,
	}
	sampleServer = Server{
		ID: "server", UserID: "user", OrganizationID: new("org"), Name: "Files", Slug: "files", Transport: "STDIO", Location: Location{Command: "hush"},
		Enabled: true, Approval: ApprovalRules{Level: "all"}, Listing: []byte("{}"), CreatedAt: sampleTime, UpdatedAt: sampleTime,
	}
	sampleAPI = Integration{
		ID: "api", UserID: "user", OrganizationID: new("org"), Name: "Pets", Slug: "pets", Description: "About", Access: Access{AuthType: "hush"},
		Selection: Selection{Tags: []string{"pet"}}, CreatedAt: sampleTime, UpdatedAt: sampleTime,
	}
	sampleGraph = Composition{
		ID: "graph", UserID: "user", OrganizationID: new("org"), Slug: "graph", Version: 1, Draft: []byte("draft"), Published: []byte("published"),
		CreatedAt: sampleTime, UpdatedAt: sampleTime,
	}
	sampleToolset = Toolset{
		ID: "toolset", UserID: "user", OrganizationID: new("org"), Name: "few", Rules: ToolsetRules{Include: []string{"files__*"}},
		CreatedAt: sampleTime, UpdatedAt: sampleTime,
	}
	sampleConnection = Connection{SourceID: "server", UserID: "user", Credentials: Credentials{Secrets: map[string]string{"TOKEN": "hush"}}}
	sampleWalk       = CompositionRun{"walk", "graph", "user", "org", "parent", 1, "running", sampleTime, nil, &sampleEnd, "replica", "call", true, true, &sampleTime}
	sampleLookup     = Lookup{"lookup", []byte("{}"), sampleTime}
	sampleMirror     = Mirror{Name: "list", Origin: "https://example.com", Entries: 1, Complete: true, FetchedAt: sampleTime, BegunAt: sampleTime}
	sampleUpdate     = Update{ID: "update", ServerID: "server", UserID: "user", Changes: []byte("changes"), DetectedAt: sampleTime, AppliedAt: &sampleTime, AppliedBy: new("user")}
)

const sampleTickets Tickets[string] = "sample"

// sampled returns a database with a row in every table and a value in every column of text. Add to it with each migration.
func sampled(t *testing.T, config Config) *Store {
	t.Helper()
	s, ctx := openAtSampleTime(t, config), t.Context()
	create := func(row any) error { return s.db.Create(row).Error }
	check(t, errors.Join(
		create(&Organization{ID: "org", Name: oddText}),
		create(&User{ID: "user", Name: "Operator", Email: new("operator@example.com"), PasswordHash: "hash", Operator: true}),
		errorOf(s.Join(ctx, Joining{User: User{ID: "user"}, OrganizationID: "org", Role: RoleOwner, Identity: Identity{Issuer: "issuer", Subject: "subject"}})),
		errorOf(s.EnsureSealed(ctx, "sample", func() ([]byte, error) { return []byte("hush"), nil })),
		s.SaveToolset(ctx, sampleToolset),
		create(&APIKey{"key", "user", "org", "Laptop", "ty_", HashOf("key").String(), []string{"mcp"}, new("toolset"), sampleTime}),
		create(&Session{"session", HashOf("session").String(), "user", sampleTime, sampleEnd}),
		create(&Invitation{"invitation", HashOf("invitation").String(), "org", RoleAdmin, new("new@example.com"), "user", sampleEnd}),
		sampleTickets.Put(ctx, s, "ticket", "hush", time.Hour),
		s.SaveClient(ctx, &Client{
			ID: "client", OrganizationID: new("org"), Name: "Editor", RedirectURIs: []string{"http://localhost/"}, GrantTypes: []string{}, AuthMethods: []string{},
			SecretHash: "hash", KeySet: []byte{}, KeySetURL: "https://example.com/keys",
		}),
		s.CreateGrant(ctx, Grant{ID: "grant", ClientID: "client", UserID: new("user"), OrganizationID: "org", Resource: "/mcp", Scopes: []string{"mcp"}, CodeHash: new("code"), ExpiresAt: sampleEnd}),
		s.IssueTokens(ctx, "grant", Exchange{Code: true}, []Token{{Hash: HashOf("token").String(), GrantID: "grant", ExpiresAt: sampleEnd}}, sampleEnd),
		s.SaveServer(ctx, sampleServer),
		s.SaveConnection(ctx, sampleConnection),
		s.SaveReview(ctx, Review{"server", "user", []byte("accepted")}, sampleUpdate),
		s.SaveIntegration(ctx, sampleAPI, map[Part][]Packed{PartDocument: {Packed("document")}}),
		s.SaveCalls(ctx, []Call{sampleCall}),
		s.AppendJournal(ctx, []Mark{{ID: sampleCall.ID}}),
		s.CreateTasks(ctx, &Task{
			ID: "task", OrganizationID: "org", SlugStem: "task", Title: "Task", Description: new(oddText), Status: "todo", Priority: "low",
			AssigneeID: new("user"), CreatorID: "user", DueDate: &sampleEnd, Labels: []string{"label"}, PullRequestURL: new("https://example.com/1"),
		}),
		s.SaveHost(ctx, &Host{ID: "host", UserID: "user", OrganizationID: "org", Name: "laptop", Hash: new(HashOf("host").String())}),
		s.CreateAutomation(ctx, new(samplePlan)),
		s.CreateRun(ctx, sampleRun),
		s.SaveComposition(ctx, sampleGraph),
		s.StageRunPage(ctx, sampleWalk, 0, []byte("page")),
		s.db.Save(new(sampleWalk)).Error, // A first page leaves out the fields that are set later.
		s.SaveLookup(ctx, sampleLookup),
		s.SaveMirror(ctx, sampleMirror),
		s.ExtendMirror(ctx, Mirror{Name: "list"}, []MirrorEntry{{Summary: []byte("summary"), Body: []byte("body")}}),
	))
	_, _, err := s.HoldCall(ctx, Approval{
		ID: "approval", UserID: "user", OrganizationID: "org", CredentialID: "key", OwnerID: "org", SourceID: "server", Tool: "write", PublicName: "files__write",
		Revision: "revision", Via: "mcp", Match: new("match"), Status: ApprovalApproved, Span: "once", DecidedBy: new("user"), ExpiresAt: sampleEnd,
	}, []byte("arguments"), 1)
	check(t, err)
	return s
}

func openAtSampleTime(t *testing.T, config Config) *Store {
	t.Helper()
	config.Clock = func() time.Time { return sampleTime }
	return open(t, config)
}

func errorOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantSample reads the sample as the gateway would. It holds for every fixture, so it only reads the tables of the first.
func wantSample(t *testing.T, s *Store) {
	t.Helper()
	ctx := t.Context()
	same(t, must(s.Organization(ctx, "org")).Name, oddText)
	same(t, must(s.UserByEmail(ctx, "operator@example.com")).PasswordHash, "hash")
	same(t, must(s.EnsureOperator(ctx)).UserID, "user")
	same(t, must(s.Identity(ctx, "issuer", "subject")).UserID, "user")
	same(t, must(s.EnsureSealed(ctx, "sample", nil)), []byte("hush"))
	same(t, must(s.Toolsets(ctx)), []Toolset{sampleToolset})
	same(t, must(s.Key(ctx, HashOf("key"))).ToolsetID, new("toolset"))
	same(t, must(s.Session(ctx, HashOf("session"))).ExpiresAt, sampleEnd)
	same(t, must(s.Invitation(ctx, "invitation")).Role, RoleAdmin)
	same(t, must(sampleTickets.Peek(ctx, s, "ticket")), "hush")
	same(t, must(s.Client(ctx, "client")).RedirectURIs, []string{"http://localhost/"})
	_, grant, err := s.Token(ctx, HashOf("token"))
	check(t, err)
	same(t, grant.RefreshedAt, &sampleTime)
	same(t, must(s.Servers(ctx)), []Server{sampleServer})
	same(t, must(s.Connections(ctx)), []Connection{sampleConnection})
	reviews, _, err := must(s.Reviews(ctx, "server"))["server"].Open()
	check(t, err)
	same(t, reviews, []Review{{"server", "user", []byte("accepted")}})
	same(t, must(s.Updates(ctx, UpdateQuery{ServerIDs: []string{"server"}, UserID: "user", Limit: 2})), []Update{sampleUpdate})
	same(t, must(s.Integrations(ctx)), []Integration{sampleAPI})
	same(t, must(must(s.IntegrationPart(ctx, "api", PartDocument))[0].Unpack()), []byte("document"))
	same(t, must(s.CallsByID(ctx, CallFilter{Tool: oddText}, []int64{sampleCall.ID})), []Call{sampleCall})
	marks, _, err := s.JournalAfter(ctx, 0)
	check(t, err)
	same(t, marks, []Mark{{ID: sampleCall.ID}})
	same(t, must(s.Task(ctx, "org", "task")).Description, new(oddText))
	same(t, must(s.HostByHash(ctx, HashOf("host"))).Name, "laptop")
	same(t, must(s.Automation(ctx, "automation")), samplePlan)
	same(t, must(s.Runs(ctx, "automation", "", 2)), []Run{sampleRun})
	same(t, must(s.Compositions(ctx)), []Composition{sampleGraph})
	same(t, must(s.Lookup(ctx, "lookup")), sampleLookup)
	same(t, must(s.Mirror(ctx, "list")), sampleMirror)
	same(t, must(s.MirrorEntries(ctx, sampleMirror, []int{0})), []MirrorEntry{{"list/0", 0, []byte("summary"), []byte("body")}})
	walk, pages, err := s.CompositionRun(ctx, "walk")
	check(t, err)
	same(t, walk, sampleWalk)
	same(t, pages, [][]byte{[]byte("page")})
	same(t, must(s.Arguments(must(s.Approval(ctx, "approval")))), []byte("arguments"))
}

// rowsOf returns all that a database holds, by table, as a backup encodes it.
func rowsOf(t *testing.T, s *Store) map[string][]map[string]string {
	t.Helper()
	all := map[string][]map[string]string{}
	for _, table := range must(s.tables(s.db)) {
		query := s.db.Raw("SELECT " + quoted(table.names()...) + " FROM " + quoted(table.Name) + " ORDER BY " + quoted(table.key...))
		check(t, eachRow(query, len(table.Columns), func(values []any) error {
			row := map[string]string{}
			for i, c := range table.Columns {
				if values[i] != nil {
					row[c.Name] = c.Kind.encode(values[i]).String()
				}
			}
			all[table.Name] = append(all[table.Name], row)
			return nil
		}))
	}
	return all
}

// The tests of backups and rotation reach only what the sample fills.
func TestSampleFillsEveryTable(t *testing.T) {
	config := keyed(empty(t))
	s := sampled(t, config)
	wantSample(t, s)
	rows := rowsOf(t, s)
	for _, table := range must(s.tables(s.db)) {
		for _, c := range table.Columns {
			filled := false
			for _, row := range rows[table.Name] {
				filled = filled || c.Kind != kindText || row[c.Name] != ""
			}
			// A restore leaves no replica, nor any link of theirs.
			if !filled && table.Name != "replicas" && table.Name != "host_links" {
				t.Errorf("give %s.%s a value in sampled", table.Name, c.Name)
			}
		}
	}
	if *writeFixture != "" && !t.Failed() {
		file := must(os.OpenFile(*writeFixture, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644))
		check(t, errors.Join(errorOf(Backup(t.Context(), config, file)), file.Close()))
	}
}

func keyed(config Config) Config {
	config.SecretKey = pgtest.SecretKey
	return config
}

// A fixture is what one version stored. It is never written again, and every later version must open it.
func TestFixturesOpenWhole(t *testing.T) {
	fixtures := must(filepath.Glob("testdata/*.backup"))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		config := keyed(empty(t))
		backup := must(os.ReadFile(fixture))
		restored := must(Restore(t.Context(), config, bytes.NewReader(backup), false))
		s := openAtSampleTime(t, config)
		held, compared := rowsOf(t, s), int64(0)
		for name, rows := range rowsIn(t, backup) {
			for _, row := range rows {
				// A row may have gained columns since.
				if compared++; !slices.ContainsFunc(held[name], func(now map[string]string) bool {
					whole := maps.Clone(now)
					maps.Copy(whole, row)
					return maps.Equal(whole, now)
				}) {
					t.Errorf("%s had in %s\n%v\nand now there is\n%v", fixture, name, row, held[name])
				}
			}
		}
		same(t, compared, restored.Rows)
		wantSample(t, s)
	}
}

// rowsIn is rowsOf for a backup, which it reads with none of Restore's code.
func rowsIn(t *testing.T, backup []byte) map[string][]map[string]string {
	t.Helper()
	all := map[string][]map[string]string{}
	var current table
	for line := range bytes.Lines(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(backup)))))) {
		in := json.NewDecoder(bytes.NewReader(line))
		in.UseNumber()
		switch line[0] {
		case '{':
			check(t, in.Decode(&current))
		case '[':
			var values []any
			check(t, in.Decode(&values))
			row := map[string]string{}
			for i, value := range values {
				if value != nil {
					row[current.Columns[i].Name] = fmt.Sprint(value)
				}
			}
			all[current.Name] = append(all[current.Name], row)
		}
	}
	return all
}
