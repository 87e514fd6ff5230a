package agent

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/wire"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/kballard/go-shellquote"
)

// Hooks names the way in which an agent reports its state.
type Hooks string

// The ways.
const (
	NoHooks Hooks = "none"
	// ClaudeHooks are given with --settings, and read their event on standard input.
	ClaudeHooks Hooks = "claude"
	// CodexHooks is the notify program, given with -c. It reports only the end of a turn, in its last argument.
	CodexHooks Hooks = "codex"
)

// A hook needs only sh. It saves its event in a file, then appends the file's name to the journal: a write so
// short that it is never torn, and which gives the order. A tool's result can be large, so it is not saved.
// Every hook succeeds and prints nothing, as the agent would act on either.
const (
	journalFile = "journal"
	toolRan     = "tool"

	saveInput    = `f=$(mktemp "$1/XXXXXXXX") && cat >"$f" && echo "${f##*/}" >>"$1/` + journalFile + `"; exit 0`
	saveArgument = `f=$(mktemp "$1/XXXXXXXX") && printf %s "$2" >"$f" && echo "${f##*/}" >>"$1/` + journalFile + `"; exit 0`
	noteTool     = `cat >/dev/null; echo ` + toolRan + ` >>"$1/` + journalFile + `"; exit 0`

	// maxEvent bounds what is read of one event, and maxMessage what is kept of its message.
	maxEvent   = 16 << 20
	maxMessage = 32 << 10
)

func hookCommand(script, dir string) []string {
	return []string{"/bin/sh", "-c", `PATH="/usr/bin:/bin:$PATH"; ` + script, "toolyard-hook", dir}
}

// arguments set the hooks for one launch.
func (h Hooks) arguments(dir string) []string {
	switch h {
	case ClaudeHooks:
		type object = map[string]any
		hooks := object{}
		add := func(script string, events ...string) {
			for _, name := range events {
				hooks[name] = []object{{"hooks": []object{{"type": "command", "command": shellquote.Join(hookCommand(script, dir)...)}}}}
			}
		}
		add(saveInput, "SessionStart", "UserPromptSubmit", "PermissionRequest", "Notification", "Stop", "StopFailure")
		add(noteTool, "PostToolUse")
		return []string{"--settings", encode(object{"hooks": hooks})}
	case CodexHooks:
		// An array of strings in JSON is also one in TOML.
		return []string{"-c", "notify=" + encode(hookCommand(saveArgument, dir))}
	}
	return nil
}

func encode(value any) string {
	text, _ := json.Marshal(value, wire.Lenient, json.Deterministic(true)) // Maps of strings always encode.
	return string(text)
}

// event has the fields that are used of both agents' events.
type event struct {
	Name         string `json:"hook_event_name"`
	Session      string `json:"session_id"`
	Answer       string `json:"last_assistant_message"`
	Error        string `json:"error"`
	Notification string `json:"notification_type"`
	Message      string `json:"message"`
	Tool         string `json:"tool_name"`
	ToolInput    struct {
		Command   string `json:"command"`
		File      string `json:"file_path"`
		Plan      string `json:"plan"`
		Questions []struct {
			Question string `json:"question"`
		} `json:"questions"`
	} `json:"tool_input"`

	CodexType   string   `json:"type"`
	CodexThread string   `json:"thread-id"`
	CodexAnswer string   `json:"last-assistant-message"`
	CodexInput  []string `json:"input-messages"`
}

// request says what a PermissionRequest is for.
func (e event) request() string {
	var questions []string
	for _, q := range e.ToolInput.Questions {
		questions = append(questions, q.Question)
	}
	asked := "It asks for permission to use " + cmp.Or(e.Tool, "a tool")
	if detail := cmp.Or(e.ToolInput.Command, e.ToolInput.Plan, e.ToolInput.File); detail != "" {
		asked += ": " + detail
	}
	return cmp.Or(strings.Join(questions, "\n"), asked)
}

// namingPrompt begins the turn that Codex runs in a thread on the side, to give a conversation a title.
const namingPrompt = "Generate a concise, single-line task title"

// lastInput returns the prompt of a turn of Codex.
func (e event) lastInput() string {
	if len(e.CodexInput) == 0 {
		return ""
	}
	return strings.TrimSpace(e.CodexInput[len(e.CodexInput)-1])
}

// onlyTitle reports whether the answer has the form of the naming turn's.
func (e event) onlyTitle() bool {
	var answer map[string]string
	return json.Unmarshal([]byte(e.CodexAnswer), &answer) == nil && len(answer) == 1 && answer["title"] != ""
}

// journal reads the events of one launch, each once.
type journal struct {
	dir    string
	offset int64
}

func (j *journal) next() []event {
	names := string(readFrom(filepath.Join(j.dir, journalFile), j.offset))
	var events []event
	for name := range strings.Lines(names[:strings.LastIndexByte(names, '\n')+1]) {
		j.offset += int64(len(name))
		e := event{Name: "PostToolUse"}
		if name = strings.TrimSpace(name); name != toolRan {
			path := filepath.Join(j.dir, filepath.Base(name))
			// Another tool's input may use a field's name for another type. This option reads on past it.
			e = event{}
			_ = json.Unmarshal(readFrom(path, 0), &e, wire.Lenient, jsonv1.ReportErrorsWithLegacySemantics(true))
			_ = os.Remove(path)
		}
		events = append(events, e)
	}
	return events
}

// readFrom returns nothing for a file that cannot be read.
func readFrom(path string, offset int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, maxEvent))
	return content
}
