package wire

import "slices"

// Era is a family of protocol revisions.
type Era int

const (
	// Handshake revisions open a session with initialize, and servers send requests of their own.
	Handshake Era = iota
	// Stateless revisions describe the client in every request, and servers ask by returning a result.
	Stateless
)

// Other returns the era that e is not.
func (e Era) Other() Era { return Stateless - e }

// Protocol revisions that the code tells apart. They sort as text.
const (
	StatelessVersion     = "2026-07-28"
	LastHandshakeVersion = "2025-11-25"
	resourceLinkVersion  = "2025-06-18"
	// AssumedVersion is that of a request that names none.
	AssumedVersion = "2025-03-26"
)

// Versions lists every revision that the gateway speaks, newest first.
var Versions = []string{StatelessVersion, LastHandshakeVersion, resourceLinkVersion, AssumedVersion, "2024-11-05"}

// IsHandshakeVersion reports whether version is a handshake revision that the gateway speaks.
func IsHandshakeVersion(version string) bool { return slices.Contains(Versions[1:], version) }

// Methods.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	ListTools     = "tools/list"
	CallTool      = "tools/call"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	Listen        = "subscriptions/listen"
	Complete      = "completion/complete"
	SetLogLevel   = "logging/setLevel"

	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"

	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	Log              = "notifications/message"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	RootsChanged     = "notifications/roots/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
	Acknowledged     = "notifications/subscriptions/acknowledged"
)

// Members of _meta.
const (
	MetaProgressToken  = "progressToken"
	MetaVersion        = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo     = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities   = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel       = "io.modelcontextprotocol/logLevel"
	MetaServerInfo     = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID = "io.modelcontextprotocol/subscriptionId"
)

// WithMeta returns a copy of params or a result whose _meta has one more member.
func WithMeta(o Object, name string, value Value) Object {
	return o.With("_meta", o.Object("_meta").With(name, value).Value())
}

// WithoutMeta returns params or a result less a member of _meta, and less _meta if that was all of it.
func WithoutMeta(o Object, name string) Object {
	meta := o.Object("_meta")
	if meta.Get(name) == nil {
		return o
	}
	if len(meta) == 1 {
		return o.Without("_meta")
	}
	return o.With("_meta", meta.Without(name).Value())
}

// LogLevel ranks the severities of log messages. Zero asks for no messages.
type LogLevel int

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// ParseLogLevel returns zero for a name that is not a level.
func ParseLogLevel(name string) LogLevel { return LogLevel(slices.Index(logLevels, name) + 1) }

func (l LogLevel) String() string { return logLevels[l-1] }

// Admits reports whether a client that asked for level l gets a message of the named level.
func (l LogLevel) Admits(name string) bool { return l > 0 && ParseLogLevel(name) >= l }
