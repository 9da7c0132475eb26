# golangci-lint is pinned here, so that its dependencies stay out of go.mod.
GOLANGCI_VERSION := v2.15.0
GOLANGCI ?= bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# The race detector needs cgo, which Go turns off where there is no C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build run test test-interop test-web lint lint-web bench

build: ## bin/hubbub
	CGO_ENABLED=0 go build -o bin/hubbub ./cmd/hubbub

run: build ## A hub in local mode; pass flags as ARGS="..."
	bin/hubbub serve $(ARGS)

test: ## All tests that need only Go
	go test $(RACE) ./...

test-interop: test-web cmd/hubbub/interop/testdata/webhooks/node_modules ## Tests against other programs; .ci/run installs them
	go test -tags interop ./cmd/hubbub/interop/...

test-web: build web/node_modules ## hubbub.js in Chromium and Node
	cd web && npm test

lint: $(GOLANGCI) lint-web ## Source and tests
	$(GOLANGCI) run

lint-web: web/node_modules ## ESLint and tsc; needs Node
	cd web && npm run --silent lint

bench: build ## hubbub beside its peers; pass flags as ARGS="..."
	go run ./cmd/hubbub-bench $(ARGS)

bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
	touch $@
