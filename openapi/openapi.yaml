# The contract. Change it first, then run `task generate`.
#
# Schemas use only keywords that both of kin-openapi's validators enforce (`enum`, never `const`);
# a test keeps that list. A security requirement names the scope that a key needs.
# `x-body-limit` raises an operation's limit on the request body, in bytes, from 4 MiB.
openapi: 3.1.0
info:
  title: Toolyard API
  version: 2.0.0
  summary: Every tool for every AI client, behind one URL and one sign-in.
  description: |
    AI clients speak MCP to `/mcp`. Programs that prefer plain JSON use `/api/tools`.
    The routes under `/api/mcp/servers` manage the MCP servers behind the gateway, and those under
    `/api/openapi` the REST APIs.

    Send a key as `Authorization: Bearer ty_…` or in `x-api-key`. Each key may make 600 requests
    in 60 seconds unless the operator set another number; the `RateLimit-*` headers show the count.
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
  - {name: integrations, description: "REST APIs, imported from their OpenAPI documents."}
  - {name: keys, description: The caller's API keys.}
  - {name: discovery, description: "What a program may learn without a key."}
security:
  - bearerAuth: [manage]
  - apiKey: [manage]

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
        that its server refuses 400, a call that needs approval 403,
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
  /api/mcp/servers/batch:
    post:
      operationId: batchServers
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
      tags: [servers]
      summary: Fill in a prompt
      description: "`data.messages` holds entries with `role` and `content`."
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PromptRequest"}
      responses: *mcpResult

  /api/openapi/parse:
    post:
      operationId: parseDocument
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
      tags: [integrations]
      summary: Send the request of an endpoint that is not stored
      x-body-limit: 33554432
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RawEndpointTest"}
      responses: *endpointTested

  /api/keys:
    get:
      operationId: listKeys
      tags: [keys]
      summary: List the caller's keys, without their values
      responses:
        "200":
          description: The keys, oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyList"}
        default: {$ref: "#/components/responses/Failure"}
  /api/keys/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: revokeKey
      tags: [keys]
      summary: Revoke one of the caller's keys
      description: The next request with that key fails, and its open streams close.
      responses: *done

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
      summary: Whether the database answers too
      security: []
      responses: *probe

components:
  securitySchemes:
    bearerAuth: {type: http, scheme: bearer, description: An API key.}
    apiKey: {type: apiKey, in: header, name: x-api-key, description: The same key in a header of its own.}

  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, maxLength: 200}}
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
      description: The key is missing, unknown or revoked.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    RateLimited:
      description: This key has used up its requests for the window.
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
      required: [type]
      properties:
        type: {type: string}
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
      description: For SSE, sent with each request. For STDIO, another name for `env`.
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
    NewServer:
      type: object
      required: [name, transport]
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        transport: {$ref: "#/components/schemas/Transport"}
        endpointUrl: {$ref: "#/components/schemas/EndpointUrl"}
        command: {$ref: "#/components/schemas/Command"}
        args: {$ref: "#/components/schemas/Args"}
        headers: {$ref: "#/components/schemas/Headers"}
        env: {$ref: "#/components/schemas/Env"}
        cwd: {$ref: "#/components/schemas/Cwd"}
        shared: {$ref: "#/components/schemas/Shared"}
        roots: {$ref: "#/components/schemas/Roots"}
        idleTimeout: {$ref: "#/components/schemas/IdleTimeout"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
        connectOnCreate: {type: [boolean, "null"], description: The default is false., x-omitempty: true}
        organizationId: {type: [string, "null"], maxLength: 200, description: Absent means personal., x-omitempty: true}
    ServerChange:
      type: object
      description: >-
        Give at least one field. A value sent back as it was masked keeps what is stored. A new origin
        in `endpointUrl` drops the stored headers.
      properties:
        name: {$ref: "#/components/schemas/SourceName"}
        endpointUrl: {$ref: "#/components/schemas/EndpointUrl"}
        command: {$ref: "#/components/schemas/Command"}
        args: {$ref: "#/components/schemas/Args"}
        headers: {$ref: "#/components/schemas/Headers"}
        env: {$ref: "#/components/schemas/Env"}
        clearHeaders: {type: boolean, description: "Remove all headers or variables, even if some are given."}
        cwd: {$ref: "#/components/schemas/Cwd"}
        shared: {$ref: "#/components/schemas/Shared"}
        roots: {$ref: "#/components/schemas/Roots"}
        idleTimeout: {$ref: "#/components/schemas/IdleTimeout"}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
    Server:
      type: object
      description: >-
        Credentials read `__REDACTED__`. A member who may not change the server sees only the program's
        name or the URL's origin.
      required: [id, slug, userId, organizationId, name, transport, endpointUrl, command, args, headers, env, cwd,
        shared, roots, idleTimeout, callTimeout, status, cachedTools, problems, lastError, stderr, createdAt, updatedAt]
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
        idleTimeout: {type: integer}
        callTimeout: {type: integer}
        status: {$ref: "#/components/schemas/ServerStatus"}
        cachedTools: {type: array, items: {$ref: "#/components/schemas/CachedTool"}}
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
        requiresApproval: {type: boolean, description: Whether the gateway holds calls for approval. It holds none.}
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
        requiresApproval: {type: boolean, description: "The default is `isWrite`. Such a tool is listed, and refused when it is called."}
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
        tags:
          type: array
          description: Take only the document's operations with one of these tags, or one of `operationIds`.
          items: {type: string}
          x-go-type-skip-optional-pointer: true
        operationIds: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true}
        allowWrites: {type: boolean, description: The document's write operations will not require approval., x-go-type-skip-optional-pointer: true}
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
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
        callTimeout: {$ref: "#/components/schemas/CallTimeout"}
    IntegrationStatus:
      type: string
      description: ERROR while the last request could not reach the API. It starts CONNECTED, untried.
      enum: [CONNECTED, ERROR]
    Integration:
      type: object
      description: A member who may not change it sees only the origins of its URLs, and no `authConfig` or `rawSpec`.
      required: [id, slug, userId, organizationId, name, description, specUrl, baseUrl, authType, callTimeout,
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

    Key:
      type: object
      required: [id, name, prefix, scopes, createdAt]
      properties:
        id: {type: string}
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
