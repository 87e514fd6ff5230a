package: client
output: gen/client/client.go
generate:
  client: true
additional-imports:
  - {package: github.com/toolyard-mcp/toolyard/gen/api, alias: .}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
