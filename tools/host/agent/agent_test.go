package agent

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal"

	"golang.org/x/text/encoding/unicode"
)

func configured(t *testing.T, config, id string) (Preset, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ConfigFile), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return Find(dir, id)
}

func TestCommandLines(t *testing.T) {
	const config = `
[agents.claude]
hooks = "none"
[agents.codex]
hooks = "none"
[agents.bold]
preset = "codex"
hooks = "none"
args = ["--model", "m"]
skipPermissions = true
[agents.polygraph]
args = ["begin"]
promptArgs = []
[agents.mine]
command = "run"
headlessArgs = []
`
	for _, c := range []struct {
		id          string
		launch      Launch
		want, stdin string
	}{
		{"claude", Launch{}, "claude", ""},
		{"claude", Launch{Prompt: "a \"$b\"\x00\x1b[31m\r\nc", Resume: "id"}, "claude|--resume|id|a \"$b\"\nc", ""},
		{"claude", Launch{Prompt: "--help", Headless: true}, "claude|-p| --help", ""},
		{"claude", Launch{Prompt: "update"}, "claude|update ", ""},
		{"claude", Launch{Prompt: "/review"}, "claude|/review", ""},
		{"claude", Launch{Prompt: strings.Repeat("漢", 50000), Headless: true}, "claude|-p", strings.Repeat("漢", 50000)},
		{"codex", Launch{Prompt: "--help", Resume: "id"}, "codex|resume|id|--|--help", ""},
		{"codex", Launch{Prompt: "-", Headless: true}, "codex|exec|--| -", ""},
		{"bold", Launch{Prompt: "go", Headless: true}, "codex|--model|m|exec|--dangerously-bypass-approvals-and-sandbox|--|go", ""},
		{"gemini", Launch{Prompt: "-y"}, "gemini|--prompt-interactive=-y", ""},
		{"gemini", Launch{Prompt: "-y", Headless: true}, "gemini|--prompt=-y", ""},
		{"opencode", Launch{Prompt: "go", Resume: "id"}, "opencode|--session|id|--prompt=go", ""},
		{"opencode", Launch{Prompt: "go", Headless: true}, "opencode|run", "go"},
		{"polygraph", Launch{Prompt: "go"}, "polygraph|begin|go", ""},
		{"amp", Launch{Prompt: "go"}, "amp", "go"},
		{"mine", Launch{Prompt: "go", Headless: true}, "run|go", ""},
	} {
		preset, err := configured(t, config, c.id)
		if err != nil {
			t.Fatal(err)
		}
		program, err := preset.Program(c.launch)
		if got := strings.Join(program.Argv, "|"); err != nil || got != c.want || program.Stdin != c.stdin {
			t.Errorf("%s: got %q, stdin %.20q and %v, want %q", c.id, got, program.Stdin, err, c.want)
		}
	}
}

func TestRefusedLaunches(t *testing.T) {
	for _, c := range []struct {
		id     string
		launch Launch
		want   tools.Code
	}{
		{"claude", Launch{Resume: "--dangerously-skip-permissions"}, tools.CodeValidation},
		{"polygraph", Launch{Resume: "id"}, tools.CodeValidation},
		{"claude", Launch{Prompt: " ", Headless: true}, tools.CodeValidation},
		{"claude", Launch{Prompt: strings.Repeat("x", maxPromptArgument+1)}, tools.CodeTooLarge},
	} {
		preset, _ := configured(t, "", c.id)
		if _, err := preset.Program(c.launch); !tools.HasCode(err, c.want) {
			t.Errorf("%s: got %v, want %s", c.id, err, c.want)
		}
	}
}

func TestPermissionPromptsStayUnlessTurnedOff(t *testing.T) {
	presets, err := Load(t.TempDir())
	if err != nil || len(presets) != 14 || slices.ContainsFunc(presets, func(p Preset) bool { return p.SkipPermissions }) {
		t.Fatalf("%+v, %v", presets, err)
	}
	for id, want := range map[string]int{"claude": 1, "codex": 0} {
		preset, err := configured(t, "skipPermissions = true\nagents.codex.skipPermissions = false", id)
		if err != nil || len(preset.Arguments()) != want {
			t.Errorf("%s: %q, %v", id, preset.Arguments(), err)
		}
	}
}

func TestConfigAsEditorsSaveIt(t *testing.T) {
	t.Setenv("HOME", "/home/owner")
	const config = "# Mine\r\n[agents.mine]\r\ncommand = '~/bin/é'\r\nheadlessArgs = []\r\nenv = { A = 'b' }"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(config)
	for _, saved := range []string{config, "\ufeff" + config, utf16} {
		preset, err := configured(t, saved, "mine")
		if err != nil || preset.Command != "/home/owner/bin/é" || preset.Env["A"] != "b" || preset.HeadlessArgs == nil {
			t.Errorf("%+v, %v", preset, err)
		}
	}
}

func TestConfigFaults(t *testing.T) {
	for config, want := range map[string]string{
		"[agents.a]\ncomand = 'secret'":                "line 2: there is no setting agents.a.comand",
		"[agents.a]\nargs = 'secret'":                  "line 2: agents.a.args has the wrong type",
		"[agents.a]\ncommand = secret":                 "line 2",
		"[agents.a]\nlabel = 'A'":                      "agents.a.command is missing",
		"[agents.a]\npreset = 'nope'":                  "not a built-in agent",
		"[agents.claude]\nhooks = 'gemini'":            "must be claude, codex or none",
		"[agents.claude]\npromptTransport = 'carrier'": "must be argv or stdin",
	} {
		_, err := configured(t, config, "claude")
		if failure, ok := errors.AsType[*tools.Error](err); !ok || !strings.Contains(failure.Message, want) || strings.Contains(failure.Message, "secret") {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}

// followed is a tracker whose events come through the real hook commands.
type followed struct {
	*Tracker
	t *testing.T
}

func follow(t *testing.T, hooks Hooks) followed {
	t.Helper()
	tracker, err := NewTracker(Preset{Hooks: hooks}, Launch{Prompt: "go", HookDir: filepath.Join(t.TempDir(), `it's "$odd"`)})
	if err != nil {
		t.Fatal(err)
	}
	return followed{tracker, t}
}

func (f followed) hook(event string) {
	f.t.Helper()
	argv := hookCommand(saveInput, f.journal.dir)
	if f.hooks == CodexHooks {
		argv = append(hookCommand(saveArgument, f.journal.dir), event)
	}
	command := exec.CommandContext(f.t.Context(), argv[0], argv[1:]...)
	command.Stdin = strings.NewReader(event)
	if output, err := command.CombinedOutput(); err != nil || len(output) > 0 {
		f.t.Fatalf("the hook: %v: %s", err, output)
	}
}

func (f followed) expect(silence time.Duration, shown, state, evidence string) Report {
	f.t.Helper()
	report := f.Report(terminal.Status{Started: true, Still: silence}, func() string { return shown })
	if report.State != state || report.Evidence != evidence {
		f.t.Fatalf("got %+v, want %s by %s", report, state, evidence)
	}
	return report
}

var prompt = terminal.Input{Text: "more", Submit: true}

func pressing(t *testing.T, names ...string) terminal.Input {
	keys, err := terminal.ParseKeys(names)
	if err != nil {
		t.Fatal(err)
	}
	return terminal.Input{Keys: keys}
}

func TestClaudeStates(t *testing.T) {
	f := follow(t, ClaudeHooks)
	f.expect(time.Second, "", Working, ByProcess)
	f.expect(afterQuestion, "Trust this folder?", Quiet, BySilence)
	f.expect(beforeHook, "Sign in", Quiet, BySilence)
	f.hook(`{"hook_event_name":"UserPromptSubmit","session_id":"s"}`)
	f.expect(time.Hour, "Thinking", Working, ByHook)

	f.hook(`{"tool_input":{"questions":7,"command":"rm x"},"tool_name":"Bash","hook_event_name":"PermissionRequest"}`)
	f.Sent(pressing(t, "Down"))
	if report := f.expect(0, "", NeedsInput, ByHook); !strings.HasSuffix(report.Message, "Bash: rm x") || f.Delay() > newDialog {
		t.Errorf("%+v", report)
	}
	f.Sent(pressing(t, "Enter"))
	f.expect(time.Hour, "Running", Working, ByHook)

	f.hook(`{"hook_event_name":"Stop","last_assistant_message":"Done"}`)
	f.hook(`{"hook_event_name":"PostToolUse"}`)
	f.hook(`not JSON`)
	if report := f.expect(0, "", TurnDone, ByHook); report.Message != "Done" || report.Resume != "s" {
		t.Errorf("%+v", report)
	}
	f.Sent(prompt)
	f.expect(0, "", Working, ByHook)
	f.hook(`{"hook_event_name":"UserPromptSubmit"}`)
	f.Sent(pressing(t, "Esc"))
	f.expect(withoutHooks, "", Quiet, BySilence)
}

func TestTurnThatNobodyWaitedForIsStale(t *testing.T) {
	f := follow(t, ClaudeHooks)
	f.hook(`{"hook_event_name":"Stop"}`)
	f.Sent(prompt)
	f.expect(0, "", Working, ByHook)
}

func TestAPersonsDraftIsNoTurn(t *testing.T) {
	f := follow(t, ClaudeHooks)
	f.hook(`{"hook_event_name":"Stop"}`)
	f.Typed(terminal.Input{Text: "more"})
	f.Typed(pressing(t, "Backspace"))
	f.expect(time.Hour, "", TurnDone, ByHook)
	f.Typed(pressing(t, "Enter"))
	f.expect(0, "", Working, ByHook)

	f.hook(`{"tool_name":"Bash","hook_event_name":"PermissionRequest"}`)
	f.Typed(pressing(t, "Down"))
	f.expect(0, "", NeedsInput, ByHook)
	f.Typed(terminal.Input{Text: "1"})
	f.expect(time.Hour, "", Working, ByHook)
}

func TestCodexStates(t *testing.T) {
	f := follow(t, CodexHooks)
	f.hook(`{"type":"agent-turn-complete","thread-id":"side","input-messages":["` + namingPrompt + ` for: go"],"last-assistant-message":"{\"title\":\"Go\"}"}`)
	f.expect(time.Hour, "Working", Working, ByProcess)
	f.expect(afterQuestion, "› 1. Yes, proceed\n  2. No", Quiet, BySilence)
	f.hook(`{"type":"agent-turn-complete","thread-id":"main","last-assistant-message":"100% done"}`)
	if report := f.expect(0, "", TurnDone, ByHook); report.Message != "100% done" || report.Resume != "main" {
		t.Errorf("%+v", report)
	}
	f.Sent(terminal.Input{Text: "/status", Submit: true})
	f.expect(withoutHooks, "", Quiet, BySilence)
}

func TestACodexAnswerWithATitleEndsItsTurn(t *testing.T) {
	const title = `"last-assistant-message":"{\"title\":\"Go\"}"}`
	for _, rest := range []string{`"input-messages":["go"],` + title, `"last-assistant-message":"{\"title\":\"Go\",\"body\":\"b\"}"}`} {
		f := follow(t, CodexHooks)
		f.hook(`{"type":"agent-turn-complete","thread-id":"main",` + rest)
		f.expect(0, "", TurnDone, ByHook)
		f.Sent(prompt)
		f.hook(`{"type":"agent-turn-complete","thread-id":"main",` + title)
		f.expect(0, "", TurnDone, ByHook)
	}
	for _, doubtful := range []string{`{"type":"agent-turn-complete","thread-id":"unknown",` + title, "not JSON"} {
		f := follow(t, CodexHooks)
		f.hook(doubtful)
		f.expect(time.Second, "", Working, ByProcess)
		f.expect(withoutHooks, "", Quiet, BySilence)
	}
}

func TestWithoutHooks(t *testing.T) {
	f := follow(t, NoHooks)
	f.expect(time.Second, "", Working, ByProcess)
	if report := f.expect(withoutHooks, "", Quiet, BySilence); !strings.Contains(report.Note, "only silence") {
		t.Errorf("%+v", report)
	}
}
