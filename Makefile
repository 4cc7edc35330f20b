# Without a tag, the number of commits keeps versions in order for a package manager.
VERSION ?= $(or $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | cut -c2-),$(shell git log -1 --format="0.0.$$(git rev-list --count HEAD 2>/dev/null)+%h" 2>/dev/null),0.0.0)
PREFIX ?= /usr/local
BINARY ?= bin/postern
DIST ?= dist

.PHONY: build run install uninstall dist test lint api generate check-generated prices agents soak bench fuzz

build:
	go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $(BINARY) ./cmd/postern

# After `make build` this is up to date, so `sudo make install` needs no Go.
$(BINARY): go.mod $(shell find adapters breaker cmd examples gateway internal migrations profiles -type f ! -name '* *')
	$(MAKE) build

root = $(DESTDIR)$(PREFIX)
install: $(BINARY)
	install -D $(BINARY) "$(root)/bin/postern"
	install -D -m 644 deploy/postern.sysusers "$(root)/lib/sysusers.d/postern.conf"
	install -D -m 644 -t "$(root)/lib/systemd/system" deploy/postern.service
	install -D -m 644 -t "$(root)/share/systemd/user" deploy/postern-node.service
	sed -i '/^Environment=/!s|/usr/|$(PREFIX)/|' "$(root)/lib/systemd/system/postern.service" "$(root)/share/systemd/user/postern-node.service"
	install -D -m 644 -t "$(root)/share/doc/postern" README.md LICENSE deploy/prometheus/alerts.yml
	install -D -m 644 -t "$(root)/share/doc/postern/docs" docs/*
	install -d "$(root)/share/doc/postern/examples/home"
	cp -R examples/home/profiles "$(root)/share/doc/postern/examples/home"

uninstall:
	cd "$(root)" && rm -rf bin/postern lib/sysusers.d/postern.conf lib/systemd/system/postern.service share/systemd/user/postern-node.service share/doc/postern

dist: $(BINARY)
	deploy/dist.sh '$(VERSION)' '$(DIST)'

# Exit code 3 means that the home has no token.
run: build
	@bin/postern run; code=$$?; [ $$code = 3 ] || exit $$code; \
	echo 'With no token, this opens the sandbox on examples/home instead.'; \
	exec bin/postern sandbox --home examples/home

# Most tests wait on a process, so more of them run at once than there are cores.
test:
	go test -race -parallel 6 -timeout 20m ./...
	@go test -race -v -run '^TestLibrariesAreInstalled$$' ./test | sed -n 's/.*: \(skipping .*\)/\1/p'

lint:
	go build ./...
	go vet -tags soak,bench,record,agents ./...
	golangci-lint run

api:
	.ci/api

# The generated code is committed, so that a build needs no sqlc. The manual's tests write its
# tables of keys, commands and metrics, one package at a time because two of them share a page.
generate:
	sqlc generate
	go test -p 1 ./internal/app ./cmd/postern -run 'Manual.*AsDeclared' -generate

check-generated:
	@sqlc diff || { echo 'The queries and their generated code differ. Run `make generate`, and commit the result.' >&2; exit 1; }

# The download needs a Go as new as that version of catwalk does; GOTOOLCHAIN can name one.
CATWALK ?= v0.52.86
prices:
	go run ./internal/cost/genprices $(CATWALK) >internal/cost/prices.new
	mv internal/cost/prices.new internal/cost/prices.csv

# For some of the cases: make agents RUN=TestApproval/codex
agents:
	test/agents/run -run '$(RUN)'

SEED ?= 1
KILLS ?= 200
FAULTS ?= 60
soak:
	go test -tags soak -count 1 -timeout 0 -v ./test/soak -run ManyKills -seed $(SEED) -kills $(KILLS)
	go test -tags soak -count 1 -timeout 0 -v ./test/soak/nodes -seed $(SEED) -faults $(FAULTS)

bench: build
	go test -tags bench -run '^$$' -bench . -benchtime 1x -timeout 30m -v ./test/bench

FUZZTIME ?= 20s
fuzz:
	@set -e; grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=: read -r file target; do \
		go test -run '^$$' -fuzz "^$${target#func }$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")"; \
	done
