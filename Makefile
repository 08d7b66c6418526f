# One static binary. The race detector needs cgo: make test CGO_ENABLED=1 TESTFLAGS=-race
export CGO_ENABLED ?= 0
# Leaves out Cloud Storage's gRPC load balancers, which are never used and slow to compile.
export GOFLAGS += -tags=disable_grpc_modules

SCORE := ../shared/tools/score
DEMO_RUN := gs://test-platform-results-public/logs/periodic-demo-4.19-upgrade-from-stable-4.18-e2e-aws-upgrade/1990676305417142272
DEMO_PAYLOAD := 4.19.0-0.nightly-2025-11-18-031500

.PHONY: build demo test lint apicheck score bench

build:
	go build -o bin/lookout ./cmd/lookout

# Triages the bundled failed upgrade and its payload from services on loopback, and makes up a week
# of history for the pages. It needs no network and no credentials.
demo: build
	@rm -f bin/demo.db*
	bin/lookout bugs import examples/bugs.jsonl --db bin/demo.db
	go run ./examples/week bin/demo.db
	go run ./examples/bucket examples/logs bin/lookout triage $(DEMO_RUN) $(DEMO_PAYLOAD) --db bin/demo.db
	@printf '%s\n' '' 'bin/demo.db now holds that run, its payload and a made-up week of history. To see them, run' '' \
		'    bin/lookout serve --offline --db bin/demo.db' '' 'and open' '' \
		'    http://127.0.0.1:8081/    the digest; each cause leads to its trend' \
		'    http://127.0.0.1:8081/payloads/$(DEMO_PAYLOAD)'

test:
	go test $(TESTFLAGS) $(or $(PACKAGES),./...)

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go build ./...
	go vet ./...
	golangci-lint run

# The public packages against the snapshots of each release: docs/compatibility.md.
apicheck:
	.ci/apicheck

# Accuracy on the real data, which is kept beside the repository: docs/accuracy.md.
score: build
	@status=0; for set in $(or $(SETS),runs headlines clusters reports pastes field logs groups duplicates releases); do $(SCORE) $$set || status=1; done; exit $$status

# Speed and memory, each beside its baseline: docs/performance.md. It needs ripgrep.
bench: build
	-$(SCORE) scan
	-$(SCORE) gather
	LOOKOUT_BIN=$(CURDIR)/bin/lookout LOOKOUT_LOGS=$$($(SCORE) unpack) \
		go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 60m ./...

-include dist.mk
