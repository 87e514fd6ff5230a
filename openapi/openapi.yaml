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
    The routes under `/api/mcp/servers` manage the MCP servers behind the gateway.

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
        that its server refuses 400, a disconnected server 409, a failed one 502 and a silent one 504.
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
        - {name: organizationId, in: query, schema: {type: string, maxLength: 200}}
        - {name: limit, in: query, description: A value above 200 counts as 200., schema: {type: integer, minimum: 1}}
        - name: all
          in: query
          description: List the personal servers and those of the key's organization together, as /mcp does.
          schema: {type: boolean}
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
    ServerName: {type: string, minLength: 2, maxLength: 100}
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
        name: {$ref: "#/components/schemas/ServerName"}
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
        name: {$ref: "#/components/schemas/ServerName"}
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
