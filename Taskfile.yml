# Without Task installed, `.ci/tool task NAME` builds and runs the pinned version.
version: "3"

tasks:
  default:
    cmd: "{{shellQuote .TASK_EXE}} --list"
    silent: true

  generate:
    desc: Rebuild gen/ from openapi/openapi.yaml, and the pages' Go code from their templates
    cmds:
      - for: [oapi-codegen.yaml, openapi/stubs.codegen.yaml, openapi/client.codegen.yaml]
        cmd: go tool oapi-codegen -config {{.ITEM}} openapi/openapi.yaml
      - go tool templ generate -path server/console -include-version=false -log-level warn

  docs:
    desc: Write docs/tools.md from the built-in tools' declarations
    cmd: go test ./tools/work -run Manual -update

  breaking:
    desc: Fail if the contract would break clients of the last release, or of BASE (task breaking BASE=main)
    cmd: .ci/breaking {{shellQuote (.BASE | default "")}}

  lint:
    desc: Run go vet and golangci-lint on all code, tests included
    cmds:
      - go vet -tags e2e,faults ./...
      - .ci/tool golangci-lint run {{.CLI_ARGS}}

  test:
    desc: Run the tests that need only Go, gcc and git (task test -- -race)
    cmd: go test ./... {{.CLI_ARGS}}

  e2e:
    desc: Test the built binary against real MCP clients and servers (needs Node 22 or later)
    dir: server/e2e
    cmds:
      - npm ci --ignore-scripts --prefer-offline --no-audit --no-fund
      # The test cache cannot see the sources of the binary that these tests build.
      - go test -tags e2e -count=1 . {{.CLI_ARGS}}

  release:
    desc: Build the last commit for this system into dist/, as an archive with a checksum
    cmd: .ci/release

  release-check:
    desc: Run the README's commands with the release, and with go install in a fresh clone (needs Node 22 or later)
    cmd: .ci/release-check

  faults:
    desc: Kill and restart things around the built binary (needs Node 22 or later, PostgreSQL's server and nginx)
    cmds:
      - npm ci --prefix server/e2e --ignore-scripts --prefer-offline --no-audit --no-fund
      - go test -tags faults -count=1 -timeout 0 -v ./server/faults {{.CLI_ARGS}}

  fuzz:
    desc: Run each fuzz target for TIME, 15s unless given (task fuzz TIME=5m ONLY=FuzzEvents -- -parallel 1)
    vars:
      FILES:
        sh: git grep -l --untracked '^func Fuzz{{.ONLY | default "" | trimPrefix "Fuzz"}}' -- '*_test.go'
    cmds:
      - for: {var: FILES}
        cmd: |
          for target in $(grep -o '^func Fuzz{{.ONLY | default "" | trimPrefix "Fuzz"}}[A-Za-z]*' {{.ITEM}} | cut -c6-); do
            echo "$target"
            go test ./{{dir .ITEM}} -run '^$' -fuzz "^$target\$" -fuzztime {{.TIME | default "15s"}} -fuzzminimizetime 2s {{.CLI_ARGS}} || exit 1
          done
    silent: true

  bench:
    desc: Compare the gateway's CPU time per call with a bare relay's (task bench -- -h)
    cmd: go run ./server/bench {{.CLI_ARGS}}

  bench-import:
    desc: Measure the time and memory that importing large OpenAPI documents takes (task bench-import -- -h)
    cmd: go run ./server/bench/imports -documents "$(.ci/documents)" {{.CLI_ARGS}}

  bench-search:
    desc: Measure how well and how fast tools are ranked (task bench-search -- -data DIR; needs npm)
    cmds:
      - npm ci --prefix server/e2e --ignore-scripts --prefer-offline --no-audit --no-fund
      - go run ./server/bench/search -documents "$(.ci/documents)" {{.CLI_ARGS}}

  bench-directory:
    desc: Time searches of 50,000 stored directory entries (task bench-directory -- -h)
    cmd: go run ./server/bench/directory {{.CLI_ARGS}}

  bench-work:
    desc: Measure creating workspaces, many and flooded terminals, and listing tasks
    cmds:
      - for: [workspaces, terminals, tasks]
        cmd: go run ./server/bench/{{.ITEM}}

  bench-store:
    desc: Measure backup, restore and key rotation on a large store, on the engine that TOOLYARD_TEST_ENGINE names
    cmd: go test ./store -run '^$' -bench LargeStore -benchtime 1x

  bench-compose:
    desc: Measure parallel nodes, and the CPU time that a composition adds to a call
    cmd: go run ./server/bench/compose

  bench-console:
    desc: Time every page of the console with 25,000 tools and a million log rows
    cmd: go run ./server/bench/pages

  bench-wide:
    desc: Time each feature through MCP, REST and the command line, on small and large inputs (task bench-wide -- -h; needs npm)
    cmd: go run ./server/bench/wide -documents "$(.ci/documents)" {{.CLI_ARGS}}

  corpus:
    desc: Import some 2,700 published OpenAPI documents and check their tools (needs npm; task corpus -- -h)
    cmd: go run ./server/corpus -documents "$(.ci/documents)" {{.CLI_ARGS}}
