export CGO_ENABLED ?= 0

.PHONY: build test

build: ## Build bin/lookout
	go build -o bin/lookout ./cmd/lookout

test: ## Run every test
	go test $(TESTFLAGS) ./...
