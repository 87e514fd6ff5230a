package: stubs
output: gen/stubs/stubs.go
generate:
  echo-server: true
  strict-server: true
additional-imports:
  - {package: github.com/toolyard-mcp/toolyard/gen/api, alias: .}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
