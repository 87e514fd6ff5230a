version: "2"

run:
  build-tags: [e2e, faults]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell # With no locale it accepts British and American spelling.
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowed-packages: [github.com/toolyard-mcp/toolyard/server/gatewaytest]}]
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        tools-and-store:
          files: ["${config-path}/tools/**", "${config-path}/store/**"]
          deny:
            - pkg: github.com/toolyard-mcp/toolyard/server
              desc: imports point from server to tools to store
            - pkg: github.com/labstack/echo
              desc: only server knows Echo
            - pkg: github.com/toolyard-mcp/toolyard/gen/stubs
              desc: the stubs import Echo, which only server knows
        store:
          files: ["${config-path}/store/**"]
          deny:
            - pkg: github.com/toolyard-mcp/toolyard/tools
              desc: imports point from server to tools to store
        outside-store:
          files: ["!${config-path}/store/**"]
          deny:
            - pkg: gorm.io
              desc: only store talks to the database
            - pkg: github.com/go-gormigrate
              desc: only store talks to the database
        gen:
          files: ["${config-path}/gen/**"]
          list-mode: lax
          allow: [github.com/toolyard-mcp/toolyard/gen]
          deny:
            - pkg: github.com/toolyard-mcp/toolyard
              desc: gen imports nothing of ours outside gen
  exclusions:
    # Generated code is excluded by path, so that its imports are still checked.
    generated: disable
    rules:
      - path: ^gen/|_templ\.go$
        linters: [bodyclose, errcheck, errorlint, gocritic, govet, ineffassign, misspell, nolintlint, revive, staticcheck, unconvert, unparam, unused]
      # Revision 2026-07-28 deprecates sampling, roots and logging, and the gateway still carries them.
      - linters: [staticcheck]
        text: "SA1019: .*SEP-2577"
      - linters: [errcheck]
        text: 'Error return value of `.*\.Close` is not checked'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/toolyard-mcp/toolyard]
  exclusions:
    paths: [^gen/, _templ\.go$]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
