# The models. The stubs and the client have their configs in openapi/ and import these.
package: api
output: gen/api/models.go
generate:
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
