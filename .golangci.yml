version: "2"

run:
  build-tags: [soak, bench, record, agents]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 22
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layout of docs/architecture.md: a package imports only rows above its own.
    depguard:
      rules:
        harness:
          files: ["!$test", "!**/internal/harness/**", "!**/test/internal/rig/**"]
          deny: [{pkg: postern/internal/harness, desc: the harness is for tests only}]
        foundations:
          files:
            - "**/internal/{atomicfile,backup,broadcast,filewatch,panics,chat,cost,secret,proc,terminal,markdown,answer,envfile,setting,provider,rpc,tool,web}/**"
            - "**/migrations/**"
            - "!$test"
          list-mode: lax
          allow: [postern/internal/chat, postern/internal/cost, postern/internal/secret, postern/internal/envfile, postern/internal/markdown, postern/internal/proc]
          deny: [{pkg: postern/, desc: foundations know nothing of the rest}]
        breaker:
          files: ["**/breaker/**", "!$test"]
          list-mode: lax
          deny: [{pkg: postern/, desc: the breaker is pure}]
        profiles:
          files: ["**/profiles/**", "**/internal/record/**", "!$test"]
          list-mode: lax
          allow:
            - postern/breaker
            - postern/internal/chat
            - postern/internal/cost
            - postern/internal/envfile
            - postern/internal/filewatch
            - postern/internal/markdown
            - postern/internal/panics
            - postern/internal/provider
            - postern/internal/secret
            - postern/internal/setting
          deny: [{pkg: postern/, desc: profiles and records import only foundations and the breaker}]
        adapters:
          files: ["**/adapters/**", "**/internal/{attach,mcpserver}/**", "!$test"]
          list-mode: lax
          allow:
            - postern/adapters$
            - postern/adapters/internal
            - postern/breaker
            - postern/profiles
            - postern/internal/answer
            - postern/internal/transcript
            - postern/internal/attach
            - postern/internal/cost
            - postern/internal/route/driver
            - postern/internal/setting
            - postern/internal/envfile
            - postern/internal/markdown
            - postern/internal/proc
            - postern/internal/panics
            - postern/internal/secret
            - postern/internal/terminal
            - postern/internal/mcpserver
            - postern/internal/web
          deny: [{pkg: postern/, desc: an adapter knows the contract and no more}]
        link:
          files: ["**/internal/node/link/**", "!$test"]
          list-mode: lax
          allow: [postern/internal/atomicfile, postern/internal/broadcast, postern/internal/node/link, postern/internal/rpc, postern/internal/secret, postern/internal/setting]
          deny: [{pkg: postern/, desc: the link knows who may connect and no work}]
        confine:
          files: ["**/internal/confine/**", "!$test"]
          list-mode: lax
          allow: [postern/profiles, postern/internal/attach, postern/internal/proc, postern/internal/rpc, postern/internal/setting]
          deny: [{pkg: postern/, desc: confinement knows profiles and child processes and no more}]
        workdir:
          files: ["**/internal/workdir/**", "!$test"]
          list-mode: lax
          allow: [postern/profiles, postern/internal/atomicfile, postern/internal/attach, postern/internal/chat, postern/internal/confine, postern/internal/proc, postern/internal/setting, postern/internal/terminal]
          deny: [{pkg: postern/, desc: working folders know profiles and child processes and no more}]
        core:
          files: ["**/gateway/**", "!$test"]
          list-mode: lax
          allow:
            - postern/adapters$
            - postern/breaker
            - postern/profiles
            - postern/gateway/internal
            - postern/internal/answer
            - postern/internal/transcript
            - postern/internal/broadcast
            - postern/internal/chat
            - postern/internal/cost
            - postern/internal/markdown
            - postern/internal/record
            - postern/internal/panics
            - postern/internal/secret
            - postern/internal/setting
            - postern/internal/work
          deny:
            - {pkg: postern/, desc: the core declares interfaces for edges and features}
            - {pkg: database/sql, desc: the core knows no SQL}
            - {pkg: github.com/bwmarrin/discordgo, desc: the core knows no Discord JSON}
        routes:
          files: ["**/internal/route/**", "!$test"]
          list-mode: lax
          allow:
            - postern/adapters
            - postern/breaker
            - postern/profiles
            - postern/internal/answer
            - postern/internal/attach
            - postern/internal/chat
            - postern/internal/confine
            - postern/internal/cost
            - postern/internal/markdown
            - postern/internal/panics
            - postern/internal/proc
            - postern/internal/record
            - postern/internal/node/nodeagent
            - postern/internal/route/driver
            - postern/internal/route/fit
            - postern/internal/secret
            - postern/internal/setting
            - postern/internal/work
          deny:
            - {pkg: postern/, desc: routes know profiles and adapters and declare an interface for the store}
            - {pkg: database/sql, desc: routes know no SQL}
        edges:
          files: ["**/internal/{discord,store,mail,github,transcribe}/**", "!$test"]
          list-mode: lax
          allow:
            - postern/migrations
            - postern/internal/store/
            - postern/internal/broadcast
            - postern/internal/chat
            - postern/internal/cost
            - postern/internal/record
            - postern/internal/panics
            - postern/internal/secret
            - postern/internal/setting
            - postern/internal/proc
            - postern/internal/terminal
            - postern/breaker
          deny: [{pkg: postern/, desc: an edge speaks to one outside system and imports no other edge}]
        control:
          files: ["**/internal/{control,ledger,meter,toolbox}/**", "!$test"]
          deny:
            - {pkg: postern/internal/feature, desc: the features use the services and not the reverse}
            - {pkg: postern/internal/app, desc: the wiring is below the services}
        features:
          files: ["**/internal/feature/**", "!$test"]
          list-mode: lax
          # A feature's own subpackages, and the types of the sandbox's page.
          allow: [postern/internal/feature/council/, postern/internal/feature/digest/, postern/internal/feature/jobs/, postern/internal/feature/pipeline/, postern/internal/feature/setup$, postern/internal/sandbox/page$]
          deny:
            - {pkg: postern/internal/feature, desc: no feature imports another}
            - {pkg: postern/internal/sandbox, desc: only the wiring knows the sandbox}
            - {pkg: postern/internal/app, desc: the wiring is below the features}
        setup:
          files: ["**/internal/feature/**", "!**/internal/feature/setup/**", "!$test"]
          deny: [{pkg: postern/internal/feature/setup, desc: no feature imports another}]
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          list-mode: lax
          allow: [postern/internal/sandbox, postern/internal/web]
          deny:
            - {pkg: postern/, desc: shared code would let the sandbox's bugs and the gateway's cancel out}
            - {pkg: github.com/bwmarrin/discordgo, desc: it is the independent client in tests}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [postern]
