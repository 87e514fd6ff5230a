package agent

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/host/terminal"
)

// The states of a running agent.
const (
	Working    = "working"
	NeedsInput = "needs_input"
	TurnDone   = "turn_done"
	// Quiet is a guess.
	Quiet = "quiet"
)

// How a state is known.
const (
	ByHook    = "hook"
	ByProcess = "process"
	BySilence = "silence"
)

// How long an agent must be silent, which means that its text has not changed, before a guess is made.
const (
	// afterQuestion applies if its last lines read like a question.
	afterQuestion = 2 * time.Second
	// withoutHooks applies if no hook will report, and beforeHook if one should have.
	withoutHooks = 5 * time.Second
	beforeHook   = 10 * time.Second
)

// queuedInput is how long the end of a turn is held back if input was sent during it, as that starts the next.
const queuedInput = time.Second

// newDialog is how long input is held back from a dialog. Claude Code ignores keys just after it has opened one.
const newDialog = time.Second

// question finds a dialog: a yes or no, a menu with a pointer, a line that asks, or a key to press.
var question = regexp.MustCompile(`(?im)[\[(]y(es)?/no?[\])]|^\W*[❯›>●] *\d\. |\?[ │]*$|\benter to (confirm|continue|select)`)

// questionLines is how far from the end a dialog is sought.
const questionLines = 8

// Report is how a running agent stands.
type Report struct {
	State, Evidence string
	// Message is its last answer, or what it asks for.
	Message string
	// Resume is its own id for the conversation.
	Resume string
	Note   string
}

// Tracker follows one launch. It is safe for concurrent use.
type Tracker struct {
	hooks    Hooks
	headless bool

	mu      sync.Mutex
	journal journal
	state   string
	// doubt is the silence after which "working" is no longer believed. It is zero in the middle of a turn.
	doubt                   time.Duration
	answer, request, resume string
	failure                 string
	// prompt is the last that was sent, and dropped says that an event since then may have ended its turn.
	prompt  string
	dropped bool
	// prompted says that there has been a prompt, and heard that a hook has run.
	prompted, heard bool
	// queued says that input was sent during this turn, and stopped is when a turn's end was learned.
	queued  bool
	stopped time.Time
	// asked is when a request for permission was learned of.
	asked time.Time
	// draft is the start of what a person has typed since the last Enter.
	draft string
}

// NewTracker makes the launch's HookDir, which Close removes.
func NewTracker(preset Preset, launch Launch) (*Tracker, error) {
	t := &Tracker{
		hooks: preset.Hooks, headless: launch.Headless, journal: journal{dir: launch.HookDir},
		state: Working, resume: launch.Resume, prompted: strings.TrimSpace(launch.Prompt) != "",
	}
	t.prompt = strings.TrimSpace(launch.Prompt)
	t.expectTurn(t.prompted)
	return t, os.MkdirAll(launch.HookDir, 0o700)
}

// expectTurn is for input to an idle agent. Only Claude Code confirms that a turn has begun.
func (t *Tracker) expectTurn(likely bool) {
	switch {
	case t.hooks == NoHooks || !likely:
		t.doubt = withoutHooks
	case t.hooks == ClaudeHooks:
		t.doubt = beforeHook
	default:
		t.doubt = 0
	}
}

// Close reads the last events. Reports may still be had afterwards.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	_ = os.RemoveAll(t.journal.dir) // What is left goes when the host next starts.
}

func (t *Tracker) catchUp() {
	for _, e := range t.journal.next() {
		if e.CodexType == "agent-turn-complete" && !t.onTheSide(e) {
			e.Name, e.Session, e.Answer = "Stop", e.CodexThread, e.CodexAnswer
		}
		if e.Name == "" && !strings.HasPrefix(e.lastInput(), namingPrompt) {
			t.dropped = true
		}
		if e.Name != "" {
			t.heard, t.dropped, t.resume = true, false, cmp.Or(e.Session, t.resume)
			t.hear(e)
		}
	}
}

// onTheSide reports whether a turn of Codex seems to be the one that names the conversation.
func (t *Tracker) onTheSide(e event) bool {
	input := e.lastInput()
	if input != "" && input == t.prompt {
		return false
	}
	return strings.HasPrefix(input, namingPrompt) || e.onlyTitle() && (t.resume == "" || e.CodexThread != t.resume)
}

func (t *Tracker) hear(e event) {
	switch e.Name {
	case "SessionStart":
		if !t.prompted {
			t.state, t.request = NeedsInput, "It is waiting for a prompt."
		}
	case "UserPromptSubmit":
		t.state, t.doubt, t.prompted, t.answer = Working, 0, true, ""
	case "PostToolUse":
		// A subagent in the background may use tools after the turn has ended.
		if t.state != TurnDone {
			t.state, t.doubt = Working, 0
		}
	case "PermissionRequest":
		t.state, t.request, t.asked = NeedsInput, clip(e.request()), time.Now()
	case "Notification":
		// These come after some seconds without an answer, and so mend what the other hooks have missed.
		if t.state == Working && e.Notification == "idle_prompt" {
			t.state = TurnDone
		} else if t.state != NeedsInput && (e.Notification == "permission_prompt" || e.Notification == "elicitation_dialog") {
			t.state, t.request = NeedsInput, clip(e.Message)
		}
	case "Stop", "StopFailure":
		t.state, t.answer, t.failure, t.stopped = TurnDone, clip(e.Answer), clip(e.Error), time.Time{}
		if t.queued {
			t.queued, t.stopped = false, time.Now()
		}
	}
}

func clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "…"
}

// Delay returns how long input must wait for the agent to take it, which may be negative.
func (t *Tracker) Delay() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	return time.Until(t.asked.Add(newDialog))
}

// Sent makes all that the hooks have said so far stale. Call it just before the agent gets the input.
func (t *Tracker) Sent(in terminal.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	t.sent(in)
}

// Typed is Sent for a person's single strokes. Those that only add to a draft change nothing, unless a menu is open.
func (t *Tracker) Typed(in terminal.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	if len(t.draft) < maxMessage {
		t.draft += clip(in.Text)
	}
	if slices.Contains(in.Keys, terminal.Enter) || slices.ContainsFunc(in.Keys, terminal.Key.Interrupts) || t.state == NeedsInput && t.prompted {
		in.Text, t.draft = t.draft, ""
		t.sent(in)
	}
}

func (t *Tracker) sent(in terminal.Input) {
	if in.Text == "" && !in.Submit && t.state == NeedsInput && !slices.ContainsFunc(in.Keys, func(k terminal.Key) bool { return !k.Moves() }) {
		return
	}
	submits := in.Submit || slices.Contains(in.Keys, terminal.Enter)
	switch {
	// No hook reports an interruption.
	case slices.ContainsFunc(in.Keys, terminal.Key.Interrupts):
		t.doubt = withoutHooks
	case t.state == NeedsInput && t.prompted:
		t.doubt = 0
	case t.state == Working && t.doubt == 0:
		t.queued = t.queued || submits
	default:
		t.expectTurn(submits && !strings.HasPrefix(in.Text, "/"))
	}
	if submits && in.Text != "" {
		t.prompt, t.dropped = strings.TrimSpace(in.Text), false
	}
	if submits && t.state == TurnDone {
		t.answer = ""
	}
	t.state, t.prompted = Working, t.prompted || (submits && in.Text != "")
}

// Report says how the agent stands, given its terminal's status and a way to get the text since the last input.
func (t *Tracker) Report(status terminal.Status, fresh func() string) Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	report := Report{State: t.state, Evidence: ByHook, Message: t.answer, Resume: t.resume}
	switch {
	case t.headless || status.Ended:
		report.State, report.Evidence = Working, ByProcess
	case status.Typing, t.state == TurnDone && time.Since(t.stopped) < queuedInput:
		report.State = Working
	case t.state == NeedsInput:
		if report.Message = t.request; t.prompted {
			report.Note = "Answer a menu with keys. It may ignore text, and Enter takes the choice that the screen marks."
		}
	case t.state == TurnDone && t.failure != "":
		report.Note = "The turn ended with an error: " + t.failure
	case t.state == Working:
		if report.Note = t.guess(status.Still, fresh); report.Note != "" {
			report.State, report.Evidence = Quiet, BySilence
		}
	}
	if report.State == Working && !t.heard {
		report.Evidence = ByProcess
	}
	if t.hooks == NoHooks && !t.headless && !status.Ended {
		report.Note = strings.TrimSpace("This agent has no hooks, so there is only silence to go on. " + report.Note)
	}
	return report
}

// guess returns why an agent that has not said so may have stopped working, or nothing.
func (t *Tracker) guess(silence time.Duration, fresh func() string) string {
	if silence < afterQuestion {
		return ""
	}
	lines := slices.DeleteFunc(strings.Split(fresh(), "\n"), func(line string) bool { return line == "" })
	switch {
	case question.MatchString(strings.Join(lines[max(len(lines)-questionLines, 0):], "\n")):
		return "It is silent after what looks like a question, which no hook reported. Read the screen, and answer with terminals_send."
	case t.dropped && silence >= withoutHooks:
		return "It is silent after a report that could not be understood, so its turn may be over. Read the screen."
	case t.doubt == 0 || silence < t.doubt:
		return ""
	case t.hooks == NoHooks:
		return "It may be done, waiting for an answer or still thinking. Read the screen."
	case !t.heard:
		return "It is silent and no hook has run yet, so it may be at a trust or sign-in dialog. Read the screen."
	}
	return "It is silent and no hook has reported a turn since the last input, so it is probably idle. Read the screen."
}
