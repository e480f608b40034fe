version: "2"
run:
  build-tags: [e2e]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Go's own rule for internal directories does most of the work. These add the direction of
    # imports: cmd, service, gateway, providers. See docs/dev/architecture.md.
    depguard:
      rules:
        contract:
          files: ["${base-path}/providers/*.go", "${base-path}/providers/providertest/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/xadapter/x-adapter/providers$]
        provider:
          files: ["${base-path}/providers/**", "!$test"]
          deny:
            - {pkg: github.com/prometheus, desc: a provider reports to its Observer}
            - {pkg: github.com/knadh/koanf, desc: a provider is handed its settings}
            - {pkg: github.com/xadapter/x-adapter/internal/config, desc: a provider is handed its settings}
            - {pkg: github.com/xadapter/x-adapter/internal/catalog, desc: the catalog opens providers}
            - {pkg: github.com/xadapter/x-adapter/internal/metrics, desc: a provider reports to its Observer}
        core:
          files:
            - "${base-path}/{cmd,service,gateway,internal}/**"
            - "!${base-path}/cmd/x-adapter/*"
            - "!${base-path}/gateway/internal/wire/wiretest/*"
            - "!$test"
          deny:
            - {pkg: github.com/xadapter/x-adapter/providers/, desc: only main names a provider}
        below-the-gateway:
          files: ["${base-path}/providers/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/gateway, desc: only the service imports the gateway}
        below-the-service:
          files: ["${base-path}/gateway/**", "${base-path}/providers/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/service, desc: only the command line imports the service}
        simulator:
          files: ["${base-path}/internal/test/sim/**"]
          list-mode: lax
          allow: [github.com/xadapter/x-adapter/internal/test/sim]
          deny:
            - {pkg: github.com/xadapter/x-adapter, desc: a simulator shares no code with what it tests}
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [bodyclose, unparam]
      - linters: [staticcheck] # it knows the tags of encoding/json, not those of go-json-experiment/json
        text: "SA5008: .*unknown `embed` tag option"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/xadapter/x-adapter]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
