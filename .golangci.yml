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
    # Imports point one way: cmd, service, gateway, providers. See docs/architecture.md.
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
            - {pkg: github.com/xadapter/x-adapter/gateway/internal/wire/chat, desc: a provider sees no client's request}
            - {pkg: github.com/xadapter/x-adapter/gateway/internal/wire/responses, desc: a provider sees no client's request}
            - {pkg: github.com/xadapter/x-adapter/gateway/internal/wire/messages, desc: a provider sees no client's request}
        core:
          files: ["${base-path}/gateway/**", "${base-path}/service/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/providers/, desc: the core names no provider}
        below-the-gateway:
          files: ["${base-path}/providers/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/gateway, desc: only the service imports the gateway}
        below-the-service:
          files: ["${base-path}/gateway/**", "${base-path}/providers/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/service, desc: only a main package imports the service}
        simulator:
          files: ["${base-path}/internal/test/sim/**"]
          list-mode: lax
          allow: [github.com/xadapter/x-adapter/internal/test/sim]
          deny:
            - {pkg: github.com/xadapter/x-adapter, desc: a simulator shares no code with what it tests}
        release:
          files: ["!$test", "!${base-path}/internal/test/sim/**", "!${base-path}/internal/test/bench/**"]
          deny:
            - {pkg: github.com/xadapter/x-adapter/internal/test/sim, desc: the release holds no simulator}
            - {pkg: github.com/xadapter/x-adapter/internal/test/fuzztest, desc: it is for tests}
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
