# Release archives. VERSION names them, and is what `lookout version` prints.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
DISTFLAGS ?= -trimpath

.PHONY: dist
dist: ## Build archives for Linux and macOS, with checksums, in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=lookout_$(VERSION)_$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} \
			go build $(DISTFLAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/lookout ./cmd/lookout; \
		cp -R $(wildcard README.md LICENSE) docs examples deploy dist/$$name; \
		find dist/$$name \( -name testdata -o -name '*.go' \) -prune -exec rm -r {} +; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > SHA256SUMS
