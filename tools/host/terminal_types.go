package host

// InWorkspace names a workspace.
type InWorkspace struct {
	WorkspaceID string `json:"workspaceId"`
}

// TerminalRef names a terminal.
type TerminalRef struct {
	InWorkspace
	TerminalID string `json:"terminalId"`
}

// NewTerminal opens the user's shell.
type NewTerminal struct {
	InWorkspace
	Command string `json:"command,omitzero" limit:"min=1" jsonschema:"Typed into the shell, which stays open afterwards."`
	Cwd     string `json:"cwd,omitzero" jsonschema:"Absolute, or relative to the workspace."`
}

// TerminalStatus is the result of opening or closing a terminal.
type TerminalStatus struct {
	TerminalID string `json:"terminalId"`
	Status     string `json:"status" limit:"enum=active|disposed"`
}

// Terminals lists a workspace's terminals.
type Terminals struct {
	Sessions []Terminal `json:"sessions"`
}

// Terminal is one of a workspace's. CreatedAt is in milliseconds since 1970.
type Terminal struct {
	TerminalID  string `json:"terminalId"`
	WorkspaceID string `json:"workspaceId"`
	CreatedAt   int64  `json:"createdAt"`
	Exited      bool   `json:"exited"`
	ExitCode    int    `json:"exitCode"`
	Attached    bool   `json:"attached"`
	Title       string `json:"title"`
}

// Input is text and keys for a terminal. The text goes first.
type Input struct {
	TerminalRef
	Text   string   `json:"text,omitzero" limit:"min=1"`
	Submit *bool    `json:"submit,omitzero" jsonschema:"Press Enter after the text. The default is true."`
	Paste  *bool    `json:"paste,omitzero" jsonschema:"Paste the text if the program takes pastes. The default is true. Give false to type it as keystrokes, as commands such as :wq in vim need."`
	Keys   []string `json:"keys,omitzero" limit:"max=100" jsonschema:"Keys to press, such as Esc, Enter, Tab, Up, Down or Ctrl-C."`
}

// Sent says that input has reached a terminal.
type Sent struct {
	TerminalID string `json:"terminalId"`
	Submitted  bool   `json:"submitted"`
}

// ReadRequest asks for a terminal's text.
type ReadRequest struct {
	TerminalRef
	MaxLines int `json:"maxLines,omitzero" limit:"min=1" jsonschema:"Return only the last lines."`
}

// Screen is a terminal's scrollback and screen, as a person would see them.
type Screen struct {
	TerminalID string `json:"terminalId"`
	Cols       int    `json:"cols"`
	Rows       int    `json:"rows"`
	Text       string `json:"text"`
}

// TerminalWait says what to wait for beside the program's exit.
type TerminalWait struct {
	ReadRequest
	Pattern        string  `json:"pattern,omitzero" limit:"min=1,max=1000" jsonschema:"An RE2 expression to find in the output since the last input."`
	QuietSeconds   float64 `json:"quietSeconds,omitzero" limit:"min=0" jsonschema:"Return after this long without output."`
	TimeoutSeconds float64 `json:"timeoutSeconds,omitzero" limit:"min=0" jsonschema:"The default and the most is 45."`
}

// Waited says what ended a wait.
type Waited struct {
	Screen
	Reason   string `json:"reason" limit:"enum=exited|pattern|quiet|timeout"`
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exitCode"`
	Match    string `json:"match,omitzero"`
}

// Agent is a way to start a coding agent.
type Agent struct {
	ID              string   `json:"id"`
	PresetID        string   `json:"presetId"`
	IconID          *string  `json:"iconId"`
	Label           string   `json:"label"`
	Command         string   `json:"command"`
	Args            []string `json:"args"`
	PromptTransport string   `json:"promptTransport" limit:"enum=argv|stdin"`
	PromptArgs      []string `json:"promptArgs"`
	ResumeArgs      []string `json:"resumeArgs"`
	// Env has its values masked.
	Env       map[string]string `json:"env"`
	Order     int               `json:"order"`
	Installed bool              `json:"installed"`
	// Headless says that automations can run it, and Hooks that it reports its own state.
	Headless bool `json:"headless"`
	Hooks    bool `json:"hooks"`
}

// NewAgent starts an agent in a terminal of its own.
type NewAgent struct {
	InWorkspace
	Agent           string   `json:"agent" limit:"min=1" jsonschema:"An id from agents_list."`
	Prompt          string   `json:"prompt,omitzero"`
	ResumeSessionID string   `json:"resumeSessionId,omitzero" limit:"min=1" jsonschema:"The agent's own id for an earlier conversation, from agents_wait."`
	AttachmentIDs   []string `json:"attachmentIds,omitzero" jsonschema:"Not supported; leave it empty."`
}

// AgentSession is a started agent. Its id is that of its terminal.
type AgentSession struct {
	Kind      string `json:"kind" limit:"enum=terminal"`
	SessionID string `json:"sessionId"`
	Label     string `json:"label"`
}

// AgentWait says which agents to wait for. They may be in different workspaces.
type AgentWait struct {
	SessionIDs     []string `json:"sessionIds" limit:"min=1,max=100"`
	Until          string   `json:"until,omitzero" limit:"enum=all|any" jsonschema:"Return when all, the default, or any have stopped working. One that needs input always ends the wait."`
	TimeoutSeconds float64  `json:"timeoutSeconds,omitzero" limit:"min=0" jsonschema:"The default and the most is 45."`
}

// AgentStates is the result of waiting for agents.
type AgentStates struct {
	// TimedOut says that they are still working, and the caller should wait again.
	TimedOut bool         `json:"timedOut"`
	Agents   []AgentState `json:"agents"`
}

// AgentState is how one agent stands.
type AgentState struct {
	SessionID   string `json:"sessionId"`
	WorkspaceID string `json:"workspaceId"`
	State       string `json:"state" limit:"enum=waiting_for_setup|working|needs_input|turn_done|quiet|exited|not_started"`
	// Evidence says how the state is known. Silence is only a guess, and gives the state quiet.
	Evidence        string  `json:"evidence" limit:"enum=hook|process|silence"`
	ExitCode        *int    `json:"exitCode"`
	LastMessage     *string `json:"lastMessage"`
	ResumeSessionID *string `json:"resumeSessionId"`
	// Screen is the end of its terminal, when that says more than the last message.
	Screen string `json:"screen,omitzero"`
	// Note explains a guess, or why it was not started.
	Note string `json:"note,omitzero"`
}
