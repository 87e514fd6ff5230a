# The contract. Change it first, then run `task generate`.
#
# Schemas use only keywords that both of kin-openapi's validators enforce (`enum`, never `const`);
# a test keeps that list. A security requirement names the scope that a key needs.
# `x-body-limit` raises an operation's limit on the request body, in bytes, from 4 MiB.
# An operation with the scope manage, other than a GET, is logged as a change unless it has `x-logged: false`.
# docs/logs.md has that extension's other forms.
openapi: 3.1.0
info:
  title: Toolyard API
  version: 2.0.0
  summary: Every tool for every AI client, behind one URL and one sign-in.
  description: |
    AI clients speak MCP to `/mcp`. Programs that prefer plain JSON use `/api/tools`.
    The routes under `/api/mcp/servers` manage the MCP servers behind the gateway, and those under
    `/api/openapi` the REST APIs.

    Send a key or an OAuth access token as `Authorization: Bearer`, or a key in `x-api-key`; `/auth.md`
    says how to get a token. Each key or grant may make 600 requests in 60 seconds unless the operator
    set another number; the `RateLimit-*` headers show the count.
    Unknown fields in a request are ignored.
  x-versioning:
    strategy: url-path
    current: v2
    paths: [/mcp, /api/v2/agent/mcp]
    deprecationPolicy: >-
      A change that would break callers gets a new version in the path. The old route is listed in
      the changelog, sends a Deprecation header and works for 90 days or more. After that it answers
      410 and names its successor.
servers:
  - url: /
tags:
  - {name: mcp, description: The Model Context Protocol over HTTP.}
  - {name: tools, description: The same tools as plain JSON.}
  - {name: servers, description: The MCP servers behind the gateway.}
  - {name: updates, description: "Changes in the servers' tools, and their review."}
  - {name: quality, description: Probing and scoring MCP servers and REST APIs.}
  - {name: sampling, description: Completions from the model that the operator chose.}
  - {name: integrations, description: "REST APIs, imported from their OpenAPI documents."}
  - {name: compositions, description: "Graphs of tool calls, published as tools, and their runs."}
  - {name: directory, description: "Other people's MCP servers, skills and OpenAPI documents, as outside services list them."}
  - {name: connections, description: The caller's own secrets and sign-ins for servers and REST APIs.}
  - {name: toolsets, description: Chosen sets of tools with endpoints of their own.}
  - {name: configuration, description: "One owner's entries as a whole, for keeping in a file."}
  - {name: approvals, description: Calls that are held until a person decides.}
  - {name: hosts, description: The machines on which the built-in tools run terminals and coding agents.}
  - {name: logs, description: The log of tool calls and of changes to configuration.}
  - {name: accounts, description: "Users, and the keys and connected clients that act for them."}
  - {name: organizations, description: "Organizations with their members, invitations and OAuth clients."}
  - {name: oauth, description: The OAuth 2.1 authorization server. Errors take the form of its RFCs.}
  - {name: discovery, description: "What a program may learn without a key."}
security:
  - bearerAuth: [manage]
  - apiKey: [manage]
  - session: []

paths:
  /mcp:
    post:
      operationId: mcpRequest
      tags: [mcp]
      summary: Send an MCP message
      description: >-
        Serves revision 2026-07-28 and the handshake revisions from 2024-11-05 to 2025-11-25.
        The reply is JSON, or an event stream when something must be sent before the result.
      security: &mcpScope
        - bearerAuth: [mcp]
        - apiKey: [mcp]
        - oauth2: []
      x-body-limit: 33554432
      parameters: &mcpPostParameters
        - $ref: "#/components/parameters/McpSessionId"
        - $ref: "#/components/parameters/McpProtocolVersion"
        - $ref: "#/components/parameters/McpMethod"
        - $ref: "#/components/parameters/McpName"
        - $ref: "#/components/parameters/StreamSessionId"
      requestBody: &mcpBody
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JsonRpcPayload"}
      responses: &mcpPostResponses
        "200": {$ref: "#/components/responses/McpReply"}
        "202": {description: "Accepted: the body held no request, or its reply goes to an HTTP+SSE stream."}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}
        default: {$ref: "#/components/responses/McpRefusal"}
    get:
      operationId: mcpOpenStream
      tags: [mcp]
      summary: Open an event stream, or describe the endpoint
      description: >-
        With `Accept: text/event-stream` and a session id, the stream carries that session's list
        changes and resource updates. With no session id it opens the HTTP+SSE transport of
        2024-11-05. Any other request gets a description of the endpoint.
      security: *mcpScope
      parameters: &mcpSessionParameters
        - $ref: "#/components/parameters/McpSessionId"
        - $ref: "#/components/parameters/McpProtocolVersion"
      responses: &mcpGetResponses
        "200": {$ref: "#/components/responses/McpStream"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}
        default: {$ref: "#/components/responses/McpRefusal"}
    delete:
      operationId: mcpEndSession
      tags: [mcp]
      summary: End a session
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: &mcpDeleteResponses
        "204": {description: "The session, its calls and its subscriptions have ended."}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}
        default: {$ref: "#/components/responses/McpRefusal"}
  /api/v2/agent/mcp:
    post:
      operationId: mcpRequestV2Alias
      tags: [mcp]
      summary: POST /mcp, with the API version in the path
      security: *mcpScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: mcpOpenStreamV2Alias
      tags: [mcp]
      summary: GET /mcp, with the API version in the path
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: mcpEndSessionV2Alias
      tags: [mcp]
      summary: DELETE /mcp, with the API version in the path
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /mcp/servers/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: mcpServerRequest
      tags: [mcp]
      summary: Send an MCP message to one server
      description: As POST /mcp, with the server's own names and URIs. A disconnected server answers 409.
      security: *mcpScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: mcpServerOpenStream
      tags: [mcp]
      summary: GET /mcp for one server
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: mcpServerEndSession
      tags: [mcp]
      summary: DELETE /mcp for one server
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /mcp/integrations/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: mcpIntegrationRequest
      tags: [mcp]
      summary: Send an MCP message to one REST API
      description: As POST /mcp, with that API's tools under their own names.
      security: *mcpScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: mcpIntegrationOpenStream
      tags: [mcp]
      summary: GET /mcp for one REST API
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: mcpIntegrationEndSession
      tags: [mcp]
      summary: DELETE /mcp for one REST API
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /mcp/toolsets/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string, maxLength: 200}}
    post:
      operationId: mcpToolsetRequest
      tags: [mcp]
      summary: Send an MCP message to one toolset
      description: As POST /mcp, with the toolset's tools alone.
      security: *mcpScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: mcpToolsetOpenStream
      tags: [mcp]
      summary: GET /mcp for one toolset
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: mcpToolsetEndSession
      tags: [mcp]
      summary: DELETE /mcp for one toolset
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /mcp/search:
    post:
      operationId: mcpSearchRequest
      tags: [mcp]
      summary: Send an MCP message to the search endpoint
      description: As POST /mcp, with search_tools and call_tool in the place of all tools.
      security: *mcpScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: mcpSearchOpenStream
      tags: [mcp]
      summary: GET /mcp for the search endpoint
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: mcpSearchEndSession
      tags: [mcp]
      summary: DELETE /mcp for the search endpoint
      security: *mcpScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /api/agent/mcp:
    post:
      operationId: mcpRequestV1Removed
      tags: [mcp]
      deprecated: true
      x-deprecated-reason: Use /mcp.
      summary: Version 1 of the MCP endpoint, which is gone
      security: []
      responses:
        "410": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}

  /api/tools:
    get:
      operationId: listTools
      tags: [tools]
      summary: List the tools that the caller may use
      security: *mcpScope
      parameters:
        - {name: cursor, in: query, description: The nextCursor of the page before., schema: {type: string, maxLength: 200}}
        - {name: search, in: query, description: "Return the tools that best fit this text, best first, in place of a page.", schema: {type: string, minLength: 1, maxLength: 2000}}
        - {name: source, in: query, description: "Only the tools of the server or REST API with this slug, or with `workflow`, the compositions.", schema: {type: string, minLength: 1, maxLength: 200}}
        - {name: name, in: query, description: "Return only the tool that a call by this name reaches, or none.", schema: {type: string, minLength: 1, maxLength: 200}}
        - {name: limit, in: query, description: "How many a search returns. The default is 10, and above 50 counts as 50.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: One page of tools, named as on /mcp.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolPage"}
        default: {$ref: "#/components/responses/Failure"}
  /api/tools/{name}/call:
    post:
      operationId: callTool
      tags: [tools]
      summary: Call a tool
      description: >-
        A tool that ran and failed gives 200 with `data.isError`. An unknown tool gives 404, arguments
        that its server refuses 400, a call that is denied or still waits for approval 403,
        a disconnected server 409, a failed one 502 and a silent one 504.
      security: *mcpScope
      x-body-limit: 33554432
      parameters:
        - {name: name, in: path, required: true, schema: {type: string, maxLength: 200}}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ToolCall"}
      responses:
        "200":
          description: The tool's result.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolCallReply"}
        default: {$ref: "#/components/responses/Failure"}

  /api/mcp/servers:
    get:
      operationId: listServers
      tags: [servers]
      summary: List servers, newest first
      description: The caller's personal servers, or an organization's when one is named.
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/OrganizationQuery"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/All"
        - {name: brief, in: query, description: Leave `cachedTools` empty., schema: {type: boolean}}
      responses:
        "200":
          description: The servers.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ServerList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createServer
      tags: [servers]
      summary: Register a server
      description: >-
        Only an operator may register a STDIO server. If `connectOnCreate` is set and connecting fails,
        the reply is still 201, with status ERROR.
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewServer"}
      responses:
        "201": {$ref: "#/components/responses/OneServer"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/updates:
    get:
      operationId: listUpdates
      tags: [updates]
      summary: List the changes in servers' tools, those that wait first and then newest first
      description: >-
        It covers the caller's personal servers and those of all their organizations. An update of what a
        server lists for one user is shown to that user alone.
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/UpdateStatus"}}
        - {name: serverId, in: query, schema: {type: string, maxLength: 200}}
        - {name: updateId, in: query, schema: {type: string, maxLength: 200}}
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: The updates, 200 at most.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UpdateList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: applyUpdate
      x-logged: false
      tags: [updates]
      summary: Apply an update that waits
      description: >-
        It applies exactly the definitions that the update shows. An id that has been applied, or that a
        newer change has superseded, gets 404.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UpdateChoice"}
      responses:
        "200":
          description: What was applied.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UpdateOutcomeReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/batch:
    post:
      operationId: batchServers
      x-logged: {items: /data, unless: {action: health}}
      tags: [servers]
      summary: Connect, disconnect or check several servers at once
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
      responses:
        "200":
          description: One entry for each server. Check `ok` in each.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/export:
    get:
      operationId: exportServers
      tags: [servers]
      summary: Export the caller's personal servers, secrets included
      description: The export is recorded in the call log.
      responses:
        "200":
          description: A bundle that the import operation accepts.
          headers:
            Content-Disposition: {required: true, schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bundle"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/import:
    post:
      operationId: importServers
      x-logged: {items: /data/servers, unless: {dryRun: true}}
      tags: [servers]
      summary: Register the servers of a bundle as personal servers
      description: Nothing is connected, whatever the bundle says. One bad entry does not stop the others.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ServerImport"}
      responses:
        "200":
          description: What became of each entry.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ImportReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getServer
      tags: [servers]
      summary: Read a server
      responses: &oneServer
        "200": {$ref: "#/components/responses/OneServer"}
        default: {$ref: "#/components/responses/Failure"}
    patch:
      operationId: updateServer
      tags: [servers]
      summary: Change a server, which disconnects it
      description: A change of `autoUpdate` alone leaves it connected.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ServerChange"}
      responses: *oneServer
    delete:
      operationId: deleteServer
      tags: [servers]
      summary: Stop and remove a server
      responses: &done
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/connect:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: connectServer
      tags: [servers]
      summary: Start a server and put its tools in the catalog
      description: A failure gives 400 and leaves the server in status ERROR, where it is tried again.
      responses: *oneServer
  /api/mcp/servers/{id}/disconnect:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: disconnectServer
      tags: [servers]
      summary: Stop a server and take it out of the catalog
      responses: *oneServer
  /api/mcp/servers/{id}/discover:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: discoverServer
      tags: [servers]
      summary: Read a connected server's lists again
      responses: *oneServer
  /api/mcp/servers/{id}/test:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: testServerTool
      x-logged: false
      tags: [servers]
      summary: Call one of a connected server's tools by its own name
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ToolTest"}
      responses:
        "200":
          description: The outcome, also when the call failed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolTestReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/health:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getServerHealth
      tags: [servers]
      summary: Check that a server answers
      description: A disconnected server is reported as unavailable and is not started.
      responses:
        "200":
          description: The result of the check.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HealthReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/metrics:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getServerMetrics
      tags: [servers]
      summary: Read a server's counts since the gateway started
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/MetricsReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/progress:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: watchServerProgress
      tags: [servers]
      summary: Follow the caller's own tool calls on a server
      description: >-
        Each event's data is a ProgressEvent: `connected` first, then a `heartbeat` every 30 seconds and
        the events of calls. An unknown server's stream has no call events.
      responses:
        "200":
          description: The stream.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/resources:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listServerResources
      tags: [servers]
      summary: Ask a connected server for its resources
      responses: &itemList
        "200": {$ref: "#/components/responses/Items"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/resources/read:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: readServerResource
      x-logged: false
      tags: [servers]
      summary: Read a resource
      description: "`data.contents` holds entries with `uri`, `mimeType`, and `text` or `blob`."
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ResourceRead"}
      responses: &mcpResult
        "200": {$ref: "#/components/responses/Result"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/servers/{id}/prompts:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listServerPrompts
      tags: [servers]
      summary: Ask a connected server for its prompts
      responses: *itemList
    post:
      operationId: getServerPrompt
      x-logged: false
      tags: [servers]
      summary: Fill in a prompt
      description: "`data.messages` holds entries with `role` and `content`."
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PromptRequest"}
      responses: *mcpResult
  /api/mcp/servers/{id}/sampling:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: sampleModel
      tags: [sampling]
      summary: Ask the gateway's model for a message
      description: >-
        The server must be connected, and is not contacted. A gateway with no model answers 503.
      x-body-limit: 33554432
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SamplingRequest"}
      responses:
        "200":
          description: The model's message.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SampleReply"}
        default: {$ref: "#/components/responses/Failure"}

  /api/mcp/directory/health:
    post:
      operationId: probeEndpoint
      x-logged: false
      tags: [quality]
      summary: Speak MCP to a URL, and store nothing
      description: It sends no credentials and calls no tool. The URL may lead only where the caller's servers may.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ProbeRequest"}
      responses:
        "200":
          description: What the probe met, whether or not the endpoint works.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ProbeReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/quality:
    post:
      operationId: scoreQuality
      x-logged: false
      tags: [quality]
      summary: Score servers from evidence, and store nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/QualityRequest"}
      responses:
        "200":
          description: A score for each server, in the order of the request.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/QualityList"}
        default: {$ref: "#/components/responses/Failure"}

  /api/mcp/compositions:
    get:
      operationId: listCompositions
      tags: [compositions]
      summary: List compositions, last changed first
      parameters:
        - {name: q, in: query, description: "Text in the name, the description or a tag, in any case.", schema: {type: string, maxLength: 200}}
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/OrganizationQuery"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/All"
      responses:
        "200":
          description: The compositions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CompositionList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createComposition
      tags: [compositions]
      summary: Store a draft, which may be incomplete
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewComposition"}
      responses: &oneComposition
        "200":
          description: The composition, with its draft.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CompositionReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/compositions/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getComposition
      tags: [compositions]
      summary: Read a composition
      responses: *oneComposition
    patch:
      operationId: updateComposition
      tags: [compositions]
      summary: Change the given fields of the draft
      description: The published version stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CompositionChange"}
      responses: *oneComposition
    delete:
      operationId: deleteComposition
      tags: [compositions]
      summary: Remove a composition with its runs, and cancel those that are under way
      responses: *done
  /api/mcp/compositions/{id}/publish:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: publishComposition
      tags: [compositions]
      summary: Check the draft and freeze it as the next version of the tool
      description: A refusal lists each node's problems in `error.fields`, under `nodes.ID`.
      responses: *oneComposition
  /api/mcp/compositions/{id}/run:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: runComposition
      tags: [compositions]
      summary: Start a run with the caller's rights
      description: It answers when the run ends or waits for an approval, and after 45 seconds at the latest.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewCompositionRun"}
      responses: &oneCompositionRun
        "200":
          description: The run, with its trace.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CompositionRunReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/compositions/{id}/runs:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listCompositionRuns
      tags: [compositions]
      summary: List the caller's own runs, newest first, without input, output, error or trace
      parameters:
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: The runs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CompositionRunList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/compositions/{id}/runs/{itemId}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ItemId"
    get:
      operationId: getCompositionRun
      tags: [compositions]
      summary: Read one of the caller's own runs
      responses: *oneCompositionRun
  /api/mcp/compositions/{id}/runs/{itemId}/cancel:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ItemId"
    post:
      operationId: cancelCompositionRun
      tags: [compositions]
      summary: Stop a run and withdraw its approvals
      description: A run that has ended stays as it is.
      responses: *oneCompositionRun
  /api/mcp/sse:
    post:
      operationId: workflowSseRequest
      tags: [mcp]
      summary: POST /mcp, for the published compositions alone
      security: &workflowScope
        - bearerAuth: [mcp]
        - apiKey: [mcp]
        - oauth2: []
        - accessToken: []
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: workflowSseOpenStream
      tags: [mcp]
      summary: Open an event stream for the published compositions
      description: With no session id it opens the HTTP+SSE transport, whose first event names /api/mcp/messages.
      security: *workflowScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: workflowSseEndSession
      tags: [mcp]
      summary: End a session
      security: *workflowScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses
  /api/mcp/messages:
    post:
      operationId: workflowMessagesRequest
      tags: [mcp]
      summary: POST /mcp, for the published compositions alone
      security: *workflowScope
      x-body-limit: 33554432
      parameters: *mcpPostParameters
      requestBody: *mcpBody
      responses: *mcpPostResponses
    get:
      operationId: workflowMessagesOpenStream
      tags: [mcp]
      summary: Open an event stream for the published compositions
      description: With no session id it opens the HTTP+SSE transport, whose first event names /api/mcp/messages.
      security: *workflowScope
      parameters: *mcpSessionParameters
      responses: *mcpGetResponses
    delete:
      operationId: workflowMessagesEndSession
      tags: [mcp]
      summary: End a session
      security: *workflowScope
      parameters: *mcpSessionParameters
      responses: *mcpDeleteResponses

  /api/openapi/parse:
    post:
      operationId: parseDocument
      x-logged: false
      tags: [integrations]
      summary: Read an OpenAPI document's operations, and store nothing
      x-body-limit: 134217728
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DocumentSource"}
      responses:
        "200":
          description: The operations, and what had to be changed or left out.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ParseReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/openapi/integrations:
    get:
      operationId: listIntegrations
      tags: [integrations]
      summary: List REST APIs, last changed first, without their documents
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/OrganizationQuery"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/All"
        - $ref: "#/components/parameters/Brief"
      responses:
        "200":
          description: The integrations.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/IntegrationList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createIntegration
      tags: [integrations]
      summary: Turn a REST API into tools
      x-body-limit: 134217728
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/Brief"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewIntegration"}
      responses:
        "201": {$ref: "#/components/responses/OneIntegration"}
        default: {$ref: "#/components/responses/Failure"}
  /api/openapi/integrations/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getIntegration
      tags: [integrations]
      summary: Read an integration
      parameters:
        - $ref: "#/components/parameters/Brief"
      responses: &oneIntegration
        "200": {$ref: "#/components/responses/OneIntegration"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: updateIntegration
      tags: [integrations]
      summary: Change the given fields of an integration
      x-body-limit: 134217728
      parameters:
        - $ref: "#/components/parameters/Brief"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/IntegrationChange"}
      responses: *oneIntegration
    delete:
      operationId: deleteIntegration
      x-logged: {knownSource: true}
      tags: [integrations]
      summary: Remove an integration
      description: An unknown id succeeds too.
      responses: *done
  /api/openapi/integrations/{id}/refresh:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: refreshIntegration
      tags: [integrations]
      summary: Read an integration's specUrl again
      description: >-
        Each endpoint keeps its `enabled`, `isWrite`, `requiresApproval` and `customName`. A new operation
        is enabled only if the integration took all of the document's operations, or those of its tag.
      responses:
        "200":
          description: What changed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RefreshReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/openapi/integrations/{id}/test:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: testIntegration
      x-logged: false
      tags: [integrations]
      summary: Send the request of one endpoint
      description: It runs even if it is disabled or requires approval, and is recorded in the call log.
      x-body-limit: 33554432
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EndpointTest"}
      responses: &endpointTested
        "200": {$ref: "#/components/responses/EndpointTested"}
        default: {$ref: "#/components/responses/Failure"}
  /api/openapi/test-raw:
    post:
      operationId: testEndpoint
      x-logged: false
      tags: [integrations]
      summary: Send the request of an endpoint that is not stored
      x-body-limit: 33554432
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RawEndpointTest"}
      responses: *endpointTested

  /api/mcp/directory:
    get:
      operationId: searchDirectory
      tags: [directory]
      summary: Find MCP servers
      description: >-
        It searches the gateway's copies of the sources, which it fetches on first use. A source's failure shows in
        `states`, and never fails the reply. Filters ignore case, and ALL is the same as none.
      parameters:
        - $ref: "#/components/parameters/Words"
        - {name: category, in: query, description: "A category or a tag.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: source, in: query, description: "curated, registry, smithery, glama, composio, arcade or mcp.so.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: transport, in: query, description: "SSE or STDIO.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: language, in: query, description: "A language, which a package for its runtime also meets, or unknown.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - $ref: "#/components/parameters/Page"
        - {name: pageSize, in: query, description: "The default is 50, and more than 200 means 200.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: One page. Presets come first, then verified servers, and among those, matches in the name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DirectoryPage"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/directory/plan:
    post:
      operationId: planServer
      tags: [directory]
      summary: Turn an entry into a server's definition
      description: >-
        It stores and starts nothing. Ask without values to learn the inputs, ask again with them, show the
        preview, and send the definition to createServer.
      x-logged: false
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PlanRequest"}
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PlanReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/directory/github:
    get:
      operationId: getRepository
      tags: [directory]
      summary: Read a public GitHub repository's README and latest release
      parameters:
        - {name: repo, in: query, required: true, description: Its URL., schema: {type: string, maxLength: 2000}}
      responses:
        "200":
          description: What GitHub said. If it said nothing, `states` has the reason.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RepositoryReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/skills-feed:
    get:
      operationId: searchSkills
      tags: [directory]
      summary: Find skills
      parameters:
        - $ref: "#/components/parameters/Words"
        - {name: category, in: query, description: "One of the reply's categories, or ALL.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: difficulty, in: query, description: "No source states one, so any value but ALL matches nothing.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: source, in: query, description: "Only smithery lists skills. glama, mcp.so and composio are accepted.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - $ref: "#/components/parameters/Page"
        - {name: pageSize, in: query, description: "Clamped to 10 to 100. The default is 50.", schema: {type: integer}}
      responses:
        "200":
          description: One page, verified skills first and then by stars.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SkillPage"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/presets:
    get:
      operationId: listPresets
      tags: [directory]
      summary: List the well-known servers that come with the gateway
      responses:
        "200":
          description: The presets.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PresetList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/smithery:
    get:
      operationId: browseSmithery
      tags: [directory]
      summary: List Smithery's servers or skills in its own terms, or read one server
      parameters:
        - {name: action, in: query, description: The default is list., schema: {type: string, enum: [list, detail]}}
        - {name: qualifiedName, in: query, description: Required for detail., schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - $ref: "#/components/parameters/Words"
        - {name: type, in: query, description: The default is servers., schema: {type: string, enum: [servers, skills]}}
        - {name: fetchAll, in: query, description: "Sets pageSize to 5,000.", schema: {type: boolean}, x-go-type-skip-optional-pointer: true}
        - $ref: "#/components/parameters/Page"
        - {name: pageSize, in: query, description: "The default is 50, and more than 200 means 200.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: A page of items, or for detail, one object.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SmitheryReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/composio:
    get:
      operationId: listComposioToolkits
      tags: [directory]
      summary: List Composio's toolkits
      responses:
        "200":
          description: The toolkits.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ComposioList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: connectComposio
      tags: [directory]
      summary: Open a Composio session for the caller, and register it as their own server
      description: The server uses the operator's key, which no reply shows. Without a key the answer is 400.
      x-logged: {target: /data/serverId}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ComposioChoice"}
      responses:
        "200":
          description: The connection, even if the server did not answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ComposioReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/mcp/arcade:
    get:
      operationId: listArcadeToolkits
      tags: [directory]
      summary: List Arcade's toolkits
      responses:
        "200":
          description: The toolkits.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ArcadeList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: connectArcade
      tags: [directory]
      summary: Register one of the operator's Arcade gateways as the caller's own server
      description: The server uses the operator's key, which no reply shows. Without a key the answer is 400.
      x-logged: {target: /data/serverId}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ArcadeChoice"}
      responses:
        "200":
          description: The connection, even if the server did not answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ArcadeReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/openapi/directory:
    get:
      operationId: searchApis
      tags: [directory]
      summary: Find OpenAPI documents in APIs.guru
      parameters:
        - $ref: "#/components/parameters/Words"
        - {name: category, in: query, description: "One of the reply's categories, or ALL.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - {name: provider, in: query, description: "A part of the provider's name, or ALL.", schema: {type: string, maxLength: 200}, x-go-type-skip-optional-pointer: true}
        - $ref: "#/components/parameters/Page"
        - {name: limit, in: query, description: "The default is 24, and more than 100 means 100.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ApiPage"}
        default: {$ref: "#/components/responses/Failure"}

  /api/keys:
    get:
      operationId: listKeys
      tags: [accounts]
      summary: List the caller's keys, without their values
      responses:
        "200":
          description: The keys, oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createKey
      x-logged: {personal: true}
      tags: [accounts]
      summary: Make a key for the caller
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewKey"}
      responses:
        "201":
          description: "The key with its value, which is not shown again."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/keys/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: revokeKey
      x-logged: {personal: true}
      tags: [accounts]
      summary: Revoke one of the caller's keys
      description: The next request with that key fails, and its open streams close.
      responses: *done
  /api/logs:
    parameters: &logFilters
      - {name: user, in: query, description: "A user's id, email address or name, or an OAuth client's id.", schema: {type: string, maxLength: 200}}
      - {name: source, in: query, description: "A source's id or slug.", schema: {type: string, maxLength: 200}}
      - {name: tool, in: query, description: "A tool's name at its source, or the operation of a change.", schema: {type: string, maxLength: 200}}
      - {name: outcome, in: query, description: "As in LogEntry.", schema: {type: string, maxLength: 200}}
      - {name: action, in: query, description: "As in LogEntry.", schema: {type: string, maxLength: 200}}
      - {name: via, in: query, description: "As in LogEntry.", schema: {type: string, maxLength: 200}}
      - {name: organizationId, in: query, description: "Only the calls of this organization's sources and the changes to it.", schema: {type: string, maxLength: 200}}
      - {name: since, in: query, description: "Only what started at this time or later.", schema: {type: string, format: date-time}}
      - {name: until, in: query, description: "Only what started before this time.", schema: {type: string, format: date-time}}
    get:
      operationId: listLogs
      tags: [logs]
      summary: Read a page of the log
      description: >-
        People see their own rows, an organization's owners and admins also its rows, and operators all.
        One page searches at most 50,000 rows, so it may be short or empty and still have a `nextCursor`.
      parameters:
        - {name: limit, in: query, description: "100 by default. A value above 1,000 counts as 1,000.", schema: {type: integer, minimum: 1}}
        - {name: cursor, in: query, description: The `nextCursor` of the page before., schema: {type: string, maxLength: 200}}
      responses:
        "200":
          description: "The rows, newest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LogPage"}
        default: {$ref: "#/components/responses/Failure"}
  /api/logs/follow:
    parameters: *logFilters
    get:
      operationId: followLogs
      tags: [logs]
      summary: Stream rows as they are written
      description: >-
        Each event's data is a LogEntry. A write that takes a while comes twice under one `id`: as `unknown`,
        and with its outcome. Event ids are cursors. With no cursor, the stream starts now.
      parameters:
        - {name: cursor, in: query, description: "A page's `followCursor`, or an event's id.", schema: {type: string, maxLength: 200}}
        - {name: Last-Event-ID, in: header, description: Takes precedence over `cursor`., schema: {type: string, maxLength: 200}}
      responses:
        "200":
          description: "The stream. It ends when the credential is revoked or the gateway stops."
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Failure"}
  /api/logs/export:
    parameters: *logFilters
    get:
      operationId: exportLogs
      tags: [logs]
      summary: Export the log as JSON Lines
      responses:
        "200":
          description: "A LogEntry on each line, oldest first. An export that cannot be finished breaks the connection."
          content:
            application/x-ndjson: {}
        default: {$ref: "#/components/responses/Failure"}
  /api/grants:
    get:
      operationId: listGrants
      tags: [accounts]
      summary: List connected clients
      description: The caller's own, or for its owners and admins, all of an organization's when one is named.
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/OrganizationQuery"
      responses:
        "200":
          description: "The grants, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GrantList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/grants/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: revokeGrant
      tags: [accounts]
      summary: Disconnect a client
      description: Its tokens fail from the next request on, and its open streams close.
      responses: *done
  /api/me:
    get:
      operationId: getMe
      tags: [accounts]
      summary: Read the caller's account
      responses:
        "200":
          description: The account.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UserReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/users:
    get:
      operationId: listUsers
      tags: [accounts]
      summary: List every account
      description: For operators.
      responses:
        "200":
          description: "The accounts, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UserList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/users/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    patch:
      operationId: updateUser
      tags: [accounts]
      summary: Change someone's address or whether they are an operator
      description: For operators. The last operator stays one.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UserChange"}
      responses:
        "200":
          description: The account.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UserReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/users/{id}/login-link:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: createLoginLink
      tags: [accounts]
      summary: Make a one-time sign-in link for someone
      description: For operators. It works for an hour, and lets its holder set a new password.
      responses:
        "201":
          description: The link.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LinkReply"}
        default: {$ref: "#/components/responses/Failure"}

  /api/organizations:
    get:
      operationId: listOrganizations
      tags: [organizations]
      summary: List the caller's organizations
      responses:
        "200":
          description: "The organizations, in the order that the caller joined them."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrganizationList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createOrganization
      tags: [organizations]
      summary: Make an organization that the caller owns
      description: For operators.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OrganizationSettings"}
      responses:
        "201":
          description: The organization.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrganizationReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/organizations/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    patch:
      operationId: updateOrganization
      tags: [organizations]
      summary: Rename an organization
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OrganizationSettings"}
      responses:
        "200":
          description: The organization.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrganizationReply"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteOrganization
      tags: [organizations]
      summary: Remove an organization
      description: For its owners, once it has no sources, tasks, hosts or automations. Its keys, grants and clients go with it.
      responses: *done
  /api/organizations/{id}/members:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listMembers
      tags: [organizations]
      summary: List an organization's members
      responses:
        "200":
          description: "The members, in the order that they joined."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/MemberList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/organizations/{id}/members/{itemId}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ItemId"
    patch:
      operationId: updateMember
      tags: [organizations]
      summary: Change a member's role
      description: Only an owner makes or unmakes an owner. The last owner stays one.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/MemberChange"}
      responses: *done
    delete:
      operationId: removeMember
      tags: [organizations]
      summary: Remove a member or leave
      description: >-
        Their keys, grants, invitations, secrets, hosts and automations for this organization are removed, and their open streams
        close.
      responses: *done
  /api/organizations/{id}/invitations:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listInvitations
      tags: [organizations]
      summary: List the open invitations without their links
      responses:
        "200":
          description: "The invitations, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/InvitationList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createInvitation
      tags: [organizations]
      summary: Make a link through which one person joins
      description: It works for 7 days. Only an owner invites an owner.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewInvitation"}
      responses:
        "201":
          description: "The invitation with its link, which is not shown again."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/InvitationReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/organizations/{id}/invitations/{itemId}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ItemId"
    delete:
      operationId: revokeInvitation
      tags: [organizations]
      summary: Withdraw an invitation
      responses: *done
  /api/organizations/{id}/clients:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listClients
      tags: [organizations]
      summary: List an organization's own OAuth clients
      responses:
        "200":
          description: "The clients, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OAuthClientList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createClient
      tags: [organizations]
      summary: Make an OAuth client with a secret
      description: >-
        Without redirect URIs it uses `client_credentials`, and calls the organization's tools as no person.
        With them, members sign in to it.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewOAuthClient"}
      responses:
        "201":
          description: "The client with its secret, which is not shown again."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OAuthClientReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/organizations/{id}/clients/{itemId}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ItemId"
    delete:
      operationId: deleteClient
      tags: [organizations]
      summary: Remove an OAuth client and revoke its tokens
      responses: *done

  /api/configuration:
    get:
      operationId: exportConfiguration
      tags: [configuration]
      summary: Describe one owner's servers, REST APIs, toolsets and compositions
      description: Defaults are left out, and secrets read `__REDACTED__`.
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
        - $ref: "#/components/parameters/OrganizationQuery"
      responses:
        "200":
          description: A configuration that changes nothing when it is applied.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConfigurationReply"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: applyConfiguration
      x-logged: false
      x-body-limit: 134217728
      tags: [configuration]
      summary: Make one owner's entries match a configuration
      description: >-
        All of it is checked first, and a refusal names each fault in `error.fields`. A value sent back as it was
        masked keeps what is stored. A step that fails later does not undo the others. Each is logged as the
        operation that makes such a change alone.
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ConfigurationRequest"}
      responses:
        "200":
          description: What was to change, and what became of it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConfigurationOutcomeReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/toolsets:
    get:
      operationId: listToolsets
      tags: [toolsets]
      summary: List the caller's toolsets and those of their organizations
      responses:
        "200":
          description: "The toolsets, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolsetList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createToolset
      tags: [toolsets]
      summary: Make a toolset
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewToolset"}
      responses:
        "201":
          description: The toolset.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolsetReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/toolsets/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getToolset
      tags: [toolsets]
      summary: Read a toolset
      responses:
        "200":
          description: The toolset.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolsetReply"}
        default: {$ref: "#/components/responses/Failure"}
    patch:
      operationId: updateToolset
      tags: [toolsets]
      summary: Replace the given fields of a toolset
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ToolsetChange"}
      responses:
        "200":
          description: The toolset.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolsetReply"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteToolset
      tags: [toolsets]
      summary: Remove a toolset and the keys that are confined to it
      responses: *done

  /api/approvals:
    get:
      operationId: listApprovals
      tags: [approvals]
      summary: List the held calls that the caller made or may decide
      description: By default those that are pending, approved and not yet run, or still allow their tool.
      parameters:
        - {name: all, in: query, description: List the settled ones too., schema: {type: boolean}}
      responses:
        "200":
          description: "The newest 1,000, newest first. Older allowances follow."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ApprovalList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/approvals/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getApproval
      tags: [approvals]
      summary: Read a held call
      responses:
        "200":
          description: The approval.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ApprovalReply"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: decideApproval
      x-logged: false
      tags: [approvals]
      summary: Approve or deny a held call
      description: For those who manage its source, with another key than the call's or in a signed-in browser.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ApprovalDecision"}
      responses:
        "200":
          description: The approval.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ApprovalReply"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: revokeApproval
      x-logged: false
      tags: [approvals]
      summary: Take back a request or an approval and what it allows
      responses: *done

  /api/hosts:
    get:
      operationId: listHosts
      tags: [hosts]
      summary: List the caller's hosts and those shared with their organizations
      responses:
        "200":
          description: "The hosts, oldest first."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HostList"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: enrollHost
      tags: [hosts]
      summary: Add a host that only the caller may use
      parameters:
        - $ref: "#/components/parameters/OrganizationHeader"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewHost"}
      responses:
        "201":
          description: "The host with its credential, which is not shown again."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HostReply"}
        default: {$ref: "#/components/responses/Failure"}
  /api/hosts/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    patch:
      operationId: updateHost
      tags: [hosts]
      summary: Rename or share a host
      description: For the user who enrolled it. The organization's admins may stop its sharing.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/HostChange"}
      responses:
        "200":
          description: The host.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HostReply"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: removeHost
      tags: [hosts]
      summary: Forget a host and revoke its credential
      description: For the user who enrolled it, and for admins if it is shared. Its files stay on it.
      responses: *done
  /api/host-link:
    get:
      operationId: linkHost
      tags: [hosts]
      summary: The WebSocket by which a host connects
      description: It takes only a host's own credential, which opens nothing else. What it carries is not a public format.
      security:
        - bearerAuth: [link]
      responses:
        "101": {description: The host is online for as long as the connection lasts.}
        default: {$ref: "#/components/responses/Failure"}

  /api/connections:
    get:
      operationId: listConnections
      tags: [connections]
      summary: List the servers and REST APIs that ask the caller for a secret or a sign-in
      responses:
        "200":
          description: "The connections, by slug."
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConnectionList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/connections/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    put:
      operationId: setConnectionSecrets
      x-logged: {personal: true}
      tags: [connections]
      summary: Set the caller's own secrets for a server or a REST API
      description: Secrets that are not named keep their values.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ConnectionSecrets"}
      responses:
        "200":
          description: The connection.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConnectionReply"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: clearConnection
      x-logged: {personal: true}
      tags: [connections]
      summary: Forget the caller's own secrets and sign-in for a server or a REST API
      responses: *done

  /api/auth/oauth2/register:
    post:
      operationId: oauthRegisterClient
      tags: [oauth]
      summary: Register a client (RFC 7591)
      description: >-
        Anyone may, 60 times a minute from one address. Grant types that the gateway lacks are left out.
        A registration that no user has allowed is removed after a day.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClientMetadata"}
      responses:
        "201":
          description: What was registered.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClientRegistration"}
        default: {$ref: "#/components/responses/OAuthRefusal"}
  /api/auth/oauth2/authorize:
    get:
      operationId: oauthAuthorize
      tags: [oauth]
      summary: Ask a user to allow a client
      description: >-
        `client_id`, `response_type=code`, `code_challenge` and `code_challenge_method=S256` are needed.
        The schemas do not say so, because those faults are reported at the client's redirect URI.
      security: []
      parameters:
        - {name: client_id, in: query, description: "A registered id, or the https URL of a metadata document.", schema: &queryText {type: string, maxLength: 4096}}
        - {name: redirect_uri, in: query, description: It may be left out if the client has only one., schema: *queryText}
        - {name: response_type, in: query, schema: *queryText}
        - {name: code_challenge, in: query, schema: *queryText}
        - {name: code_challenge_method, in: query, schema: *queryText}
        - {name: scope, in: query, description: Unknown scopes are left out., schema: *queryText}
        - {name: state, in: query, schema: *queryText}
        - {name: nonce, in: query, schema: *queryText}
        - {name: prompt, in: query, schema: *queryText}
        - {name: max_age, in: query, schema: *queryText}
        - name: resource
          in: query
          description: The URL of the one endpoint that the token will open. The default is /mcp.
          schema: {type: array, items: *queryText}
      responses:
        "302":
          description: To the consent page, or with an error to the client.
          headers:
            Location: {required: true, schema: {type: string}}
        default:
          description: A page that says why the client or its redirect URI is not accepted.
          content:
            text/html: {}
  /api/auth/oauth2/token:
    post:
      operationId: oauthToken
      tags: [oauth]
      summary: Get tokens
      description: A client with a secret sends it here or by HTTP Basic authentication.
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {$ref: "#/components/schemas/TokenRequest"}
      responses:
        "200":
          description: The tokens.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TokenResponse"}
        default: {$ref: "#/components/responses/OAuthRefusal"}
  /api/auth/oauth2/revoke:
    post:
      operationId: oauthRevoke
      tags: [oauth]
      summary: Revoke a token (RFC 7009)
      description: A refresh token takes its whole grant with it.
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {$ref: "#/components/schemas/RevocationRequest"}
      responses:
        "200": {description: The token is no longer valid or never was.}
        default: {$ref: "#/components/responses/OAuthRefusal"}
  /api/auth/oauth2/userinfo:
    get:
      operationId: oauthUserinfo
      tags: [oauth]
      summary: Say whom a credential acts for (OpenID Connect)
      security: &anyScope
        - bearerAuth: []
        - apiKey: []
        - oauth2: []
      responses: &userinfo
        "200":
          description: The claims that the token's scopes allow. A key gets all.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UserInfo"}
        default: {$ref: "#/components/responses/OAuthRefusal"}
    post:
      operationId: oauthUserinfoByPost
      tags: [oauth]
      summary: The same as GET
      security: *anyScope
      responses: *userinfo

  /.well-known/oauth-protected-resource:
    get:
      operationId: getProtectedResourceMetadata
      tags: [discovery]
      summary: Where to sign in to the gateway (RFC 9728)
      security: []
      responses: &resourceMetadata
        "200": {$ref: "#/components/responses/ResourceDescription"}
        default: {$ref: "#/components/responses/Problem"}
  /.well-known/oauth-protected-resource/{path}:
    parameters:
      - $ref: "#/components/parameters/EndpointPath"
    get:
      operationId: getEndpointResourceMetadata
      tags: [discovery]
      summary: Where to sign in to one endpoint
      security: []
      responses: *resourceMetadata
  /.well-known/oauth-authorization-server:
    get:
      operationId: getAuthorizationServerMetadata
      tags: [discovery]
      summary: The authorization server's metadata (RFC 8414)
      security: []
      responses: &issuerMetadata
        "200": {$ref: "#/components/responses/IssuerDescription"}
        default: {$ref: "#/components/responses/Problem"}
  /.well-known/oauth-authorization-server/{path}:
    parameters:
      - $ref: "#/components/parameters/EndpointPath"
    get:
      operationId: getEndpointAuthorizationServerMetadata
      tags: [discovery]
      summary: The same for clients that append their endpoint's path
      security: []
      responses: *issuerMetadata
  /.well-known/openid-configuration:
    get:
      operationId: getOpenIdConfiguration
      tags: [discovery]
      summary: The same as OpenID Connect names it
      security: []
      responses: *issuerMetadata
  /.well-known/openid-configuration/{path}:
    parameters:
      - $ref: "#/components/parameters/EndpointPath"
    get:
      operationId: getEndpointOpenIdConfiguration
      tags: [discovery]
      summary: The same for clients that append their endpoint's path
      security: []
      responses: *issuerMetadata
  /.well-known/oauth-client.json:
    get:
      operationId: getClientMetadata
      tags: [discovery]
      summary: How the gateway describes itself when it signs in to a server
      security: []
      responses:
        "200":
          description: A client ID metadata document.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClientMetadata"}
        default: {$ref: "#/components/responses/Problem"}
  /api/auth/jwks:
    get:
      operationId: getJwks
      tags: [discovery]
      summary: The public key of ID tokens
      security: []
      responses:
        "200":
          description: A JSON Web Key Set.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeySet"}
        default: {$ref: "#/components/responses/Problem"}
  /auth.md:
    get:
      operationId: getAuthGuide
      tags: [discovery]
      summary: The steps by which an agent gets a token
      security: []
      responses:
        "200":
          description: The guide.
          content:
            text/markdown: {}
        default: {$ref: "#/components/responses/Problem"}
  /.well-known/mcp/server-card.json:
    get:
      operationId: getMcpServerCard
      tags: [discovery]
      summary: The MCP server card
      security: []
      responses:
        "200":
          description: Where the endpoint is and how to sign in. It lists built-in tools only.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/McpServerCard"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      operationId: getOpenApiSpec
      tags: [discovery]
      summary: This contract
      security: []
      responses:
        "200":
          description: The contract as JSON.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OpenApiDocument"}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getLiveness
      tags: [discovery]
      summary: Whether the process answers
      security: []
      responses: &probe
        "200":
          description: It does.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Probe"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [discovery]
      summary: Whether the database answers too, and the gateway is not shutting down
      security: []
      responses: *probe
  /metrics:
    get:
      operationId: getPrometheusMetrics
      tags: [logs]
      summary: This process's metrics, for an operator
      security:
        - bearerAuth: [metrics]
        - apiKey: [metrics]
      responses:
        "200":
          description: Prometheus's text format, version 0.0.4.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearerAuth: {type: http, scheme: bearer, description: An API key.}
    apiKey: {type: apiKey, in: header, name: x-api-key, description: The same key in a header of its own.}
    accessToken:
      type: http
      scheme: bearer
      description: The gateway's MCP_ACCESS_TOKEN. It runs the first operator's published compositions and opens nothing else.
    session:
      type: apiKey
      in: cookie
      name: __Host-toolyard
      description: >-
        A signed-in browser, from the gateway's own pages only. Over plain HTTP the name has no prefix,
        and it ends in -PORT if the gateway's URL has one.
    oauth2:
      type: oauth2
      description: An access token calls tools at the one endpoint that it was issued for.
      flows:
        authorizationCode:
          authorizationUrl: /api/auth/oauth2/authorize
          tokenUrl: /api/auth/oauth2/token
          scopes:
            mcp: Call tools.
            hosts: Run commands on the user's hosts. Only the user can add it, on the consent page.
            openid: Get an ID token.
            profile: Read the user's name.
            email: Read the user's email address.
            offline_access: Accepted; the client's grant types decide whether it gets refresh tokens.
        clientCredentials:
          tokenUrl: /api/auth/oauth2/token
          scopes: {mcp: Call tools.}

  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, maxLength: 200}}
    ItemId:
      name: itemId
      in: path
      required: true
      description: The id of the user, the invitation, the client or the run.
      schema: {type: string, maxLength: 200}
    EndpointPath:
      name: path
      in: path
      required: true
      description: An endpoint's path with its slashes, such as mcp/servers/ID.
      schema: {type: string, maxLength: 500}
    OrganizationHeader:
      name: X-Organization-Id
      in: header
      description: Takes precedence over `organizationId`. The caller must be a member.
      schema: {type: string, maxLength: 200}
    OrganizationQuery: {name: organizationId, in: query, schema: {type: string, maxLength: 200}}
    Limit: {name: limit, in: query, description: A value above 200 counts as 200., schema: {type: integer, minimum: 1}}
    All:
      name: all
      in: query
      description: List the personal entries and those of the key's organization together, as /mcp does.
      schema: {type: boolean}
    Brief:
      name: brief
      in: query
      description: Leave `endpoints` and `rawSpec` out of the reply.
      schema: {type: boolean}
    Words:
      name: q
      in: query
      description: Words that must all occur, in any case.
      schema: {type: string, maxLength: 200}
      x-go-type-skip-optional-pointer: true
    Page: {name: page, in: query, description: The first is 1., schema: {type: integer, minimum: 1}}
    McpSessionId:
      name: Mcp-Session-Id
      in: header
      description: From the reply to `initialize`. Handshake revisions only.
      schema: {type: string, maxLength: 1000}
    McpProtocolVersion:
      name: Mcp-Protocol-Version
      in: header
      schema: {type: string, maxLength: 100}
    McpMethod:
      name: Mcp-Method
      in: header
      description: The body's method. Revision 2026-07-28 requires it.
      schema: {type: string, maxLength: 200}
    McpName:
      name: Mcp-Name
      in: header
      description: The body's `params.name` or `params.uri`. Revision 2026-07-28 requires it.
      schema: {type: string, maxLength: 32768}
    StreamSessionId:
      name: sessionId
      in: query
      description: Names the stream that gets the reply, in the HTTP+SSE transport.
      schema: {type: string, maxLength: 200}

  headers:
    RateLimitLimit: {description: Requests allowed in a window., schema: {type: integer}}
    RateLimitRemaining: {description: Requests left in this window., schema: {type: integer}}
    RateLimitReset: {description: Seconds until the next window., schema: {type: integer}}
    RateLimitPolicy: {description: "The limit and the window's seconds, as in 600;w=60.", schema: {type: string}}

  responses:
    McpReply:
      description: The reply, or a stream of messages that ends with it.
      headers:
        Mcp-Session-Id: {description: Sent with the reply to `initialize`., schema: {type: string}}
        RateLimit-Limit: {$ref: "#/components/headers/RateLimitLimit"}
        RateLimit-Remaining: {$ref: "#/components/headers/RateLimitRemaining"}
        RateLimit-Reset: {$ref: "#/components/headers/RateLimitReset"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/JsonRpcReply"}
        text/event-stream:
          schema: {type: string}
    McpStream:
      description: An event stream, or the endpoint's description.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/McpServerCard"}
        text/event-stream:
          schema: {type: string}
    McpRefusal:
      description: A protocol fault as a JSON-RPC error, or any other refusal as an Error.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/McpFault"}
    Unauthorized:
      description: The credential is missing or not valid here. The header names the resource metadata.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    RateLimited:
      description: This key or grant has used up its requests for the window.
      headers:
        Retry-After: {required: true, description: Seconds to wait., schema: {type: integer}}
        RateLimit-Limit: {$ref: "#/components/headers/RateLimitLimit"}
        RateLimit-Remaining: {$ref: "#/components/headers/RateLimitRemaining"}
        RateLimit-Reset: {$ref: "#/components/headers/RateLimitReset"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Problem:
      description: The request was refused.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    OAuthRefusal:
      description: The request was refused.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/OAuthError"}
    ResourceDescription:
      description: The resource and its authorization server.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ProtectedResourceMetadata"}
    IssuerDescription:
      description: The authorization server's endpoints and abilities.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/AuthorizationServerMetadata"}
    Failure:
      description: The request was refused, or it failed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/FailureReply"}
    Done:
      description: It is done.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/DoneReply"}
    OneServer:
      description: The server.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ServerReply"}
    OneIntegration:
      description: The integration.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/IntegrationReply"}
    EndpointTested:
      description: What was sent and what came back, also when the API failed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/EndpointTestReply"}
    Items:
      description: Every page of the list, each entry as the server sent it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ItemList"}
    Result:
      description: The result as the server sent it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ResultReply"}

  schemas:
    RawObject:
      type: object
      description: A JSON object that passes through unchanged.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    RawValue:
      description: Any JSON value, which passes through unchanged.
      type: [object, array, string, number, boolean, "null"]
      items: {}
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true

    ErrorDetail:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "A name that programs can rely on, such as NOT_FOUND."}
        message: {type: string, description: The cause.}
        hint: {type: string, description: "The cure, where one is known.", x-go-type-skip-optional-pointer: true}
        approvalId: {type: string, description: "With APPROVAL_REQUIRED, what the call waits for.", x-go-type-skip-optional-pointer: true}
        fields:
          type: object
          description: For invalid input, what is wrong at each dotted path.
          additionalProperties: {type: array, items: {type: string}}
          x-go-type-skip-optional-pointer: true
    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/ErrorDetail"}
    FailureReply:
      type: object
      required: [success, error]
      properties:
        success: {type: boolean}
        error: {$ref: "#/components/schemas/ErrorDetail"}
    DoneReply:
      type: object
      required: [success]
      properties:
        success: {type: boolean}

    JsonRpcRequest:
      type: object
      description: A request, or a notification if it has no id.
      required: [jsonrpc, method]
      properties:
        jsonrpc: {type: string, enum: ["2.0"], x-go-type: string}
        id: {type: [string, number], x-go-type: json.RawMessage, x-go-type-skip-optional-pointer: true}
        method: {type: string, minLength: 1, maxLength: 200}
        params: {type: [object, "null"], x-go-type: json.RawMessage, x-go-type-skip-optional-pointer: true, x-omitempty: true}
    JsonRpcResponse:
      type: object
      description: The answer to a request. It has a result or an error.
      required: [jsonrpc]
      # Written as a negation, since an anyOf here would turn the generated struct into a union.
      not:
        anyOf:
          - required: [method]
          - not: {anyOf: [{required: [result]}, {required: [error]}]}
      properties:
        jsonrpc: {type: string, enum: ["2.0"], x-go-type: string}
        id: {type: [string, number, "null"], x-go-type: json.RawMessage, x-go-type-skip-optional-pointer: true}
        result: {$ref: "#/components/schemas/RawObject"}
        error: {$ref: "#/components/schemas/JsonRpcError"}
    JsonRpcError:
      type: object
      required: [code, message]
      properties:
        code: {type: integer}
        message: {type: string}
        data: {$ref: "#/components/schemas/RawValue"}
    JsonRpcMessage:
      anyOf:
        - $ref: "#/components/schemas/JsonRpcRequest"
        - $ref: "#/components/schemas/JsonRpcResponse"
    JsonRpcBatch:
      type: array
      description: Each message in a batch counts against the rate limit.
      minItems: 1
      maxItems: 100
      items: {$ref: "#/components/schemas/JsonRpcMessage"}
    JsonRpcPayload:
      description: Clients of the handshake revisions also send responses and batches.
      anyOf:
        - $ref: "#/components/schemas/JsonRpcRequest"
        - $ref: "#/components/schemas/JsonRpcResponse"
        - $ref: "#/components/schemas/JsonRpcBatch"
    JsonRpcReply:
      anyOf:
        - $ref: "#/components/schemas/JsonRpcResponse"
        - $ref: "#/components/schemas/JsonRpcBatch"
    McpFault:
      anyOf:
        - $ref: "#/components/schemas/JsonRpcResponse"
        - $ref: "#/components/schemas/Error"

    McpServerCard:
      type: object
      required: [name, description, version, serverUrl, transport, protocolVersions, documentationUrl, authentication, tools]
      properties:
        name: {type: string}
        description: {type: string}
        version: {type: string}
        serverUrl: {type: string}
        transport: {type: string, enum: [streamable-http], x-go-type: string}
        protocolVersions: {type: array, items: {type: string}}
        documentationUrl: {type: string}
        authentication: {$ref: "#/components/schemas/CardAuthentication"}
        tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
    CardAuthentication:
      type: object
      required: [type, resourceMetadataUrl, walkthrough]
      properties:
        type: {type: string}
        resourceMetadataUrl: {type: string}
        walkthrough: {type: string, description: The URL of /auth.md.}
    OpenApiDocument:
      type: object
      required: [openapi, info, paths]
      x-go-type: json.RawMessage
    Probe:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok], x-go-type: string}

    Tool:
      type: object
      description: An MCP tool definition. Members beyond these pass through.
      required: [name, inputSchema]
      properties:
        name: {type: string}
        title: {type: string, x-go-type-skip-optional-pointer: true}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        inputSchema: {$ref: "#/components/schemas/RawObject"}
        outputSchema: {$ref: "#/components/schemas/RawObject"}
        annotations: {$ref: "#/components/schemas/ToolAnnotations"}
    ToolAnnotations:
      type: object
      properties:
        title: {type: string}
        readOnlyHint: {type: boolean}
        destructiveHint: {type: boolean}
        idempotentHint: {type: boolean}
        openWorldHint: {type: boolean}
    ToolPage:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Tool"}}
        nextCursor: {type: string, description: Absent on the last page., x-go-type-skip-optional-pointer: true}
    ToolCall:
      type: object
      properties:
        wait: {type: boolean, description: Whether a call that is held for approval waits up to 45 seconds. The default is true.}
        arguments: {$ref: "#/components/schemas/RawObject"}
    ToolResult:
      type: object
      description: An MCP tool result. Members beyond these pass through.
      properties:
        content: {type: array, items: {$ref: "#/components/schemas/RawObject"}, x-go-type-skip-optional-pointer: true}
        structuredContent: {$ref: "#/components/schemas/RawValue"}
        isError: {type: boolean, x-go-type-skip-optional-pointer: true}
    ToolCallReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ToolResult"}

    Transport:
      type: string
      description: SSE means remote, over Streamable HTTP or HTTP+SSE. STDIO means a child process.
      enum: [SSE, STDIO]
    ServerStatus:
      type: string
      description: CONNECTED also covers a server that is stopped while idle and starts on the next call.
      enum: [CONNECTED, DISCONNECTED, ERROR]
    SourceName: {type: string, minLength: 2, maxLength: 100}
    EndpointUrl:
      type: [string, "null"]
      description: For SSE, an http or https URL of at most 2,000 characters. STDIO ignores it.
      x-omitempty: true
    Command:
      type: [string, "null"]
      description: >-
        For STDIO, 3 to 500 characters, split into words at spaces outside quotes. No shell sees it.
        SSE ignores it.
      x-omitempty: true
    Args:
      type: [array, "null"]
      description: For STDIO, words that follow those of `command`, each taken as it is.
      maxItems: 200
      items: {type: string, maxLength: 32768}
      x-omitempty: true
    Headers:
      type: [object, "null"]
      description: >-
        For SSE, sent with each request. For STDIO, another name for `env`. In a value, {{user.NAME}} stands
        for a secret that each user sets for themselves.
      maxProperties: 20
      additionalProperties: {type: string, maxLength: 32768}
      x-omitempty: true
    Env:
      type: [object, "null"]
      description: For STDIO, variables added to the few that a child inherits.
      maxProperties: 200
      additionalProperties: {type: string, maxLength: 32768}
      x-omitempty: true
    Cwd:
      type: [string, "null"]
      description: For STDIO, the absolute path where the child starts. The default is the home directory.
      maxLength: 4096
      x-omitempty: true
    Shared:
      type: boolean
      description: All users share one child or session. By default each has their own.
    Roots:
      type: boolean
      description: >-
        Offer clients' roots to a server of a handshake revision, with one child or session for each set
        of roots. Only an operator may set it.
    IdleTimeout:
      type: integer
      description: Seconds without use before the child or session is stopped; 0 means never. The default is 600.
      minimum: 0
      maximum: 31536000
    CallTimeout:
      type: integer
      description: Seconds that a call may go without a result or progress. The default is 120.
      minimum: 1
      maximum: 86400
    MaxInFlight:
      type: integer
      description: Calls that it may have at once from each replica. More are refused with OVERLOADED. The default is 1024.
      minimum: 1
      maximum: 100000
    UpstreamClient:
      type: object
      description: >-
        For SSE, how the gateway signs in where it cannot register itself. An empty object removes it. The
        client is used only with `issuer`, which defaults to the one that the server first names.
      properties:
        clientId: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        clientSecret: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        issuer: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        scope: {type: string, maxLength: 2000, description: Replaces the scopes that the server asks for., x-go-type-skip-optional-pointer: true}
    ApprovalLevel:
      type: string
      description: >-
        Which calls are held for approval. The default is writes for a REST API, destructive for an
        organization's server and none for a personal one.
      enum: [none, destructive, writes, all]
    ApprovalOverrides:
      type: object
      description: Whether a tool needs approval whatever the level, by the server's own name for it.
      maxProperties: 1000
      additionalProperties: {type: boolean}
    SetupUrl:
      type: string
      description: Set while the caller has yet to sign in or to give a secret. It is the page for that.
      x-go-type-skip-optional-pointer: true
    NewServer:
      type: object
      required: [name, transport]
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        transport: {$ref: "#/components/schemas/Transport"}
        endpointUrl: {$ref: "#/components/schemas/EndpointUrl", x-omitempty: false}
        command: {$ref: "#/components/schemas/Command", x-omitempty: false}
        args: {$ref: "#/components/schemas/Args"}
        headers: {$ref: "#/components/schemas/Headers", x-omitempty: false}
        env: {$ref: "#/components/schemas/Env"}
        oauth: {$ref: "#/components/schemas/UpstreamClient"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        approvalOverrides: {$ref: "#/components/schemas/ApprovalOverrides"}
        cwd: {$ref: "#/components/schemas/Cwd"}
        shared: {$ref: "#/components/schemas/Shared"}
        roots: {$ref: "#/components/schemas/Roots"}
        autoUpdate: {$ref: "#/components/schemas/AutoUpdate"}
        idleTimeout: {$ref: "#/components/schemas/IdleTimeout"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
        publicOnly:
          type: boolean
          description: For a URL that a stranger wrote. It may lead to no private address, even if an operator sends it.
          x-go-type-skip-optional-pointer: true
        connectOnCreate: {type: [boolean, "null"], description: The default is false., x-omitempty: true}
        organizationId: {type: [string, "null"], maxLength: 200, description: Absent means personal., x-omitempty: true}
    ServerChange:
      type: object
      description: >-
        Give at least one field. A value sent back as it was masked keeps what is stored. A new origin
        in `endpointUrl` drops the stored headers, `oauth` and every user's own secrets.
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        endpointUrl: {$ref: "#/components/schemas/EndpointUrl"}
        command: {$ref: "#/components/schemas/Command"}
        args: {$ref: "#/components/schemas/Args"}
        headers: {$ref: "#/components/schemas/Headers"}
        env: {$ref: "#/components/schemas/Env"}
        clearHeaders: {type: boolean, description: "Remove all headers or variables, even if some are given."}
        oauth: {$ref: "#/components/schemas/UpstreamClient"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        approvalOverrides: {$ref: "#/components/schemas/ApprovalOverrides"}
        cwd: {$ref: "#/components/schemas/Cwd"}
        shared: {$ref: "#/components/schemas/Shared"}
        roots: {$ref: "#/components/schemas/Roots"}
        autoUpdate: {$ref: "#/components/schemas/AutoUpdate"}
        idleTimeout: {$ref: "#/components/schemas/IdleTimeout"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
    Server:
      type: object
      description: >-
        Credentials read `__REDACTED__`. A member who may not change the server sees only the program's
        name or the URL's origin.
      required: [id, slug, userId, organizationId, name, transport, endpointUrl, command, args, headers, env, cwd,
        shared, roots, idleTimeout, callTimeout, status, cachedTools, problems, lastError, stderr, createdAt, updatedAt,
        autoUpdate, waitingUpdates, maxInFlight, toolCount, approvalCount]
      properties:
        id: {type: string}
        slug: {type: string, description: "Fixed at creation. On /mcp a tool is named <slug>__<tool>."}
        userId: {type: string}
        organizationId: {type: [string, "null"]}
        name: {type: string}
        transport: {$ref: "#/components/schemas/Transport"}
        endpointUrl: {type: [string, "null"]}
        command: {type: [string, "null"]}
        args: {type: array, items: {type: string}}
        headers: {type: [object, "null"], additionalProperties: {type: string}}
        env: {type: [object, "null"], additionalProperties: {type: string}}
        cwd: {type: [string, "null"]}
        shared: {type: boolean}
        roots: {type: boolean}
        autoUpdate: {type: boolean}
        provider:
          type: string
          description: Set for a server that uses the operator's key for composio or arcade. It cannot be edited or exported.
          x-go-type-skip-optional-pointer: true
        waitingUpdates: {type: array, description: The ids of the updates that wait and that the caller may see., items: {type: string}}
        idleTimeout: {type: integer}
        callTimeout: {type: integer}
        maxInFlight: {type: integer}
        oauth: {$ref: "#/components/schemas/UpstreamClient"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        approvalOverrides: {$ref: "#/components/schemas/ApprovalOverrides"}
        status: {$ref: "#/components/schemas/ServerStatus"}
        setupUrl: {$ref: "#/components/schemas/SetupUrl"}
        cachedTools: {type: array, items: {$ref: "#/components/schemas/CachedTool"}}
        toolCount: {type: integer, description: It leaves out the tool that only asks a user to connect.}
        approvalCount: {type: integer, description: The tools that require approval.}
        problems: {type: array, items: {$ref: "#/components/schemas/ListProblem"}}
        lastError: {type: [string, "null"]}
        stderr: {type: array, description: The last lines that the caller's child wrote there., items: {type: string}}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    CachedTool:
      type: object
      required: [name, publicName, inputSchema, isWrite, requiresApproval]
      properties:
        name: {type: string}
        publicName: {type: string, description: The tool's name on /mcp.}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        inputSchema: {$ref: "#/components/schemas/RawObject"}
        annotations: {$ref: "#/components/schemas/ToolAnnotations"}
        isWrite: {type: boolean, description: True unless the tool declares readOnlyHint.}
        requiresApproval: {type: boolean, description: Whether the gateway holds its calls for approval.}
    ListProblem:
      type: object
      description: An entry in one of the server's lists that would trouble clients.
      required: [name, reason, leftOut]
      properties:
        name: {type: string}
        reason: {type: string}
        leftOut: {type: boolean}
    ServerReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Server"}
    ServerList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Server"}}

    AutoUpdate:
      type: boolean
      description: >-
        Apply changes in the server's tools at once. The default is true for a personal server and false for
        an organization's. Turning it on applies what waits.
    UpdateStatus: {type: string, enum: [waiting, applied]}
    Update:
      type: object
      description: A change in a server's tools.
      required: [id, serverId, serverName, serverSlug, userId, status, detectedAt, appliedAt, appliedBy, changes,
        affectedSkillIds, affectedSkillNames]
      properties:
        id: {type: string}
        serverId: {type: string}
        serverName: {type: string}
        serverSlug: {type: string}
        userId: {type: [string, "null"], description: Set if it changes only what the server lists for this user.}
        status: {$ref: "#/components/schemas/UpdateStatus"}
        detectedAt: {type: string, format: date-time}
        appliedAt: {type: [string, "null"], format: date-time}
        appliedBy: {type: [string, "null"], description: "A user's id, or null if no person applied it."}
        changes: {type: array, items: {$ref: "#/components/schemas/ToolChange"}}
        affectedSkillIds: {type: array, description: Always empty., items: {type: string}}
        affectedSkillNames: {type: array, description: Always empty., items: {type: string}}
    ToolChange:
      type: object
      description: One tool's change. `oldDef` is null for an added tool, and `newDef` for a removed one.
      required: [toolName, kind, oldDef, newDef, summary]
      properties:
        toolName: {type: string}
        kind:
          type: string
          description: The first of these that applies.
          enum: [added, removed, schema_changed, description_changed, metadata_changed]
        oldDef: {$ref: "#/components/schemas/RawValue"}
        newDef: {$ref: "#/components/schemas/RawValue"}
        summary: {type: string}
    UpdateList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Update"}}
    UpdateChoice:
      type: object
      required: [updateId]
      properties:
        updateId: {type: string, minLength: 1, maxLength: 200}
        toolNames:
          type: array
          description: Apply only these tools' changes, by the server's own names. The default is all.
          minItems: 1
          items: {type: string}
          x-go-type-skip-optional-pointer: true
    UpdateOutcome:
      type: object
      required: [updateId, changesApplied, skillsUpdated, errors]
      properties:
        updateId: {type: string}
        changesApplied: {type: integer}
        remainingUpdateId: {type: string, description: The update that holds the changes that still wait., x-go-type-skip-optional-pointer: true}
        skillsUpdated: {type: integer, description: Always 0.}
        errors: {type: array, description: One for each of `toolNames` that the update does not change., items: {type: string}}
    UpdateOutcomeReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/UpdateOutcome"}

    ToolTest:
      type: object
      required: [toolName]
      properties:
        toolName: {type: string, minLength: 1}
        arguments: {$ref: "#/components/schemas/RawObject"}
    ToolTestOutcome:
      type: object
      required: [ok, toolName, serverId, durationMs, content]
      properties:
        ok: {type: boolean}
        toolName: {type: string}
        serverId: {type: string}
        durationMs: {type: integer, format: int64}
        content: {type: array, items: {$ref: "#/components/schemas/RawObject"}}
        output: {$ref: "#/components/schemas/RawObject"}
        error: {type: string, x-go-type-skip-optional-pointer: true}
    ToolTestReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ToolTestOutcome"}
    HealthStatus:
      type: string
      description: A server is degraded when it answers with an error, or takes more than 2 seconds.
      enum: [available, degraded, unavailable]
    Health:
      type: object
      required: [serverId, status, latencyMs, toolCount]
      properties:
        serverId: {type: string}
        status: {$ref: "#/components/schemas/HealthStatus"}
        latencyMs: {type: integer, format: int64}
        toolCount: {type: integer}
        message: {type: string, x-go-type-skip-optional-pointer: true}
    HealthReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Health"}
    CircuitState:
      type: string
      description: OPEN while a failed server waits for its next start, and HALF_OPEN once that is due.
      enum: [CLOSED, OPEN, HALF_OPEN]
    Circuit:
      type: object
      required: [state, successRate, totalCalls, openedAt]
      properties:
        state: {$ref: "#/components/schemas/CircuitState"}
        successRate: {type: number, format: double, description: "The share of tool calls that got a result; 1 before any call."}
        totalCalls: {type: integer, format: int64}
        openedAt: {type: [string, "null"], format: date-time}
    Metrics:
      type: object
      required: [serverId, name, status, cachedToolCount, running, updatedAt, circuit]
      properties:
        serverId: {type: string}
        name: {type: string}
        status: {$ref: "#/components/schemas/ServerStatus"}
        cachedToolCount: {type: integer}
        running: {type: integer, description: Children or sessions that are open now.}
        updatedAt: {type: string, format: date-time}
        circuit: {$ref: "#/components/schemas/Circuit"}
    MetricsReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Metrics"}
    ProgressEventType:
      type: string
      enum: [connected, heartbeat, started, progress, completed, failed]
    ProgressEvent:
      type: object
      required: [type, timestamp]
      properties:
        type: {$ref: "#/components/schemas/ProgressEventType"}
        timestamp: {type: integer, format: int64, description: Milliseconds since 1970.}
        serverId: {type: string, x-go-type-skip-optional-pointer: true}
        operation: {type: string, x-go-type-skip-optional-pointer: true}
        detail: {type: string, description: The tool's name., x-go-type-skip-optional-pointer: true}
        progress: {type: number, format: double, description: "From 0 to 100, when the tool gives a total."}
        message: {type: string, x-go-type-skip-optional-pointer: true}
        error: {type: string, x-go-type-skip-optional-pointer: true}
    ItemList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/RawObject"}}
    ResourceRead:
      type: object
      required: [uri]
      properties:
        uri: {type: string, minLength: 1}
    PromptRequest:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1}
        arguments: {type: object, additionalProperties: {type: string}, x-go-type-skip-optional-pointer: true}
    ResultReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/RawObject"}

    SamplingRole: {type: string, enum: [user, assistant]}
    SamplingContentType: {type: string, enum: [text, image, audio]}
    SamplingContent:
      type: object
      description: Text needs `text`. An image or audio needs `data` and `mimeType`, and the role `user`.
      required: [type]
      properties:
        type: {$ref: "#/components/schemas/SamplingContentType"}
        text: {type: string}
        data: {type: string, description: Base64., x-go-type-skip-optional-pointer: true}
        mimeType: {type: string, maxLength: 100, x-go-type-skip-optional-pointer: true}
    SamplingMessage:
      type: object
      required: [role, content]
      properties:
        role: {$ref: "#/components/schemas/SamplingRole"}
        content: {$ref: "#/components/schemas/SamplingContent"}
    SamplingRequest:
      type: object
      required: [messages]
      properties:
        messages: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/SamplingMessage"}}
        systemPrompt: {type: string, x-go-type-skip-optional-pointer: true}
        temperature: {type: number, format: double, minimum: 0, maximum: 2, description: Absent means the endpoint's default.}
        maxTokens: {type: integer, minimum: 1, maximum: 128000, description: "Absent means 4,096."}
        stopSequences:
          type: array
          maxItems: 100
          items: {type: string, minLength: 1, maxLength: 1000}
          x-go-type-skip-optional-pointer: true
    StopReason:
      type: string
      description: Most endpoints do not say that they met a stop sequence, which then reads `end_turn`.
      enum: [end_turn, max_tokens, stop_sequence, refusal]
    Sample:
      type: object
      required: [model, role, content, stopReason]
      properties:
        model: {type: string}
        role: {$ref: "#/components/schemas/SamplingRole"}
        content: {$ref: "#/components/schemas/SamplingContent"}
        stopReason: {$ref: "#/components/schemas/StopReason"}
    SampleReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Sample"}

    ProbeRequest:
      type: object
      required: [endpointUrl]
      properties:
        endpointUrl: {type: string, minLength: 1, maxLength: 2000}
    ProbeStatus:
      type: string
      description: >-
        `healthy` speaks MCP promptly. `degraded` answers HTTP, but is slow, wants a sign-in, fails or is no MCP
        server. `unreachable` gave no answer, or has an address that the caller may not reach.
      enum: [healthy, degraded, unreachable]
    EndpointHealth:
      type: object
      required: [status, statusCode, latencyMs, endpointUrl, needsSignIn]
      properties:
        status: {$ref: "#/components/schemas/ProbeStatus"}
        statusCode: {type: integer, description: "The HTTP status, or 0 if there was none."}
        latencyMs: {type: integer, format: int64, description: "The mean of three pings, or else the time until the probe failed."}
        endpointUrl: {type: string, description: "The URL, with its credentials masked."}
        needsSignIn: {type: boolean, description: It answered 401.}
        error: {type: string, x-go-type-skip-optional-pointer: true}
        protocolVersion: {type: string, x-go-type-skip-optional-pointer: true}
        serverName: {type: string, x-go-type-skip-optional-pointer: true}
        toolCount: {type: integer}
    ProbeReply:
      type: object
      required: [success, reachable, data]
      properties:
        success: {type: boolean}
        reachable: {type: boolean, description: True unless the status is `unreachable`.}
        data: {$ref: "#/components/schemas/EndpointHealth"}

    QualitySubject:
      type: object
      description: >-
        If `id` is that of a server or a REST API that the caller sees, the gateway's own record of it is used, and
        of the other fields only `repoUrl`.
      required: [id]
      properties:
        id: {type: string, minLength: 1, maxLength: 500}
        transport: {type: [string, "null"], description: With STDIO nothing is probed., x-omitempty: true, x-go-type-skip-optional-pointer: true}
        endpointUrl: {type: [string, "null"], maxLength: 2000, description: The URL to probe., x-omitempty: true, x-go-type-skip-optional-pointer: true}
        repoUrl: {type: [string, "null"], maxLength: 2000, description: A repository on GitHub., x-omitempty: true, x-go-type-skip-optional-pointer: true}
        cachedTools:
          type: [array, "null"]
          description: Tool definitions to check, unless the probe lists the server's own.
          items: {$ref: "#/components/schemas/RawObject"}
          x-omitempty: true
          x-go-type-skip-optional-pointer: true
        name: {type: [string, "null"], description: It counts for nothing., x-omitempty: true}
        description: {type: [string, "null"], description: It counts for nothing., x-omitempty: true}
        stars: {type: [integer, "null"], description: "A claim, which counts for nothing.", x-omitempty: true}
        isVerified: {type: [boolean, "null"], description: "A claim, which counts for nothing.", x-omitempty: true}
    QualityRequest:
      type: object
      required: [servers]
      properties:
        servers: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/QualitySubject"}}
    QualityScore: {type: integer, minimum: 0, maximum: 100}
    QualityGrade:
      type: string
      enum: [A+, A, B+, B, C+, C, D, F]
      x-enum-varnames: [APlus, A, BPlus, B, CPlus, C, D, F]
    QualityMeasured: {type: boolean, description: "If false there was no evidence, and the score is the neutral 75."}
    QualityEvidence: {type: string, description: "What was measured, or why nothing was."}
    SchemaDimension:
      type: object
      description: How well the tools describe their input.
      required: [score, grade, measured, evidence, details]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        details: {type: array, description: The messages of the findings that cost points., items: {type: string}}
    LatencyDimension:
      type: object
      description: How fast a remote server answers a ping.
      required: [score, grade, measured, evidence, avgMs]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        avgMs: {type: [integer, "null"], format: int64}
    DocumentationDimension:
      type: object
      description: The tools' descriptions and the repository's README.
      required: [score, grade, measured, evidence, hasReadme, hasExamples]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        hasReadme: {type: [boolean, "null"]}
        hasExamples: {type: [boolean, "null"], description: Whether the README has a block of code.}
    CommunityDimension:
      type: object
      description: GitHub's counts for the repository.
      required: [score, grade, measured, evidence, stars, issues, forks]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        stars: {type: [integer, "null"]}
        issues: {type: [integer, "null"], description: Open issues and pull requests.}
        forks: {type: [integer, "null"]}
    UptimeDimension:
      type: object
      description: The share of this gateway's calls that the source answered.
      required: [score, grade, measured, evidence, percent, calls]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        percent: {type: [number, "null"], format: double}
        calls: {type: integer}
    MaintenanceDimension:
      type: object
      description: How lately the repository was worked on.
      required: [score, grade, measured, evidence, lastUpdated, commitFrequency]
      properties:
        score: {$ref: "#/components/schemas/QualityScore"}
        grade: {$ref: "#/components/schemas/QualityGrade"}
        measured: {$ref: "#/components/schemas/QualityMeasured"}
        evidence: {$ref: "#/components/schemas/QualityEvidence"}
        lastUpdated: {type: [string, "null"], format: date-time, description: The last push.}
        commitFrequency: {type: [string, "null"], description: "Always null, since commits are not counted."}
    QualityDimensions:
      type: object
      required: [schemaQuality, latency, documentation, community, uptime, maintenance]
      properties:
        schemaQuality: {$ref: "#/components/schemas/SchemaDimension"}
        latency: {$ref: "#/components/schemas/LatencyDimension"}
        documentation: {$ref: "#/components/schemas/DocumentationDimension"}
        community: {$ref: "#/components/schemas/CommunityDimension"}
        uptime: {$ref: "#/components/schemas/UptimeDimension"}
        maintenance: {$ref: "#/components/schemas/MaintenanceDimension"}
    QualityBadge:
      type: object
      required: [id, label, icon, description, earnedAt]
      properties:
        id: {type: string, description: "schema-star, community-favorite or high-uptime."}
        label: {type: string}
        icon: {type: string, description: An emoji.}
        description: {type: string}
        earnedAt: {type: string, format: date-time}
    FindingSeverity:
      type: string
      description: A `danger` caps the overall score at 59.
      enum: [danger, warning, note]
    FindingPlace:
      type: object
      required: [detail]
      properties:
        tool: {type: string, description: Absent if it concerns the server as a whole., x-go-type-skip-optional-pointer: true}
        detail: {type: string, description: "It may quote the server, with hidden characters spelt out."}
    QualityFinding:
      type: object
      required: [code, severity, message, fix, count, places]
      properties:
        code: {type: string, description: "A name that programs can rely on, such as hidden-text."}
        severity: {$ref: "#/components/schemas/FindingSeverity"}
        message: {type: string}
        fix: {type: string}
        count: {type: integer, description: In how many places it was found.}
        places: {type: array, description: The first 10 of them., items: {$ref: "#/components/schemas/FindingPlace"}}
    Quality:
      type: object
      required: [serverId, overall, overallScore, measuredPercent, dimensions, badges, findings, lastScored]
      properties:
        serverId: {type: string}
        overall: {$ref: "#/components/schemas/QualityGrade"}
        overallScore: {$ref: "#/components/schemas/QualityScore"}
        measuredPercent: {type: integer, description: The weight of the dimensions that were measured.}
        dimensions: {$ref: "#/components/schemas/QualityDimensions"}
        badges: {type: array, items: {$ref: "#/components/schemas/QualityBadge"}}
        findings: {type: array, description: The gravest come first., items: {$ref: "#/components/schemas/QualityFinding"}}
        lastScored: {type: string, format: date-time}
    QualityList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Quality"}}

    BatchAction:
      type: string
      enum: [connect, disconnect, health]
    Batch:
      type: object
      required: [action]
      properties:
        action: {$ref: "#/components/schemas/BatchAction"}
        serverIds:
          type: array
          description: Absent or empty means all personal servers. Unknown ids are left out of the reply.
          maxItems: 1000
          items: {type: string}
          x-go-type-skip-optional-pointer: true
    BatchEntry:
      type: object
      required: [id, name, ok, status, toolCount]
      properties:
        id: {type: string}
        name: {type: string}
        ok: {type: boolean}
        status: {type: string, description: "A ServerStatus, or for `health` a HealthStatus."}
        toolCount: {type: integer}
        latencyMs: {type: integer, format: int64}
        error: {type: string, x-go-type-skip-optional-pointer: true}
    BatchReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/BatchEntry"}}
    Bundle:
      type: object
      required: [version, exportedAt, servers]
      properties:
        version: {type: string, enum: ["1"], x-go-type: string}
        exportedAt: {type: string, format: date-time}
        servers: {type: array, items: {$ref: "#/components/schemas/NewServer"}}
    ServerImport:
      type: object
      required: [servers]
      properties:
        version: {type: [string, number, "null"], x-go-type: json.RawMessage, x-go-type-skip-optional-pointer: true, x-omitempty: true}
        servers: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/NewServer"}}
        skipExisting:
          type: boolean
          description: >-
            Skip an entry that reaches the same program or URL, with the same variables or headers, as a personal
            server or an earlier entry. An entry that has only the name of one is an error.
          x-go-type-skip-optional-pointer: true
        dryRun: {type: boolean, description: Report what would happen and store nothing., x-go-type-skip-optional-pointer: true}
    ImportError:
      type: object
      required: [name, error]
      properties:
        name: {type: string}
        error: {type: string}
    ImportSkip:
      type: object
      required: [name, sameAs, serverId]
      properties:
        name: {type: string}
        sameAs: {type: string, description: The name of the server that this entry repeats.}
        serverId: {type: string}
    ImportOutcome:
      type: object
      required: [importedCount, errorCount, servers, skipped, errors]
      properties:
        importedCount: {type: integer}
        errorCount: {type: integer}
        servers: {type: array, items: {$ref: "#/components/schemas/Server"}}
        skipped: {type: array, items: {$ref: "#/components/schemas/ImportSkip"}}
        errors: {type: array, items: {$ref: "#/components/schemas/ImportError"}}
    ImportReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ImportOutcome"}

    CompositionNodeType:
      type: string
      enum: [INPUT, MCP_SERVER, TRANSFORM, CONDITION, OUTPUT]
      x-go-type-skip-optional-pointer: true
    CompositionNode:
      type: object
      required: [id]
      properties:
        id: {type: string, minLength: 1, maxLength: 100}
        type: {$ref: "#/components/schemas/CompositionNodeType"}
        label: {type: string, maxLength: 200, x-go-type-skip-optional-pointer: true}
        position: {$ref: "#/components/schemas/RawObject"}
        config: {$ref: "#/components/schemas/RawObject"}
        serverId: {type: string, maxLength: 200, description: "The id of a server, a REST API or a composition.", x-go-type-skip-optional-pointer: true}
        toolName: {type: string, maxLength: 500, description: The tool's name in that source., x-go-type-skip-optional-pointer: true}
    CompositionEdge:
      type: object
      properties:
        id: {type: string, maxLength: 250, x-go-type-skip-optional-pointer: true}
        source: {type: string, maxLength: 100, x-go-type-skip-optional-pointer: true}
        target: {type: string, maxLength: 100, x-go-type-skip-optional-pointer: true}
        sourceOutput: {type: string, maxLength: 200, description: Kept for editors., x-go-type-skip-optional-pointer: true}
        targetInput: {type: string, maxLength: 200, description: Kept for editors., x-go-type-skip-optional-pointer: true}
        label: {type: string, maxLength: 200, description: "Out of a condition, true or false.", x-go-type-skip-optional-pointer: true}
    CompositionNodes: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/CompositionNode"}}
    CompositionEdges: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/CompositionEdge"}}
    CompositionTags: {type: array, maxItems: 20, items: {type: string, maxLength: 100}}
    NewComposition:
      type: object
      required: [name, nodes, edges]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        description: {type: string, maxLength: 2000}
        nodes: {$ref: "#/components/schemas/CompositionNodes"}
        edges: {$ref: "#/components/schemas/CompositionEdges"}
        tags: {$ref: "#/components/schemas/CompositionTags"}
        organizationId: {type: string, maxLength: 200}
    CompositionChange:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        description: {type: string, maxLength: 2000}
        nodes: {$ref: "#/components/schemas/CompositionNodes"}
        edges: {$ref: "#/components/schemas/CompositionEdges"}
        tags: {$ref: "#/components/schemas/CompositionTags"}
    Composition:
      type: object
      required: [id, slug, toolName, organizationId, name, description, nodes, edges, tags, createdBy, createdAt, updatedAt,
        isPublished, version, usedBy, rating]
      properties:
        id: {type: string}
        slug: {type: string}
        toolName: {type: string, description: Its name on /mcp once it is published.}
        organizationId: {type: [string, "null"]}
        name: {type: string}
        description: {type: string}
        nodes: {$ref: "#/components/schemas/CompositionNodes"}
        edges: {$ref: "#/components/schemas/CompositionEdges"}
        tags: {$ref: "#/components/schemas/CompositionTags"}
        createdBy: {type: string}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
        isPublished: {type: boolean}
        version: {type: integer, description: How many times it has been published.}
        usedBy: {type: integer, description: How many of the published compositions that the caller sees call it.}
        rating: {type: integer, description: Always 0.}
    CompositionReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Composition"}
    CompositionList:
      type: object
      required: [success, total, data]
      properties:
        success: {type: boolean}
        total: {type: integer, description: "How many match, whatever the limit."}
        data: {type: array, items: {$ref: "#/components/schemas/Composition"}}
    NewCompositionRun:
      type: object
      properties:
        input: {$ref: "#/components/schemas/RawObject"}
        draft:
          type: boolean
          description: Check and run the draft, as happens anyway when nothing is published. For those who may change it.
          x-go-type-skip-optional-pointer: true
    CompositionStatus:
      type: string
      description: Only a step is SKIPPED, or UNKNOWN for a write that was sent and not answered.
      enum: [RUNNING, WAITING, SUCCEEDED, FAILED, CANCELLED, SKIPPED, UNKNOWN]
    CompositionStep:
      type: object
      description: What one node did, or with an index, one item of its forEach.
      required: [nodeId, status, startedAt, durationMs]
      properties:
        nodeId: {type: string}
        index: {type: integer}
        status: {$ref: "#/components/schemas/CompositionStatus"}
        tool: {type: string, x-go-type-skip-optional-pointer: true}
        isWrite: {type: boolean, x-go-type-skip-optional-pointer: true}
        arguments: {$ref: "#/components/schemas/RawObject"}
        items: {$ref: "#/components/schemas/RawValue", x-omitempty: true}
        value: {$ref: "#/components/schemas/RawValue", x-omitempty: true}
        error: {type: string, x-go-type-skip-optional-pointer: true}
        attempts: {type: integer, x-go-type-skip-optional-pointer: true}
        approvalId: {type: string, x-go-type-skip-optional-pointer: true}
        runId: {type: string, description: The run of the composition that it called., x-go-type-skip-optional-pointer: true}
        startedAt: {type: string, format: date-time}
        durationMs: {type: number, format: double}
    CompositionApproval:
      type: object
      required: [id, tool, url]
      properties:
        id: {type: string}
        tool: {type: string}
        url: {type: string}
    CompositionRun:
      type: object
      required: [id, compositionId, version, status, startedAt]
      properties:
        id: {type: string}
        compositionId: {type: string}
        version: {type: integer, description: 0 for a draft.}
        status: {$ref: "#/components/schemas/CompositionStatus"}
        input: {$ref: "#/components/schemas/RawObject"}
        output: {$ref: "#/components/schemas/RawValue", x-omitempty: true}
        note: {type: string, description: Why a run that succeeded has no output., x-go-type-skip-optional-pointer: true}
        error: {type: string, x-go-type-skip-optional-pointer: true}
        approvals:
          type: array
          description: What it waits for, also in the compositions that it calls.
          items: {$ref: "#/components/schemas/CompositionApproval"}
          x-go-type-skip-optional-pointer: true
        trace: {type: array, items: {$ref: "#/components/schemas/CompositionStep"}, x-go-type-skip-optional-pointer: true}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}
    CompositionRunReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/CompositionRun"}
    CompositionRunList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/CompositionRun"}}

    SpecUrl:
      type: [string, "null"]
      description: Where the document is. It is fetched unless `rawSpec` is given, and has 15 seconds to begin.
      maxLength: 2000
      x-omitempty: true
    RawSpec:
      type: [string, object, "null"]
      description: Swagger 2.0 or OpenAPI 3.0 to 3.2, as an object or as JSON or YAML text.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
      x-omitempty: true
    SpecFiles:
      type: object
      description: The text of the files that `rawSpec` refers to, by their paths from its own folder.
      maxProperties: 5000
      additionalProperties: {type: string}
    DocumentSource:
      type: object
      properties:
        specUrl: {$ref: "#/components/schemas/SpecUrl"}
        rawSpec: {$ref: "#/components/schemas/RawSpec"}
        files: {$ref: "#/components/schemas/SpecFiles"}
    ParameterLocation:
      type: string
      enum: [path, query, querystring, header, cookie]
    Style:
      type: string
      description: As in OpenAPI 3.2, with tabDelimited for Swagger's tsv.
      enum: [simple, label, matrix, form, spaceDelimited, pipeDelimited, tabDelimited, deepObject, cookie]
    Parameter:
      type: object
      required: [name, in]
      properties:
        name: {type: string, minLength: 1}
        in: {$ref: "#/components/schemas/ParameterLocation"}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        required: {type: boolean, x-go-type-skip-optional-pointer: true}
        schema: {$ref: "#/components/schemas/RawObject"}
        style: {$ref: "#/components/schemas/Style"}
        explode: {type: boolean}
        allowReserved: {type: boolean, x-go-type-skip-optional-pointer: true}
        contentType: {type: string, description: Set if the value is sent as this media type and not in a style., x-go-type-skip-optional-pointer: true}
    Encoding:
      type: object
      description: How one field of a form or multipart body is sent.
      properties:
        contentType: {type: string, x-go-type-skip-optional-pointer: true}
        style: {$ref: "#/components/schemas/Style"}
        explode: {type: boolean}
        allowReserved: {type: boolean, x-go-type-skip-optional-pointer: true}
    RequestBody:
      type: object
      properties:
        description: {type: string, x-go-type-skip-optional-pointer: true}
        required: {type: boolean, x-go-type-skip-optional-pointer: true}
        contentType: {type: string, description: The default is application/json., x-go-type-skip-optional-pointer: true}
        schema: {$ref: "#/components/schemas/RawObject"}
        encoding: {type: object, additionalProperties: {$ref: "#/components/schemas/Encoding"}, x-go-type-skip-optional-pointer: true}
    Endpoint:
      type: object
      description: >-
        One operation. Its schemas are self-contained. With neither `parameters` nor `requestBody` it takes
        any arguments: those that its path does not name go in the query, or for POST, PUT and PATCH in a JSON body.
      required: [operationId, method, path]
      properties:
        id: {type: string, x-go-type-skip-optional-pointer: true}
        operationId: {type: string, minLength: 1}
        method: {type: string, minLength: 1, maxLength: 30}
        path: {type: string, minLength: 1}
        serverUrl: {type: string, description: Set if the operation has a server of its own., x-go-type-skip-optional-pointer: true}
        summary: {type: string, x-go-type-skip-optional-pointer: true}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        tags: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        deprecated: {type: boolean, x-go-type-skip-optional-pointer: true}
        parameters: {type: array, items: {$ref: "#/components/schemas/Parameter"}}
        requestBody: {$ref: "#/components/schemas/RequestBody"}
        responses: {$ref: "#/components/schemas/RawObject"}
        enabled: {type: boolean, description: The default is true.}
        isWrite: {type: boolean, description: The default is true unless the method is a safe one.}
        requiresApproval: {type: boolean, description: The default follows from the integration's `approval`.}
        customName: {type: string, maxLength: 200, description: The tool's name in place of `operationId`., x-go-type-skip-optional-pointer: true}
        publicName: {type: string, description: The tool's name on /mcp. It is ignored in a request., x-go-type-skip-optional-pointer: true}
    Endpoints:
      type: array
      minItems: 1
      maxItems: 100000
      items: {$ref: "#/components/schemas/Endpoint"}
    ImportNote:
      type: object
      required: [operation, reason]
      properties:
        operation: {type: string, description: "The method and the path, or empty for the document as a whole."}
        operationId: {type: string, x-go-type-skip-optional-pointer: true}
        reason: {type: string}
    DocumentServer:
      type: object
      required: [url]
      properties:
        url: {type: string}
        description: {type: string, x-go-type-skip-optional-pointer: true}
    ParseResult:
      type: object
      required: [title, version, baseUrl, servers, endpoints, warnings, skipped]
      properties:
        title: {type: string}
        version: {type: string}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        baseUrl: {type: string, description: "The first server with a whole URL, or empty."}
        servers: {type: array, items: {$ref: "#/components/schemas/DocumentServer"}}
        endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}}
        warnings: {type: array, items: {$ref: "#/components/schemas/ImportNote"}}
        skipped: {type: array, items: {$ref: "#/components/schemas/ImportNote"}}
        rawSpec: {$ref: "#/components/schemas/RawObject"}
    ParseReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ParseResult"}
    AuthType:
      type: string
      enum: [NONE, BEARER, API_KEY, BASIC, CUSTOM_HEADER, OAUTH2_CLIENT_CREDENTIALS]
    AuthConfig:
      type: [object, "null"]
      description: >-
        The fields of the chosen `authType`; others are ignored. API_KEY takes `apiKeyValue` and one of the
        header, the query parameter and the cookie, preferred in that order. Secrets read `__REDACTED__`.
        In a credential, {{user.NAME}} stands for a secret that each user sets for themselves.
      x-omitempty: true
      properties:
        bearerToken: {type: string, x-go-type-skip-optional-pointer: true}
        apiKeyValue: {type: string, x-go-type-skip-optional-pointer: true}
        apiKeyHeader: {type: string, x-go-type-skip-optional-pointer: true}
        apiKeyQueryParam: {type: string, x-go-type-skip-optional-pointer: true}
        apiKeyCookie: {type: string, x-go-type-skip-optional-pointer: true}
        basicUsername: {type: string, x-go-type-skip-optional-pointer: true}
        basicPassword: {type: string, description: It may be empty.}
        customHeaders: {type: object, maxProperties: 20, additionalProperties: {type: string}, x-go-type-skip-optional-pointer: true}
        tokenUrl: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        clientId: {type: string, x-go-type-skip-optional-pointer: true}
        clientSecret: {type: string, x-go-type-skip-optional-pointer: true}
        scopes: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        audience: {type: string, x-go-type-skip-optional-pointer: true}
    BaseUrl: {type: string, description: What each endpoint's path is added to., maxLength: 2000}
    IntegrationDescription: {type: [string, "null"], maxLength: 500, x-omitempty: true}
    NewIntegration:
      type: object
      description: >-
        With `endpoints`, the document is only stored. Without them it is parsed, its operations become the
        endpoints, and `baseUrl` may be left to it.
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        description: {$ref: "#/components/schemas/IntegrationDescription"}
        specUrl: {$ref: "#/components/schemas/SpecUrl"}
        rawSpec: {$ref: "#/components/schemas/RawSpec"}
        files: {$ref: "#/components/schemas/SpecFiles"}
        baseUrl: {$ref: "#/components/schemas/BaseUrl"}
        authType: {$ref: "#/components/schemas/AuthType"}
        authConfig: {$ref: "#/components/schemas/AuthConfig"}
        endpoints: {$ref: "#/components/schemas/Endpoints"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        tags:
          type: array
          description: Take only the document's operations with one of these tags, or one of `operationIds`.
          items: {type: string}
          x-go-type-skip-optional-pointer: true
        operationIds: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        allowWrites: {type: boolean, description: The same as `approval` none., x-go-type-skip-optional-pointer: true}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
        organizationId: {type: [string, "null"], maxLength: 200, description: Absent means personal., x-omitempty: true}
    IntegrationChange:
      type: object
      description: >-
        `endpoints` and `authConfig` are replaced whole; a mask sent back keeps its secret. A new origin in
        `baseUrl` or `tokenUrl` drops the stored secrets, and makes `authType` NONE unless they are given again.
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        description: {$ref: "#/components/schemas/IntegrationDescription"}
        baseUrl: {$ref: "#/components/schemas/BaseUrl"}
        authType: {$ref: "#/components/schemas/AuthType"}
        authConfig: {$ref: "#/components/schemas/AuthConfig"}
        endpoints: {$ref: "#/components/schemas/Endpoints"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
    IntegrationStatus:
      type: string
      description: ERROR while the last request could not reach the API. It starts CONNECTED, untried.
      enum: [CONNECTED, ERROR]
    Integration:
      type: object
      description: A member who may not change it sees only the origins of its URLs, and no `authConfig` or `rawSpec`.
      required: [id, slug, userId, organizationId, name, description, specUrl, baseUrl, authType, callTimeout, maxInFlight,
        endpointCount, toolCount, approvalCount, status, lastError, createdAt, updatedAt]
      properties:
        id: {type: string}
        slug: {type: string}
        userId: {type: string}
        organizationId: {type: [string, "null"]}
        name: {type: string}
        description: {type: [string, "null"]}
        specUrl: {type: [string, "null"]}
        baseUrl: {type: string}
        authType: {$ref: "#/components/schemas/AuthType"}
        authConfig: {$ref: "#/components/schemas/AuthConfig"}
        callTimeout: {type: integer}
        maxInFlight: {type: integer}
        endpointCount: {type: integer}
        toolCount: {type: integer, description: The enabled endpoints.}
        approvalCount: {type: integer, description: The enabled endpoints that require approval.}
        endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}, x-go-type-skip-optional-pointer: true}
        rawSpec: {$ref: "#/components/schemas/RawSpec"}
        warnings:
          type: array
          description: With `skipped`, only in the reply that creates or changes the endpoints.
          items: {$ref: "#/components/schemas/ImportNote"}
          x-go-type-skip-optional-pointer: true
        skipped: {type: array, items: {$ref: "#/components/schemas/ImportNote"}, x-go-type-skip-optional-pointer: true}
        status: {$ref: "#/components/schemas/IntegrationStatus"}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        setupUrl: {$ref: "#/components/schemas/SetupUrl"}
        lastError: {type: [string, "null"]}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    IntegrationReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Integration"}
    IntegrationList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Integration"}}
    RefreshOutcome:
      type: object
      description: "`added`, `changed` and `removed` hold operation ids. The integration is in its brief form."
      required: [added, changed, removed, warnings, skipped, integration]
      properties:
        added: {type: array, items: {type: string}}
        changed: {type: array, items: {type: string}}
        removed: {type: array, items: {type: string}}
        warnings: {type: array, items: {$ref: "#/components/schemas/ImportNote"}}
        skipped: {type: array, items: {$ref: "#/components/schemas/ImportNote"}}
        integration: {$ref: "#/components/schemas/Integration"}
    RefreshReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/RefreshOutcome"}
    EndpointTest:
      type: object
      description: "`arguments` are the tool's own, or are grouped under path, query, header, cookie and body."
      required: [operationId]
      properties:
        operationId: {type: string, minLength: 1, description: An endpoint's `operationId` or `id`.}
        arguments: {$ref: "#/components/schemas/RawObject"}
    RawEndpointTest:
      type: object
      required: [endpoint, baseUrl]
      properties:
        endpoint: {$ref: "#/components/schemas/Endpoint"}
        baseUrl: {$ref: "#/components/schemas/BaseUrl"}
        authType: {$ref: "#/components/schemas/AuthType"}
        authConfig: {$ref: "#/components/schemas/AuthConfig"}
        arguments: {$ref: "#/components/schemas/RawObject"}
    RequestDetails:
      type: object
      description: What was sent, with credentials masked.
      required: [url, method, headers]
      properties:
        url: {type: string}
        method: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        body: {$ref: "#/components/schemas/RawValue"}
    EndpointTestOutcome:
      type: object
      required: [ok, status, statusCode, latencyMs, headers, requestDetails]
      properties:
        ok: {type: boolean}
        status: {type: integer, description: "The HTTP status, or 0 if there was no reply."}
        statusCode: {type: integer, description: The same as `status`.}
        latencyMs: {type: integer, format: int64}
        headers: {type: object, description: The reply's type and paging headers., additionalProperties: {type: string}}
        data: {$ref: "#/components/schemas/RawValue"}
        error: {type: string, x-go-type-skip-optional-pointer: true}
        requestDetails: {$ref: "#/components/schemas/RequestDetails"}
    EndpointTestReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/EndpointTestOutcome"}

    SourceState:
      type: object
      description: How it stands with an outside service, and with the gateway's copy of what it said.
      required: [source, state, entries, complete, fetchedAt, ageSeconds]
      properties:
        source: {type: string}
        state: {type: string, enum: [current, fetching, offline, needsKey, rateLimited, failed, unsupported]}
        entries: {type: integer, description: How many the copy holds.}
        complete: {type: boolean, description: The copy holds all that the source listed.}
        fetchedAt: {type: [string, "null"], format: date-time}
        ageSeconds: {type: [integer, "null"]}
        message: {type: string, description: Why the state is not current., x-go-type-skip-optional-pointer: true}
    SourceStates: {type: array, items: {$ref: "#/components/schemas/SourceState"}}
    Pagination:
      type: object
      required: [page, currentPage, pageSize, limit, totalPages, totalCount, hasMore]
      properties:
        page: {type: integer}
        currentPage: {type: integer, description: The same as page.}
        pageSize: {type: integer}
        limit: {type: integer, description: The same as pageSize.}
        totalPages: {type: integer}
        totalCount: {type: integer}
        hasMore: {type: boolean}
        fromCache: {type: boolean, description: "For Smithery's lists: the copy is older than this request."}
    CategoryCount:
      type: object
      required: [id, count]
      properties:
        id: {type: string}
        count: {type: integer}
    DirectoryEntry:
      type: object
      description: Every field is what this one source said. What it did not say is absent or null.
      required: [id, source, name, description, transport, isVerified, canAdd]
      properties:
        id: {type: string, description: "SOURCE:NAME, or for a preset, its id."}
        source: {type: string}
        name: {type: string}
        description: {type: string}
        transport: {type: [string, "null"], description: SSE or STDIO., x-go-type: Transport}
        isVerified: {type: boolean, description: "It is a preset, Smithery verified it, or Glama calls its author official."}
        canAdd: {type: boolean, description: The source says how to reach or start it.}
        deprecated: {type: boolean, x-go-type-skip-optional-pointer: true}
        owner: {type: string, x-go-type-skip-optional-pointer: true}
        version: {type: string, x-go-type-skip-optional-pointer: true}
        repoUrl: {type: string, x-go-type-skip-optional-pointer: true}
        websiteUrl: {type: string, x-go-type-skip-optional-pointer: true}
        uses: {type: integer, description: Smithery's count of connections.}
        tags: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        category: {type: string, x-go-type-skip-optional-pointer: true}
        language: {type: string, x-go-type-skip-optional-pointer: true}
        license: {type: string, x-go-type-skip-optional-pointer: true}
        scope: {type: string, description: cloud or local., x-go-type-skip-optional-pointer: true}
        command: {type: string, description: "An input stands in it as {NAME}, and likewise in endpointUrl.", x-go-type-skip-optional-pointer: true}
        endpointUrl: {type: string, x-go-type-skip-optional-pointer: true}
        requiresAuthToken: {type: boolean}
        envVarsRequired: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        alsoListed:
          type: array
          description: Other sources' entries for the same repository.
          items: {$ref: "#/components/schemas/DirectoryLink"}
          x-go-type-skip-optional-pointer: true
    DirectoryLink:
      type: object
      required: [id, source, isVerified]
      properties:
        id: {type: string}
        source: {type: string}
        isVerified: {type: boolean}
    DirectoryCounts:
      type: object
      description: How many entries the gateway holds of each source.
      required: [curatedCount, registryCount, glamaCount, mcpSoCount, smitheryCount, composioCount, arcadeCount]
      properties:
        curatedCount: {type: integer}
        registryCount: {type: integer}
        glamaCount: {type: integer}
        mcpSoCount: {type: integer}
        smitheryCount: {type: integer}
        composioCount: {type: integer}
        arcadeCount: {type: integer}
    DirectoryPage:
      type: object
      required: [success, data, total, pagination, sources, states]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/DirectoryEntry"}}
        total: {type: integer, description: The matches on all pages.}
        pagination: {$ref: "#/components/schemas/Pagination"}
        sources: {$ref: "#/components/schemas/DirectoryCounts"}
        states: {$ref: "#/components/schemas/SourceStates"}
    PlanRequest:
      type: object
      required: [id]
      properties:
        id: {type: string, minLength: 1, maxLength: 300}
        via: {type: string, maxLength: 100, description: The name of one of the plan's ways. The default is the first that works., x-go-type-skip-optional-pointer: true}
        values:
          type: object
          description: By the names of the inputs.
          maxProperties: 200
          additionalProperties: {type: string, maxLength: 32768}
          x-go-type-skip-optional-pointer: true
    PlanWay:
      type: object
      required: [name]
      properties:
        name: {type: string}
        problem: {type: string, description: Why the gateway will not use it., x-go-type-skip-optional-pointer: true}
    PlanInput:
      type: object
      required: [name, description, required, secret, isPath]
      properties:
        name: {type: string}
        description: {type: string}
        required: {type: boolean, description: There is no definition without a value for it.}
        secret: {type: boolean}
        isPath: {type: boolean, description: It names a file or a directory on the gateway's machine.}
        default: {type: string, x-go-type-skip-optional-pointer: true}
        choices: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
    PlanPreview:
      type: object
      description: "What would run or be contacted. A secret, and an input with no value yet, stands as {NAME}."
      properties:
        command: {type: string, description: Quoted as for a shell. None runs it., x-go-type-skip-optional-pointer: true}
        endpointUrl: {type: string, x-go-type-skip-optional-pointer: true}
        env: {type: object, additionalProperties: {type: string}, x-go-type-skip-optional-pointer: true}
        headers: {type: object, additionalProperties: {type: string}, x-go-type-skip-optional-pointer: true}
    Plan:
      type: object
      description: >-
        The definition is there once every required input has a value, and holds the values as they were sent.
        An entry of Composio or Arcade has none: its toolkit goes to that provider's own operation.
      required: [entry, name, ways, via, inputs, preview]
      properties:
        entry: {$ref: "#/components/schemas/DirectoryEntry"}
        name: {type: string, description: A name for the server.}
        ways: {type: array, items: {$ref: "#/components/schemas/PlanWay"}}
        via: {type: string}
        inputs: {type: array, items: {$ref: "#/components/schemas/PlanInput"}}
        preview: {$ref: "#/components/schemas/PlanPreview"}
        definition: {$ref: "#/components/schemas/NewServer"}
        toolkit: {type: string, x-go-type-skip-optional-pointer: true}
        warning: {type: string, description: "Set if a secret would stand on the command line, or if the source could not be asked, so that the entry may be out of date.", x-go-type-skip-optional-pointer: true}
    PlanReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Plan"}
    Release:
      type: [object, "null"]
      required: [version, name, publishedAt, body, url]
      properties:
        version: {type: string}
        name: {type: string}
        publishedAt: {type: [string, "null"], format: date-time}
        body: {type: string}
        url: {type: string}
    Repository:
      type: object
      required: [repoUrl, found, release, readme]
      properties:
        repoUrl: {type: string}
        found: {type: [boolean, "null"], description: Null if GitHub gave no answer.}
        release: {$ref: "#/components/schemas/Release"}
        readme: {type: [string, "null"]}
        stars: {type: integer}
        forks: {type: integer}
        openIssues: {type: integer}
        pushedAt: {type: string, format: date-time}
        archived: {type: boolean}
        language: {type: string, x-go-type-skip-optional-pointer: true}
        license: {type: string, x-go-type-skip-optional-pointer: true}
    RepositoryReply:
      type: object
      required: [success, data, states]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Repository"}
        states: {$ref: "#/components/schemas/SourceStates"}
    Skill:
      type: object
      description: No source states tools, steps, a rating, a difficulty or a time, so those are empty or null.
      required: [id, name, description, category, author, source, requiredServers, requiredTools, tags, stars, installs,
        isVerified, rating, difficulty, estimatedTime, steps]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        category: {type: [string, "null"]}
        author: {type: string}
        source: {type: string}
        sourceUrl: {type: string, x-go-type-skip-optional-pointer: true}
        requiredServers: {type: array, items: {type: string}}
        requiredTools: {type: array, items: {type: string}}
        tags: {type: array, items: {type: string}}
        stars: {type: [integer, "null"], description: Those of its repository.}
        installs: {type: [integer, "null"], description: Smithery's count of activations.}
        isVerified: {type: boolean}
        rating: {type: [number, "null"]}
        difficulty: {type: [string, "null"]}
        estimatedTime: {type: [string, "null"]}
        steps: {type: array, items: {$ref: "#/components/schemas/RawObject"}}
    SkillPage:
      type: object
      required: [success, data, total, categories, pagination, states]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Skill"}}
        total: {type: integer, description: The skills on this page.}
        categories: {type: array, items: {$ref: "#/components/schemas/CategoryCount"}}
        pagination: {$ref: "#/components/schemas/Pagination"}
        states: {$ref: "#/components/schemas/SourceStates"}
    Preset:
      type: object
      description: "An input stands in a value as {NAME}. For STDIO, the headers are the variables."
      required: [id, name, description, transport, requiresAuthToken, category]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        transport: {$ref: "#/components/schemas/Transport"}
        endpointUrl: {type: string, x-go-type-skip-optional-pointer: true}
        command: {type: string, x-go-type-skip-optional-pointer: true}
        headers: {type: object, additionalProperties: {type: string}, x-go-type-skip-optional-pointer: true}
        requiresAuthToken: {type: boolean}
        category: {type: string}
    PresetList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Preset"}}
    SmitheryItem:
      type: object
      description: A server or a skill, under Smithery's own names.
      required: [id, displayName, description, verified]
      properties:
        id: {type: string}
        qualifiedName: {type: string, x-go-type-skip-optional-pointer: true}
        namespace: {type: string, x-go-type-skip-optional-pointer: true}
        slug: {type: string, x-go-type-skip-optional-pointer: true}
        displayName: {type: string}
        description: {type: string}
        verified: {type: boolean}
        createdAt: {type: string, x-go-type-skip-optional-pointer: true}
        iconUrl: {type: string, x-go-type-skip-optional-pointer: true}
        homepage: {type: string, x-go-type-skip-optional-pointer: true}
        remote: {type: boolean}
        isDeployed: {type: boolean}
        bySmithery: {type: boolean}
        useCount: {type: integer}
        listed: {type: boolean}
        gitUrl: {type: string, x-go-type-skip-optional-pointer: true}
        categories: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        servers: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        qualityScore: {type: number, format: double}
        externalStars: {type: integer}
        totalActivations: {type: integer}
    SmitheryItems: {type: array, items: {$ref: "#/components/schemas/SmitheryItem"}}
    SmitheryReply:
      type: object
      required: [success, data, states]
      properties:
        success: {type: boolean}
        data:
          anyOf:
            - $ref: "#/components/schemas/SmitheryItems"
            - $ref: "#/components/schemas/RawObject"
        pagination: {$ref: "#/components/schemas/Pagination"}
        states: {$ref: "#/components/schemas/SourceStates"}
    ComposioToolkit:
      type: object
      required: [slug, name, toolsCount, description, categories, noAuth, managedAuth]
      properties:
        slug: {type: string}
        name: {type: string}
        toolsCount: {type: [integer, "null"]}
        description: {type: string}
        categories: {type: array, items: {type: string}}
        noAuth: {type: [boolean, "null"]}
        managedAuth: {type: boolean, description: Composio names a sign-in that it manages.}
    ArcadeToolkit:
      type: object
      required: [slug, name, toolsCount, category, description]
      properties:
        slug: {type: string}
        name: {type: string}
        toolsCount: {type: integer}
        category: {type: [string, "null"], description: Arcade states none.}
        description: {type: string}
    ComposioList:
      type: object
      required: [success, data, total, states]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/ComposioToolkit"}}
        total: {type: integer}
        message: {type: string, description: Why the list may be empty or old., x-go-type-skip-optional-pointer: true}
        states: {$ref: "#/components/schemas/SourceStates"}
    ArcadeList:
      type: object
      required: [success, data, total, states]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/ArcadeToolkit"}}
        total: {type: integer}
        message: {type: string, description: Why the list may be empty or old., x-go-type-skip-optional-pointer: true}
        states: {$ref: "#/components/schemas/SourceStates"}
    ComposioNames: {type: array, maxItems: 500, items: {type: string, minLength: 1, maxLength: 200}, x-go-type-skip-optional-pointer: true}
    ComposioChoice:
      type: object
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        toolkits: {$ref: "#/components/schemas/ComposioNames"}
        tools:
          type: object
          description: 'The tools to enable, by toolkit: a list, or {"enable": LIST}.'
          maxProperties: 500
          additionalProperties:
            type: [array, object]
            maxItems: 500
            items: {type: string, minLength: 1, maxLength: 200}
            required: [enable]
            properties:
              enable: {$ref: "#/components/schemas/ComposioNames"}
            x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
    ArcadeChoice:
      type: object
      required: [integration]
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        integration: {type: string, minLength: 1, maxLength: 100, description: "It takes the place of {integration} in the gateways' URL."}
    ComposioConnection:
      type: object
      required: [serverId, sessionId, mcpUrl, mcpHeaders, toolkits, verified]
      properties:
        serverId: {type: string}
        sessionId: {type: string}
        mcpUrl: {type: string}
        mcpHeaders: {type: object, description: The values are masked., additionalProperties: {type: string}}
        toolkits: {type: [array, string], description: 'Their slugs, or "all".', items: {type: string}, x-go-type: json.RawMessage}
        verified: {type: boolean, description: The server answered. Otherwise its lastError says why not.}
    ArcadeConnection:
      type: object
      required: [serverId, integration, mcpUrl, mcpHeaders, verified]
      properties:
        serverId: {type: string}
        integration: {type: string}
        mcpUrl: {type: string}
        mcpHeaders: {type: object, description: The values are masked., additionalProperties: {type: string}}
        verified: {type: boolean, description: The server answered. Otherwise its lastError says why not.}
    ComposioReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ComposioConnection"}
    ArcadeReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ArcadeConnection"}
    ApiEntry:
      type: object
      required: [id, provider, name, description, fullDescription, specUrl, openapiVer, categories, version]
      properties:
        id: {type: string}
        provider: {type: string}
        name: {type: string}
        description: {type: string, description: At most 250 characters.}
        fullDescription: {type: string, description: "At most 4,000 characters."}
        specUrl: {type: string}
        openapiVer: {type: string}
        categories: {type: array, items: {type: string}}
        version: {type: string}
        specYamlUrl: {type: string, x-go-type-skip-optional-pointer: true}
        logoUrl: {type: string, x-go-type-skip-optional-pointer: true}
        updatedAt: {type: string, x-go-type-skip-optional-pointer: true}
        externalDocsUrl: {type: string, x-go-type-skip-optional-pointer: true}
        license: {type: string, x-go-type-skip-optional-pointer: true}
        contactEmail: {type: string, x-go-type-skip-optional-pointer: true}
        contactUrl: {type: string, x-go-type-skip-optional-pointer: true}
        originUrl: {type: string, x-go-type-skip-optional-pointer: true}
    ApiPage:
      type: object
      required: [success, data, total, categories, pagination, states]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/ApiEntry"}}
        total: {type: integer, description: The matches on all pages.}
        categories: {type: array, items: {$ref: "#/components/schemas/CategoryCount"}}
        pagination: {$ref: "#/components/schemas/Pagination"}
        states: {$ref: "#/components/schemas/SourceStates"}

    Key:
      type: object
      required: [id, organizationId, name, prefix, scopes, createdAt]
      properties:
        id: {type: string}
        organizationId: {type: string}
        toolsetId: {type: string}
        value: {type: string, description: Only in the reply that creates it., x-go-type-skip-optional-pointer: true}
        name: {type: string}
        prefix: {type: string, description: "The key's first characters, to recognise it by."}
        scopes: {type: array, items: {type: string}}
        createdAt: {type: string, format: date-time}
    KeyList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Key"}}
    KeyReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Key"}
    NewKey:
      type: object
      properties:
        name: {type: string, maxLength: 100, x-go-type-skip-optional-pointer: true}
        scopes:
          type: array
          description: The default is mcp alone. Only an operator may ask for metrics.
          minItems: 1
          items: {type: string, enum: [mcp, manage, metrics], x-go-type: string}
          x-go-type-skip-optional-pointer: true
        organizationId: {type: string, maxLength: 200, description: The default is that of the caller's credential.}
        toolset: {type: string, minLength: 1, maxLength: 200, description: "The name or id of the only toolset that it may call, at any endpoint."}
    LogEntry:
      type: object
      description: A tool call or a change. It holds no arguments, results, bodies or secrets.
      required: [id, startedAt, durationUs, userId, via, action, outcome]
      properties:
        id: {type: string, description: A number above 2^53 that grows with the start time.}
        startedAt: {type: string, format: date-time}
        durationUs: {type: integer, format: int64}
        userId: {type: string, description: "A user, or an OAuth client that acts as itself."}
        userName: {type: string, description: "Absent once the user is gone.", x-go-type-skip-optional-pointer: true}
        credentialId: {type: string, description: "The key, the grant or the session.", x-go-type-skip-optional-pointer: true}
        organizationId: {type: string, description: "Whose source was called, or whose thing was changed. Absent for personal ones and built-in tools.", x-go-type-skip-optional-pointer: true}
        via: {type: string, description: "The interface, such as mcp, rest, test, console or shell."}
        action: {type: string, description: "read or write for a tool call, change, or another act such as approve or export."}
        sourceId: {type: string, description: "The server, the REST API or builtin.", x-go-type-skip-optional-pointer: true}
        sourceSlug: {type: string, description: "Absent once the source is gone.", x-go-type-skip-optional-pointer: true}
        tool: {type: string, description: "The source's own name for the tool.", x-go-type-skip-optional-pointer: true}
        operation: {type: string, description: "What a change did, such as createServer.", x-go-type-skip-optional-pointer: true}
        targetId: {type: string, description: "What a change acted on or created.", x-go-type-skip-optional-pointer: true}
        outcome: {type: string, description: "Such as ok, tool_error, input_required, held, refused, failed, timeout, cancelled or unknown."}
    LogPage:
      type: object
      required: [success, data, followCursor]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/LogEntry"}}
        nextCursor: {type: string, description: "Absent on the last page.", x-go-type-skip-optional-pointer: true}
        followCursor: {type: string, description: Following from here misses nothing that was written after this page.}
    Grant:
      type: object
      description: What a user allowed one client, or what an organization's own client uses.
      required: [id, clientId, clientName, userId, organizationId, resource, scopes, createdAt, refreshedAt]
      properties:
        id: {type: string}
        clientId: {type: string}
        clientName: {type: string}
        userId: {type: [string, "null"], description: Null for client_credentials.}
        organizationId: {type: string}
        resource: {type: string, description: The path of the endpoint that its tokens open.}
        scopes: {type: array, items: {type: string}}
        createdAt: {type: string, format: date-time}
        refreshedAt: {type: string, format: date-time, description: When it last got a token.}
    GrantList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Grant"}}
    User:
      type: object
      required: [id, name, email, operator, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        email: {type: [string, "null"]}
        operator: {type: boolean}
        createdAt: {type: string, format: date-time}
    UserReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/User"}
    UserList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/User"}}
    UserChange:
      type: object
      properties:
        operator: {type: boolean}
        email: {type: string, maxLength: 254}
    Link:
      type: object
      required: [url, expiresAt]
      properties:
        url: {type: string}
        expiresAt: {type: string, format: date-time}
    LinkReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Link"}

    Role:
      type: string
      enum: [owner, admin, member]
    Organization:
      type: object
      required: [id, name, role, current, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        current: {type: boolean, description: Whether it is that of the caller's credential.}
        createdAt: {type: string, format: date-time}
    OrganizationReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Organization"}
    OrganizationList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Organization"}}
    OrganizationSettings:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
    Member:
      type: object
      required: [userId, name, email, role, joinedAt]
      properties:
        userId: {type: string}
        name: {type: string}
        email: {type: [string, "null"]}
        role: {$ref: "#/components/schemas/Role"}
        joinedAt: {type: string, format: date-time}
    MemberList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Member"}}
    MemberChange:
      type: object
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/Role"}
    NewInvitation:
      type: object
      properties:
        role: {$ref: "#/components/schemas/Role"}
        email: {type: string, maxLength: 254, description: The address that the account must have., x-go-type-skip-optional-pointer: true}
    Invitation:
      type: object
      required: [id, role, email, invitedBy, expiresAt]
      properties:
        id: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        email: {type: [string, "null"]}
        invitedBy: {type: string, description: A user's id.}
        url: {type: string, description: Only in the reply that creates it., x-go-type-skip-optional-pointer: true}
        expiresAt: {type: string, format: date-time}
    InvitationReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Invitation"}
    InvitationList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Invitation"}}
    NewOAuthClient:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        redirectUris: {type: array, maxItems: 20, items: {type: string, maxLength: 2000}, x-go-type-skip-optional-pointer: true}
    OAuthClient:
      type: object
      required: [id, name, grantTypes, redirectUris, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        secret: {type: string, description: Only in the reply that creates it., x-go-type-skip-optional-pointer: true}
        grantTypes: {type: array, items: {type: string}}
        redirectUris: {type: array, items: {type: string}}
        createdAt: {type: string, format: date-time}
    OAuthClientReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/OAuthClient"}
    OAuthClientList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/OAuthClient"}}

    Configuration:
      type: object
      description: The content of a configuration file. Each section holds its entries by slug.
      required: [version]
      properties:
        version: {type: integer, minimum: 1, maximum: 1}
        organization: {type: string, minLength: 1, maxLength: 200, description: "The owner's name, from which a client finds `organizationId`.", x-go-type-skip-optional-pointer: true}
        servers: {type: object, maxProperties: 5000, additionalProperties: {$ref: "#/components/schemas/ConfiguredServer"}}
        apis: {type: object, maxProperties: 5000, additionalProperties: {$ref: "#/components/schemas/ConfiguredIntegration"}}
        toolsets: {type: object, maxProperties: 5000, additionalProperties: {$ref: "#/components/schemas/ConfiguredToolset"}}
        compositions: {type: object, maxProperties: 200, additionalProperties: {$ref: "#/components/schemas/ConfiguredComposition"}}
    ConfiguredServer:
      type: object
      description: It has either `url` or `command`. The rest is as in NewServer.
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        url: {type: string, x-go-type-skip-optional-pointer: true}
        headers: {$ref: "#/components/schemas/Headers"}
        oauth: {$ref: "#/components/schemas/UpstreamClient"}
        publicOnly: {type: boolean, x-go-type-skip-optional-pointer: true}
        command: {type: string, x-go-type-skip-optional-pointer: true}
        args: {$ref: "#/components/schemas/Args"}
        env: {$ref: "#/components/schemas/Env"}
        cwd: {$ref: "#/components/schemas/Cwd"}
        shared: {type: boolean, x-go-type-skip-optional-pointer: true}
        roots: {type: boolean, x-go-type-skip-optional-pointer: true}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        approvalOverrides: {$ref: "#/components/schemas/ApprovalOverrides"}
        autoUpdate: {$ref: "#/components/schemas/AutoUpdate"}
        idleTimeout: {$ref: "#/components/schemas/IdleTimeout"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
        disconnected: {type: boolean, x-go-type-skip-optional-pointer: true}
    ConfiguredIntegration:
      type: object
      description: The type of `auth` follows from its fields. The rest is as in NewIntegration.
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        description: {type: string, maxLength: 500, x-go-type-skip-optional-pointer: true}
        document:
          type: [string, object]
          description: A URL, the document itself, or the path of one that the request has in `documents`.
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
        baseUrl: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        auth: {$ref: "#/components/schemas/AuthConfig"}
        tags: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        operationIds: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        approval: {$ref: "#/components/schemas/ApprovalLevel"}
        overrides: {type: object, description: By operationId., additionalProperties: {$ref: "#/components/schemas/EndpointOverride"}, x-go-type-skip-optional-pointer: true}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        maxInFlight: {$ref: "#/components/schemas/MaxInFlight"}
        endpoints: {$ref: "#/components/schemas/Endpoints"}
    EndpointOverride:
      type: object
      properties:
        enabled: {type: boolean}
        isWrite: {type: boolean}
        requiresApproval: {type: boolean}
        customName: {type: string, maxLength: 200, x-go-type-skip-optional-pointer: true}
    ConfiguredToolset:
      type: object
      required: [include]
      properties:
        description: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        include: {$ref: "#/components/schemas/ToolPatterns"}
        exclude: {$ref: "#/components/schemas/ToolPatterns"}
        aliases: {$ref: "#/components/schemas/ToolsetAliases"}
        descriptions: {$ref: "#/components/schemas/ToolsetDescriptions"}
        readOnly: {type: boolean, x-go-type-skip-optional-pointer: true}
        mode: {$ref: "#/components/schemas/ToolsetMode"}
    ConfiguredComposition:
      type: object
      required: [nodes]
      properties:
        name: {type: string, minLength: 1, maxLength: 100, x-go-type-skip-optional-pointer: true}
        description: {type: string, maxLength: 2000, x-go-type-skip-optional-pointer: true}
        tags: {$ref: "#/components/schemas/CompositionTags"}
        draft: {type: boolean, description: Store it without publishing., x-go-type-skip-optional-pointer: true}
        nodes: {$ref: "#/components/schemas/CompositionNodes"}
        edges: {$ref: "#/components/schemas/CompositionEdges"}
    ConfigurationReply:
      type: object
      required: [success, data, warnings]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Configuration"}
        warnings: {type: array, description: What is left out., items: {type: string}}
    ConfigurationRequest:
      type: object
      required: [configuration]
      properties:
        configuration: {$ref: "#/components/schemas/Configuration"}
        documents: {type: object, description: By the slug of their REST API., additionalProperties: {$ref: "#/components/schemas/DocumentSource"}, x-go-type-skip-optional-pointer: true}
        secrets:
          type: object
          description: By an entry's path, such as servers.github, the texts in it that are secret although they may not look it.
          additionalProperties: {type: array, maxItems: 500, items: {type: string, minLength: 1}}
          x-go-type-skip-optional-pointer: true
        organizationId: {type: string, maxLength: 200, description: Absent means personal.}
        dryRun: {type: boolean, x-go-type-skip-optional-pointer: true}
        prune: {type: boolean, description: "In each section that is given, remove the owner's other entries.", x-go-type-skip-optional-pointer: true}
    ConfigurationAction: {type: string, enum: [create, update, remove]}
    FieldChange:
      type: object
      description: Secrets are masked, so the two sides may read alike. A side is absent if it is unset or the default.
      required: [field]
      properties:
        field: {type: string}
        from: {$ref: "#/components/schemas/RawValue", x-omitempty: true}
        to: {$ref: "#/components/schemas/RawValue", x-omitempty: true}
    ConfigurationStep:
      type: object
      required: [path, action, changes, ok]
      properties:
        path: {type: string, description: "The section and the slug, as in servers.github."}
        action: {$ref: "#/components/schemas/ConfigurationAction"}
        changes: {type: array, items: {$ref: "#/components/schemas/FieldChange"}}
        effect: {type: string, description: What else follows from it., x-go-type-skip-optional-pointer: true}
        id: {type: string, description: "The entry's id, if it has one.", x-go-type-skip-optional-pointer: true}
        ok: {type: boolean, description: Whether it was done.}
        error: {type: string, description: "Why not, unless this is a dry run.", x-go-type-skip-optional-pointer: true}
    ConfigurationOutcome:
      type: object
      required: [steps, unchanged, unlisted, warnings]
      properties:
        steps: {type: array, items: {$ref: "#/components/schemas/ConfigurationStep"}}
        unchanged: {type: integer}
        unlisted: {type: array, description: The paths of the owner's entries that stay although the configuration lacks them., items: {type: string}}
        warnings: {type: array, items: {type: string}}
    ConfigurationOutcomeReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/ConfigurationOutcome"}

    ToolPatterns:
      type: array
      description: Each is a source's slug, or a tool's name on /mcp in which * stands for any text.
      maxItems: 1000
      items: {type: string, minLength: 1, maxLength: 200}
    ToolsetAliases:
      type: object
      description: New names for tools, by their names on /mcp. The old name no longer works in the toolset.
      maxProperties: 1000
      additionalProperties: {type: string}
    ToolsetDescriptions:
      type: object
      description: New descriptions for tools, by their names on /mcp.
      maxProperties: 1000
      additionalProperties: {type: string, maxLength: 10000}
    ToolsetMode:
      type: string
      description: With search, the endpoint lists only search_tools and call_tool. The default is list.
      enum: [list, search]
    NewToolset:
      type: object
      required: [name, include]
      properties:
        name: {type: string, minLength: 1, maxLength: 48, description: "Lower-case letters, digits, - and _. It is fixed."}
        description: {type: string, maxLength: 2000, description: Given to clients as instructions.}
        include: {$ref: "#/components/schemas/ToolPatterns"}
        exclude: {$ref: "#/components/schemas/ToolPatterns"}
        aliases: {$ref: "#/components/schemas/ToolsetAliases"}
        descriptions: {$ref: "#/components/schemas/ToolsetDescriptions"}
        readOnly: {type: boolean, description: Leave out every tool that does not declare readOnlyHint.}
        mode: {$ref: "#/components/schemas/ToolsetMode"}
        organizationId: {type: string, maxLength: 200, description: Absent means personal.}
    ToolsetChange:
      type: object
      properties:
        description: {type: string, maxLength: 2000, description: Given to clients as instructions.}
        include: {$ref: "#/components/schemas/ToolPatterns"}
        exclude: {$ref: "#/components/schemas/ToolPatterns"}
        aliases: {$ref: "#/components/schemas/ToolsetAliases"}
        descriptions: {$ref: "#/components/schemas/ToolsetDescriptions"}
        readOnly: {type: boolean, description: Leave out every tool that does not declare readOnlyHint.}
        mode: {$ref: "#/components/schemas/ToolsetMode"}
    Toolset:
      type: object
      required: [id, name, userId, organizationId, url, description, include, exclude, aliases, descriptions, readOnly, mode, tools, createdAt, updatedAt]
      properties:
        id: {type: string}
        name: {type: string}
        userId: {type: string}
        organizationId: {type: [string, "null"]}
        url: {type: string}
        description: {type: string, maxLength: 2000, description: Given to clients as instructions.}
        include: {$ref: "#/components/schemas/ToolPatterns"}
        exclude: {$ref: "#/components/schemas/ToolPatterns"}
        aliases: {$ref: "#/components/schemas/ToolsetAliases"}
        descriptions: {$ref: "#/components/schemas/ToolsetDescriptions"}
        readOnly: {type: boolean, description: Leave out every tool that does not declare readOnlyHint.}
        mode: {$ref: "#/components/schemas/ToolsetMode"}
        tools: {type: array, description: The names of the tools that the caller has in it now., items: {type: string}}
        idlePatterns: {type: array, description: "The patterns that match no tool, even of a disconnected server. A list of toolsets leaves them out.", items: {type: string}, x-go-type-skip-optional-pointer: true}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    ToolsetReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Toolset"}
    ToolsetList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Toolset"}}

    ApprovalStatus:
      type: string
      description: Used means that the call was sent. Lapsed means that its source or its tool has changed.
      enum: [pending, approved, denied, used, withdrawn, expired, lapsed]
    ApprovalSpan:
      type: string
      description: Beyond once, it allows any call of that tool by that user, until the source changes.
      enum: [once, hour, always]
    Decision:
      type: string
      enum: [approve, deny]
    ApprovalDecision:
      type: object
      required: [decision]
      properties:
        decision: {$ref: "#/components/schemas/Decision"}
        allow: {$ref: "#/components/schemas/ApprovalSpan"}
    Approval:
      type: object
      description: In a list, `arguments` is left out once 16 MiB of them have been given.
      required: [id, status, tool, sourceId, toolName, userId, userName, credentialId, via, url, canDecide, decidedBy, decidedAt, createdAt, expiresAt]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/ApprovalStatus"}
        tool: {type: string, description: The tool's name on /mcp.}
        sourceId: {type: string}
        toolName: {type: string, description: The source's own name for it.}
        arguments: {$ref: "#/components/schemas/RawObject"}
        userId: {type: string}
        userName: {type: string}
        credentialId: {type: string}
        via: {type: string}
        url: {type: string}
        canDecide: {type: boolean, description: Whether this credential may decide it.}
        allows: {$ref: "#/components/schemas/ApprovalSpan"}
        allowsUntil: {type: string, format: date-time}
        decidedBy: {type: [string, "null"]}
        decidedAt: {type: [string, "null"], format: date-time}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
    ApprovalReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Approval"}
    ApprovalList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Approval"}}

    Host:
      type: object
      required: [id, name, userId, organizationId, local, shared, online, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        userId: {type: string}
        organizationId: {type: string}
        local: {type: boolean, description: Whether it is the gateway's own machine.}
        shared: {type: boolean, description: Whether the organization's members may use it.}
        online: {type: boolean}
        credential: {type: string, description: Only in the reply that enrolls it., x-go-type-skip-optional-pointer: true}
        createdAt: {type: string, format: date-time}
    HostReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Host"}
    HostList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Host"}}
    NewHost:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        organizationId: {type: string, maxLength: 200, description: The one that it can be shared with. The default is that of the caller's credential.}
    HostChange:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        shared: {type: boolean}

    Connection:
      type: object
      description: What a server or a REST API asks of each user, and what the caller has given. Values are never shown.
      required: [sourceId, slug, name, destination, secrets, signIn, signedIn, ready, url]
      properties:
        sourceId: {type: string}
        slug: {type: string}
        name: {type: string}
        destination: {type: string, description: The origins or the program that the secrets go to.}
        secrets: {type: array, items: {$ref: "#/components/schemas/UserSecret"}}
        signIn: {type: boolean, description: Whether the server takes OAuth.}
        signedIn: {type: boolean}
        ready: {type: boolean, description: Whether nothing is missing or was refused when last used.}
        url: {type: string, description: The page where the caller signs in or sets the secrets.}
        problem: {type: string, description: Why the server did not work with the secrets that were just set., x-go-type-skip-optional-pointer: true}
    UserSecret:
      type: object
      required: [name, isSet]
      properties:
        name: {type: string}
        isSet: {type: boolean}
    ConnectionSecrets:
      type: object
      required: [secrets]
      properties:
        secrets: {type: object, maxProperties: 200, additionalProperties: {type: string, maxLength: 32768}}
        destination: {type: string, description: Refuse unless this is still the connection's destination., x-go-type-skip-optional-pointer: true}
    ConnectionReply:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {$ref: "#/components/schemas/Connection"}
    ConnectionList:
      type: object
      required: [success, data]
      properties:
        success: {type: boolean}
        data: {type: array, items: {$ref: "#/components/schemas/Connection"}}

    OAuthError:
      type: object
      required: [error, error_description]
      properties:
        error: {type: string}
        error_description: {type: string}
    ClientMetadata:
      type: object
      description: What a client says of itself, when it registers or in a document at its id.
      required: [redirect_uris]
      properties:
        client_id: {type: [string, "null"], maxLength: 2000, x-omitempty: true}
        client_name: {type: [string, "null"], maxLength: 200, x-omitempty: true}
        redirect_uris: {type: array, minItems: 1, maxItems: 20, items: {type: string, maxLength: 2000}}
        grant_types: {type: [array, "null"], maxItems: 20, items: {type: string, maxLength: 200}, x-omitempty: true}
        response_types: {type: [array, "null"], maxItems: 20, items: {type: string, maxLength: 200}, x-omitempty: true}
        token_endpoint_auth_method: {type: [string, "null"], maxLength: 200, x-omitempty: true}
        token_endpoint_auth_methods_supported: {type: [array, "null"], maxItems: 20, items: {type: string, maxLength: 200}, x-omitempty: true}
        scope: {type: [string, "null"], maxLength: 2000, x-omitempty: true}
        jwks_uri: {type: [string, "null"], maxLength: 2000, x-omitempty: true}
        jwks: {type: [object, "null"], x-go-type: json.RawMessage, x-go-type-skip-optional-pointer: true, x-omitempty: true}
    ClientRegistration:
      type: object
      required: [client_id, client_id_issued_at, client_name, redirect_uris, grant_types, response_types, token_endpoint_auth_method]
      properties:
        client_id: {type: string}
        client_id_issued_at: {type: integer, format: int64}
        client_secret: {type: string, x-go-type-skip-optional-pointer: true}
        client_secret_expires_at: {type: integer, description: "0, for never, if there is a secret."}
        client_name: {type: string}
        redirect_uris: {type: array, items: {type: string}}
        grant_types: {type: array, items: {type: string}}
        response_types: {type: array, items: {type: string}}
        token_endpoint_auth_method: {type: string}
        scope: {type: string, x-go-type-skip-optional-pointer: true}
    TokenRequest:
      type: object
      required: [grant_type]
      properties:
        grant_type: {type: string, description: "authorization_code, refresh_token or client_credentials."}
        code: {type: string, x-go-type-skip-optional-pointer: true}
        code_verifier: {type: string, x-go-type-skip-optional-pointer: true}
        redirect_uri: {type: string, x-go-type-skip-optional-pointer: true}
        refresh_token: {type: string, x-go-type-skip-optional-pointer: true}
        scope: {type: string, x-go-type-skip-optional-pointer: true}
        resource: {type: string, x-go-type-skip-optional-pointer: true}
        client_id: {type: string, x-go-type-skip-optional-pointer: true}
        client_secret: {type: string, x-go-type-skip-optional-pointer: true}
        client_assertion: {type: string, x-go-type-skip-optional-pointer: true}
        client_assertion_type: {type: string, x-go-type-skip-optional-pointer: true}
    TokenResponse:
      type: object
      required: [access_token, token_type, expires_in, scope]
      properties:
        access_token: {type: string}
        token_type: {type: string}
        expires_in: {type: integer}
        scope: {type: string}
        refresh_token: {type: string, x-go-type-skip-optional-pointer: true}
        id_token: {type: string, x-go-type-skip-optional-pointer: true}
    RevocationRequest:
      type: object
      required: [token]
      properties:
        token: {type: string}
        token_type_hint: {type: string, x-go-type-skip-optional-pointer: true}
        client_id: {type: string, x-go-type-skip-optional-pointer: true}
        client_secret: {type: string, x-go-type-skip-optional-pointer: true}
        client_assertion: {type: string, x-go-type-skip-optional-pointer: true}
        client_assertion_type: {type: string, x-go-type-skip-optional-pointer: true}
    UserInfo:
      type: object
      required: [sub]
      properties:
        sub: {type: string}
        name: {type: string, x-go-type-skip-optional-pointer: true}
        email: {type: string, x-go-type-skip-optional-pointer: true}
        email_verified: {type: boolean}
    KeySet:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/RawObject"}}
    ProtectedResourceMetadata:
      type: object
      required: [resource, authorization_servers, scopes_supported, bearer_methods_supported, resource_name, resource_documentation]
      properties:
        resource: {type: string}
        authorization_servers: {type: array, items: {type: string}}
        scopes_supported: {type: array, items: {type: string}}
        bearer_methods_supported: {type: array, items: {type: string}}
        resource_name: {type: string}
        resource_documentation: {type: string}
    AuthorizationServerMetadata:
      type: object
      required: [issuer, authorization_endpoint, token_endpoint, registration_endpoint, revocation_endpoint, userinfo_endpoint,
        jwks_uri, service_documentation, scopes_supported, claims_supported, response_types_supported, response_modes_supported,
        grant_types_supported, code_challenge_methods_supported, subject_types_supported, id_token_signing_alg_values_supported,
        token_endpoint_auth_methods_supported, token_endpoint_auth_signing_alg_values_supported,
        revocation_endpoint_auth_methods_supported, revocation_endpoint_auth_signing_alg_values_supported,
        authorization_response_iss_parameter_supported, client_id_metadata_document_supported, request_uri_parameter_supported,
        agent_auth]
      properties:
        issuer: {type: string}
        authorization_endpoint: {type: string}
        token_endpoint: {type: string}
        registration_endpoint: {type: string}
        revocation_endpoint: {type: string}
        userinfo_endpoint: {type: string}
        jwks_uri: {type: string}
        service_documentation: {type: string}
        scopes_supported: {type: array, items: {type: string}}
        claims_supported: {type: array, items: {type: string}}
        response_types_supported: {type: array, items: {type: string}}
        response_modes_supported: {type: array, items: {type: string}}
        grant_types_supported: {type: array, items: {type: string}}
        code_challenge_methods_supported: {type: array, items: {type: string}}
        subject_types_supported: {type: array, items: {type: string}}
        id_token_signing_alg_values_supported: {type: array, items: {type: string}}
        token_endpoint_auth_methods_supported: {type: array, items: {type: string}}
        token_endpoint_auth_signing_alg_values_supported: {type: array, items: {type: string}}
        revocation_endpoint_auth_methods_supported: {type: array, items: {type: string}}
        revocation_endpoint_auth_signing_alg_values_supported: {type: array, items: {type: string}}
        authorization_response_iss_parameter_supported: {type: boolean}
        client_id_metadata_document_supported: {type: boolean}
        request_uri_parameter_supported: {type: boolean}
        agent_auth: {$ref: "#/components/schemas/AgentAuth"}
    AgentAuth:
      type: object
      description: Where an agent finds the guide, registers and revokes.
      required: [skill, register_uri, revocation_uri, identity_types_supported, anonymous]
      properties:
        skill: {type: string}
        register_uri: {type: string}
        revocation_uri: {type: string}
        identity_types_supported: {type: array, items: {type: string}}
        anonymous: {$ref: "#/components/schemas/AnonymousAgentAuth"}
    AnonymousAgentAuth:
      type: object
      required: [credential_types_supported, description]
      properties:
        credential_types_supported: {type: array, items: {type: string}}
        description: {type: string}
