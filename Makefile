# The go command leaves testdata out of ./...
PACKAGES := ./... ./testdata/testbed
TEST_FLAGS :=

.PHONY: build demo test test-all bench lint cross clean

build:
	@testdata/install build
	CGO_ENABLED=0 go build -o bin/ ./cmd/nbferry
	go build -o bin/ ./cmd/nbferry-desktop

demo:
	@testdata/demo

test-all: export NBFERRY_TEST_ALL := 1
test test-all:
	@testdata/install build cluster desktop
	go build -race -o bin/race/ ./cmd/...
	testdata/cluster/cluster run .ci/test $(TEST_FLAGS) $(PACKAGES)

bench:
	@testdata/bench/run

lint:
	@testdata/install build lint
	.ci/lint $(PACKAGES)

cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -o bin/linux/ ./cmd/nbferry
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -o bin/macos/ ./cmd/nbferry
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -o bin/windows/ ./cmd/nbferry

clean:
	rm -rf bin
