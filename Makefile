# .ci/run installs the programs that a machine lacks into .tools.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

# golangci-lint caches findings with absolute paths, and then looks for //nolint in those files.
# So a cache is valid for one checkout at one path only.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint$(CURDIR)

.PHONY: build dist run demo bench soak fuzz test e2e lint lint-scripts lint-api help

build: ## Build bin/x-adapter
	CGO_ENABLED=0 go build -trimpath -o bin/x-adapter ./cmd/x-adapter

dist: ## Build a release's archives and packages into dist/ (PLATFORMS=linux/amd64 picks)
	@packaging/dist

run: build ## Build, then serve in the foreground
	bin/x-adapter serve

demo: build ## Show a tool round trip in each protocol, on a simulated model
	@go run ./internal/test/sim/demo bin/x-adapter

# The race detector needs a C compiler. CI must never do without it.
test: ## Run the tests that need only Go
	@race=-race; \
	if [ -z "$$CI" ] && ! command -v $$(go env CC | cut -d' ' -f1) >/dev/null; then \
		echo "No C compiler was found, so the tests run without the race detector."; race=; \
	fi; \
	echo go test $$race -timeout 30m ./...; \
	CGO_ENABLED=$$([ -n "$$race" ] && echo 1 || echo 0) go test $$race -timeout 30m ./...

e2e: ## Drive the built binary with real clients and systemd (Linux; ARGS='-run NAME' picks tests)
	@go mod download # the tests run `make dist`, and have no network
	go test -tags e2e -count=1 -parallel 3 -timeout 45m ./internal/test/e2e $(ARGS)

bench: build ## Measure the gateway beside a bare proxy (Linux; ARGS='-workloads agent -runs 1' picks)
	CGO_ENABLED=0 go build -trimpath -o bin/bench-floor ./internal/test/bench/floor
	@go run ./internal/test/bench run $(ARGS)

soak: build ## Send ten minutes of mixed traffic and faults to every provider (Linux; ARGS='-duration 1m')
	@go run ./internal/test/bench soak $(ARGS)

# By default Go spends up to a minute on shrinking each new input, which leaves little time for the search.
FUZZTIME ?= 5m
fuzz: ## Run each fuzz target for five minutes (FUZZTIME=10s shortens it)
	@set -e; for package in $$(go list ./...); do \
		tests=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$tests" | grep '^Fuzz'); do \
			echo "== $$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package; \
		done; \
	done

# env makes the lookup use the PATH set above, which make itself may ignore.
lint: lint-scripts lint-api ## Run go vet, golangci-lint, apidiff, actionlint, tsc and Biome, and build and vet for macOS
	go vet -tags e2e ./...
	go vet -tags manual ./cmd/...
	for arch in amd64 arm64; do \
		export CGO_ENABLED=0 GOOS=darwin GOARCH=$$arch; \
		go build -o /dev/null ./cmd/x-adapter && go vet ./... || exit; \
	done
	@command -v golangci-lint >/dev/null || { \
		echo "golangci-lint 2 is missing: https://golangci-lint.run/docs/welcome/install/" >&2; exit 1; }
	env golangci-lint run ./...
	@command -v actionlint >/dev/null || { echo "actionlint is missing: see CONTRIBUTING.md" >&2; exit 1; }
	env actionlint .github/workflows/*.yml

# Each directory with a tsconfig.json is checked. The Pi extension takes its types from the Pi that e2e runs.
SCRIPT_TOOLS := packaging/pi/node_modules/.bin
lint-scripts:
	@for dir in packaging/pi internal/test/e2e/clients; do \
		[ -d $$dir/node_modules ] || { echo "Packages are missing: run npm ci --prefix $$dir" >&2; exit 1; }; \
	done
	for project in packaging/*/tsconfig.json internal/statuspage/tsconfig.json; do $(SCRIPT_TOOLS)/tsc -p $$project || exit; done
	$(SCRIPT_TOOLS)/biome ci --colors=off --error-on-warnings packaging internal/statuspage

# The commit of the latest release, 0.2.0.
RELEASED := d0fb4598008a79cfbfa29bd6361b9c16bc74ba28
lint-api:
	@.ci/check-api $(RELEASED)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-6s %s\n", $$1, $$2 }' Makefile
