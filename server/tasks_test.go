package server_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func TestATaskFromFilingToDeletion(t *testing.T) {
	t.Parallel()
	g := Start(t)
	member := g.NewUser(store.RoleMember)
	statuses := g.Use("tasks_statuses_list", "{}").Want(200, "In Progress")
	filed := g.Use("tasks_create", `{"title":"Fix the 100% Straße!","description":"ÜBER alles","priority":null,"labels":["a"],"dueDate":"2027-03-01T09:00:00+01:00","unknown":1}`).
		Want(200, `"slug":"fix-the-100-stra-e"`, `"priority":"none"`, `"dueDate":"2027-03-01T08:00:00.000Z"`, statuses.At("statuses.0.id"))
	id := `"id":"` + filed.At("task.id") + `"`
	member.Use("tasks_update", `{`+id+`,"assigneeId":"`+member.Member.UserID+`","statusId":"`+statuses.At("statuses.2.id")+`","estimate":3}`).
		Want(200, "ÜBER", `"labels":["a"]`, `"startedAt":"2`, `"estimate":3`)
	g.Restart()
	g.Use("tasks_update", `{`+id+`,"statusId":"done","labels":null,"dueDate":null,"title":"Renamed 100% Straße"}`).
		Want(200, `"labels":[]`, `"dueDate":null`, `"estimate":3`, `"completedAt":"2`, `"slug":"fix-the`)
	g.Use("tasks_create", `{"title":"Newer 1000","priority":"high"}`)

	for query, titles := range map[string]string{
		`{}`: "NR", `{"limit":1,"offset":1}`: "R", `{"search":"über"}`: "R", `{"search":"STRASSE"}`: "R", `{"search":"100%"}`: "R", `{"search":"1_0"}`: "",
		`{"priority":"high"}`: "N", `{"statusId":"Done"}`: "R", `{"assigneeMe":true,"assigneeId":"other"}`: "R", `{"creatorMe":true}`: "", `{"search":null}`: "NR",
	} {
		var got string
		for _, each := range Decode[struct {
			Result []struct{ Task struct{ Title string } }
		}](member.Use("tasks_list", query)).Result {
			got += each.Task.Title[:1]
		}
		if got != titles {
			t.Errorf("%s found %q, want %q", query, got, titles)
		}
	}
	g.Use("tasks_list", `{"statusId":"Done"}`).Want(200, `"name":"member"`, `"name":"Operator"`, `"statusName":"Done"`)
	g.Use("organization_members_list", `{"search":"MEMB"}`).Want(200, member.Member.UserID).Lacks("Operator")

	stranger := g.NewStranger()
	stranger.Use("tasks_get", `{"idOrSlug":"`+filed.At("task.id")+`"}`).Want(200, `{"result":null}`)
	stranger.Refused("tasks_delete", `{`+id+`}`, "NOT_FOUND", "tasks_list")
	stranger.Refused("tasks_create", `{"title":"x","statusId":"`+statuses.At("statuses.1.id")+`"}`, "statusId is not")
	stranger.Refused("tasks_create", `{"title":"x","assigneeId":"`+member.Member.UserID+`"}`, "not a member")
	stranger.Use("tasks_list", "{}").Want(200, `{"result":[]}`)

	g.Use("tasks_get", `{"idOrSlug":"fix-the-100-stra-e"}`).Want(200, "Renamed")
	g.Use("tasks_delete", `{`+id+`}`)
	g.Use("tasks_get", `{"idOrSlug":"fix-the-100-stra-e"}`).Want(200, `{"result":null}`)
	g.Refused("tasks_update", `{`+id+`}`, "NOT_FOUND")
	g.Use("tasks_create", `{"title":"Fix the 100% Straße!"}`).Want(200, `stra-e-1"`)
}

func TestOneLongTaskDoesNotSwellTheList(t *testing.T) {
	t.Parallel()
	g := Start(t)
	id := g.Use("tasks_create", `{"title":"Long","description":"`+strings.Repeat("é", 10_000)+`END"}`).At("task.id")
	g.Use("tasks_list", "{}").Want(200, `"descriptionTruncated":true`, strings.Repeat("é", 10_000)+`"`).Lacks("END")
	g.Use("tasks_get", `{"idOrSlug":"`+id+`"}`).Want(200, "END")
	g.Refused("tasks_update", `{"id":"`+id+`","labels":["`+strings.Repeat("x", 101)+`"]}`, "labels", "100 characters")
}

func TestTaskSlugsAreDistinct(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Use("tasks_create", `{"title":"Task 3"}`)
	slugs := AtOnce(20, func() string {
		return g.Call("tasks_create", `{"title":"任务"}`).At("data.structuredContent.task.slug")
	})
	if slices.Sort(slugs); len(slices.Compact(slugs)) != 20 || slugs[0] != "task" || slices.Contains(slugs, "task-3") {
		t.Errorf("the slugs are %v", slugs)
	}
}

func TestBadArgumentsAreResultsThatNameTheField(t *testing.T) {
	t.Parallel()
	g := Start(t)
	for arguments, cause := range map[string]string{
		`{}`: "title is required", `{"title":null}`: "title is required", `{"title":" "}`: "blank", `{"title":1}`: "title must be of type string",
		`{"title":"x","priority":"top"}`: "priority must be one of", `{"title":"x","estimate":0}`: "estimate", `{"title":"x","estimate":1e30}`: "estimate",
		`{"title":"x","dueDate":"soon"}`: "dueDate must be a time", `{"title":"x","labels":[1]}`: "labels.0", `{"title":"a","title":"b"}`: "title",
		`{"title":"` + strings.Repeat("x", 10001) + `"}`: "10000",
	} {
		g.Refused("tasks_create", arguments, "VALIDATION_ERROR: ", cause)
	}
	g.Refused("tasks_list", `{"limit":501}`, "limit")
	g.Refused("tasks_update", `{"id":"x","prUrl":"javascript:x"}`, "prUrl")
	g.Use("tasks_list", "{}").Want(200, `[]`)
	for _, era := range []string{Handshake, Stateless} {
		wantText(t, CallText(t, g.Connect(nil, "/mcp", era), "tasks_create", map[string]string{"title": era}), "{\n  \"task\": {\n")
	}
	g.Add("up", SDKChild())
	g.Call("__tasks_list", "{}").Want(404)
	g.Do("POST", "/mcp/servers/"+g.Add("other", SDKChild()).ID, Request("tools/list", "{}")).Want(200).Lacks("tasks_list")
}
