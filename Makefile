# Tools are pinned here, so that their dependencies stay out of go.mod.
GOLANGCI_VERSION := v2.15.0
GOLANGCI ?= bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
NFPM_VERSION := v2.48.0
NFPM ?= bin/nfpm-$(NFPM_VERSION)/nfpm

PLATFORMS ?= linux-amd64 linux-arm64 linux-arm darwin-amd64 darwin-arm64 windows-amd64

# The race detector needs cgo, which Go turns off where there is no C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build run cluster test test-interop test-web lint lint-web bench dist FORCE

build: ## bin/hubbub
	CGO_ENABLED=0 go build -o bin/hubbub ./cmd/hubbub

run: build ## A hub in local mode; pass flags as ARGS="..."
	bin/hubbub serve $(ARGS)

cluster: build ## Three nodes on loopback: HTTP on 8081 to 8083, MQTT on 1884 to 1886
	@mkdir -p hubbub-cluster && cd hubbub-cluster && umask 077 && \
	{ test -s secret || od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >secret; } && \
	trap 'kill $$nodes 2>/dev/null; wait' INT TERM && \
	for n in 1 2 3; do \
		HUBBUB_CLUSTER_SECRET=$$(cat secret) ../bin/hubbub serve --node n$$n --data n$$n \
			--http 127.0.0.1:808$$n --mqtt 127.0.0.1:$$((1883 + n)) --cluster 127.0.0.1:742$$n \
			--peers 127.0.0.1:7421,127.0.0.1:7422,127.0.0.1:7423 $(ARGS) & nodes="$$nodes $$!"; \
	done && wait

test: ## All tests that need only Go
	go test $(RACE) ./...

# -count=1, since Go's cache of results knows nothing of the binary that these tests build.
test-interop: test-web $(addprefix cmd/hubbub/interop/testdata/,mqtt/node_modules webhooks/node_modules) ## Tests of clusters, and against other programs; .ci/run installs them
	CGO_ENABLED=0 go test -tags interop ./durability -run Cluster
	CGO_ENABLED=0 PATH="$$PATH:$(CURDIR)/bin/rabbitmq/bin" go test -count=1 -tags interop ./cmd/hubbub/interop/...

test-web: build web/node_modules ## hubbub.js in Chromium and Node
	cd web && npm test

lint: $(GOLANGCI) lint-web ## Source and tests
	CGO_ENABLED=0 $(GOLANGCI) run

lint-web: web/node_modules ## ESLint and tsc; needs Node
	cd web && npm run --silent lint

bench: build ## hubbub beside its peers; pass flags as ARGS="..."
	CGO_ENABLED=0 go run ./cmd/hubbub-bench $(ARGS)

dist: $(PLATFORMS:%=dist-%) ## Binaries, Debian packages and checksums in dist/; fewer with PLATFORMS="..."
	cd dist && shasum -a 256 hubbub* >SHA256SUMS

dist-linux-%: dist/hubbub-linux-% $(NFPM)
	BINARY=$< ARCH=$(*:arm=arm7) VERSION=$$(go version -m $< | awk '$$1 == "mod" { print ($$3 == "(devel)" ? "0.0.0" : $$3) }') \
		$(NFPM) package --config cmd/hubbub/packaging/nfpm.yaml --target $<.deb

dist-darwin-%: dist/hubbub-darwin-% ;

dist-windows-%: dist/hubbub-windows-%.exe ;

# Go stamps the version from git: the tag, or else the commit's time and hash.
.PRECIOUS: dist/hubbub-%
dist/hubbub-%: platform = $(subst -, ,$(basename $*))
dist/hubbub-%: FORCE
	CGO_ENABLED=0 GOOS=$(word 1,$(platform)) GOARCH=$(word 2,$(platform)) GOARM=7 \
		go build -trimpath -buildvcs=auto -ldflags='-s -w' -o $@ ./cmd/hubbub

bin/nfpm-$(NFPM_VERSION)/nfpm:
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

bin/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
	touch $@
