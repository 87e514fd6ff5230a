package server

import "net/http"

// direct is a response that writes itself, for the operations that stream or pass raw JSON through.
// The generated response types would decode it and encode it again.
type direct func(w http.ResponseWriter) error

func (d direct) VisitMcpRequestResponse(w http.ResponseWriter) error                 { return d(w) }
func (d direct) VisitMcpRequestV2AliasResponse(w http.ResponseWriter) error          { return d(w) }
func (d direct) VisitMcpServerRequestResponse(w http.ResponseWriter) error           { return d(w) }
func (d direct) VisitMcpOpenStreamResponse(w http.ResponseWriter) error              { return d(w) }
func (d direct) VisitMcpOpenStreamV2AliasResponse(w http.ResponseWriter) error       { return d(w) }
func (d direct) VisitMcpServerOpenStreamResponse(w http.ResponseWriter) error        { return d(w) }
func (d direct) VisitMcpEndSessionResponse(w http.ResponseWriter) error              { return d(w) }
func (d direct) VisitMcpEndSessionV2AliasResponse(w http.ResponseWriter) error       { return d(w) }
func (d direct) VisitMcpServerEndSessionResponse(w http.ResponseWriter) error        { return d(w) }
func (d direct) VisitListToolsResponse(w http.ResponseWriter) error                  { return d(w) }
func (d direct) VisitCallToolResponse(w http.ResponseWriter) error                   { return d(w) }
func (d direct) VisitWatchServerProgressResponse(w http.ResponseWriter) error        { return d(w) }
func (d direct) VisitGetOpenAPISpecResponse(w http.ResponseWriter) error             { return d(w) }
func (d direct) VisitMcpIntegrationRequestResponse(w http.ResponseWriter) error      { return d(w) }
func (d direct) VisitMcpIntegrationOpenStreamResponse(w http.ResponseWriter) error   { return d(w) }
func (d direct) VisitMcpIntegrationEndSessionResponse(w http.ResponseWriter) error   { return d(w) }
func (d direct) VisitParseDocumentResponse(w http.ResponseWriter) error              { return d(w) }
func (d direct) VisitListIntegrationsResponse(w http.ResponseWriter) error           { return d(w) }
func (d direct) VisitCreateIntegrationResponse(w http.ResponseWriter) error          { return d(w) }
func (d direct) VisitGetIntegrationResponse(w http.ResponseWriter) error             { return d(w) }
func (d direct) VisitUpdateIntegrationResponse(w http.ResponseWriter) error          { return d(w) }
func (d direct) VisitLinkHostResponse(w http.ResponseWriter) error                   { return d(w) }
func (d direct) VisitMcpToolsetRequestResponse(w http.ResponseWriter) error          { return d(w) }
func (d direct) VisitMcpToolsetOpenStreamResponse(w http.ResponseWriter) error       { return d(w) }
func (d direct) VisitMcpToolsetEndSessionResponse(w http.ResponseWriter) error       { return d(w) }
func (d direct) VisitMcpSearchRequestResponse(w http.ResponseWriter) error           { return d(w) }
func (d direct) VisitMcpSearchOpenStreamResponse(w http.ResponseWriter) error        { return d(w) }
func (d direct) VisitMcpSearchEndSessionResponse(w http.ResponseWriter) error        { return d(w) }
func (d direct) VisitFollowLogsResponse(w http.ResponseWriter) error                 { return d(w) }
func (d direct) VisitExportLogsResponse(w http.ResponseWriter) error                 { return d(w) }
func (d direct) VisitWorkflowSseRequestResponse(w http.ResponseWriter) error         { return d(w) }
func (d direct) VisitWorkflowSseOpenStreamResponse(w http.ResponseWriter) error      { return d(w) }
func (d direct) VisitWorkflowSseEndSessionResponse(w http.ResponseWriter) error      { return d(w) }
func (d direct) VisitWorkflowMessagesRequestResponse(w http.ResponseWriter) error    { return d(w) }
func (d direct) VisitWorkflowMessagesOpenStreamResponse(w http.ResponseWriter) error { return d(w) }
func (d direct) VisitWorkflowMessagesEndSessionResponse(w http.ResponseWriter) error { return d(w) }
