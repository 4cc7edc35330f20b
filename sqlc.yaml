# After changing a query or adding a migration, run `sqlc generate` (v1.31.1) and commit what it writes.
# The store has the first entry, and each feature with tables has one of its own.
version: "2"
sql:
  - engine: sqlite
    schema: migrations
    queries: internal/store/db
    gen:
      go:
        package: db
        out: internal/store/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "messages.id", go_type: &id postern/internal/chat.ID}
          - {column: "verdicts.newest", go_type: *id}
          - {column: "messages.channel", go_type: *id}
          - {column: "messages.author", go_type: *id}
          - {column: "messages.part_of", go_type: *id}
          - {column: "chains.origin", go_type: *id}
          - {column: "turns.message", go_type: *id}
          - {column: "turns.posted", go_type: *id}
          - {column: "outbox.after", go_type: *id}
          - {column: "slots.message", go_type: *id}
          - {column: "links.channel", go_type: *id}
          - {column: "links.bot", go_type: *id}
          - {column: "conversations.channel", go_type: *id}
          - {column: "conversations.seen", go_type: *id}
          - {column: "conversations.since", go_type: *id}
          - {column: "conversations.window_start", go_type: *id}
          - {column: "halts.channel", go_type: *id}
          - {column: "halts.at", go_type: *id}
          - {column: "voice_notes.message", go_type: *id}
          - {column: "cursors.*", go_type: *id}
          - {column: "bots.*", go_type: *id}
          - {column: "gaps.bot", go_type: *id}
          - {column: "gaps.channel", go_type: *id}
          - {column: "gaps.after", go_type: *id}
          - {column: "lifts.channel", go_type: *id}
          - {column: "lifts.halted", go_type: *id}
          - {column: "lifts.resumed", go_type: *id}
          - {column: "directs.*", go_type: *id}
          - {column: "guilds.id", go_type: *id}
          - {column: "identifies.bot", go_type: *id}
          - {column: "chains.updated", go_type: &millis postern/internal/store/column.Millis}
          - {column: "turns.started", go_type: *millis}
          - {column: "turns.updated", go_type: *millis}
          - {column: "turns.edits_until", go_type: *millis}
          - {column: "turns.edits_limit", go_type: *millis}
          - {column: "slots.updated", go_type: *millis}
          - {column: "links.at", go_type: *millis}
          - {column: "identifies.at", go_type: *millis}
          - {column: "route_sessions.used", go_type: *millis}
          - {column: "route_sizes.learned", go_type: *millis}
          - {column: "route_omissions.told", go_type: *millis}
          - {column: "turns.opens_thread", go_type: &flag postern/internal/store/column.Flag}
          - {column: "turns.awaits_permit", go_type: *flag}
          - {column: "turns.cut_off", go_type: *flag}
          - {column: "turns.drafted", go_type: *flag}
          - {column: "turns.direct", go_type: *flag}
          - {column: "turns.open", go_type: *flag}
          - {column: "gaps.archive", go_type: *flag}
          - {column: "outbox.aside", go_type: *flag}
          - {column: "outbox.last", go_type: *flag}
          - {column: "messages.kind", go_type: postern/internal/chat.Kind}
          - {column: "chains.state", go_type: postern/internal/record.ChainState}
          - {column: "chains.rule", go_type: postern/breaker.Rule}
          - {column: "turns.state", go_type: postern/internal/record.TurnState}
          - {column: "turns.manner", go_type: postern/internal/record.Mode}
          - {column: "outbox.state", go_type: postern/internal/record.PostState}
          - {column: "halts.kind", go_type: postern/internal/record.ScopeKind}
          - {column: "lifts.kind", go_type: postern/internal/record.ScopeKind}
          - {column: "chains.trips", go_type: &int {type: int}}
          - {column: "turns.attempts", go_type: *int}
  - engine: sqlite
    schema: migrations
    queries: internal/feature/pipeline/db
    strict_order_by: false # sqlc does not know of rowid.
    gen:
      go:
        package: db
        out: internal/feature/pipeline/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "runs.number", go_type: int}
          - {column: "runs.issue", go_type: int}
          - {column: "runs.claim", go_type: int}
          - {column: "runs.asked", go_type: postern/internal/chat.ID}
          - {column: "runs.repo", go_type: postern/internal/github.Repo}
          - {column: "runs.state", go_type: postern/internal/feature/pipeline/runner.Result}
          - {column: "runs.created", go_type: postern/internal/store/column.Millis}
          - {column: "runs.started", go_type: postern/internal/store/column.Millis}
          - {column: "runs.ended", go_type: postern/internal/store/column.Millis}
          - {column: "runs.labelled", go_type: postern/internal/store/column.Flag}
          - {column: "runs.prepared", go_type: postern/internal/store/column.Flag}
          - {column: "runs.launched", go_type: postern/internal/store/column.Flag}
          - {column: "runs.pull", go_type: int}
          - {column: "runs.continues", go_type: int}
          - {column: "feedback.repo", go_type: postern/internal/github.Repo}
          - {column: "feedback.pull", go_type: int}
          - {column: "feedback.run", go_type: int}
          - {column: "feedback.waiting", go_type: postern/internal/store/column.Flag}
          - {column: "labellings.comments", go_type: int}
          - {column: "labellings.issue", go_type: int}
          - {column: "labellings.repo", go_type: postern/internal/github.Repo}
          - {column: "labellings.at", go_type: postern/internal/store/column.Millis}
          - {column: "first_polls.repo", go_type: postern/internal/github.Repo}
          - {column: "first_polls.at", go_type: postern/internal/store/column.Millis}
  - engine: sqlite
    schema: migrations
    queries: internal/feature/council/db
    gen:
      go:
        package: db
        out: internal/feature/council/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "deliberations.updated", go_type: *millis}
  - engine: sqlite
    schema: migrations
    queries: internal/feature/jobs/db
    strict_order_by: false # sqlc does not know rowid.
    gen:
      go:
        package: db
        out: internal/feature/jobs/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "job_versions.saved", go_type: *millis}
          - {column: "job_places.since", go_type: *millis}
          - {column: "job_places.handled", go_type: *millis}
          - {column: "job_runs.started", go_type: *millis}
          - {column: "job_runs.ended", go_type: *millis}
          - {column: "job_*.version", go_type: {type: int}}
  - engine: sqlite
    schema: migrations
    queries: internal/agentkey/db
    gen:
      go:
        package: db
        out: internal/agentkey/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "agent_keys.voided", go_type: *millis}
  - engine: sqlite
    schema: migrations
    queries: internal/ledger/db
    gen:
      go:
        package: db
        out: internal/ledger/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        emit_pointers_for_null_types: true
        overrides:
          - {column: "ledger.at", go_type: *millis}
          - {column: "ledger_days.day", go_type: *millis}
          - {column: "ledger_chains.at", go_type: *millis}
          - {column: "allowances.day", go_type: *millis}
          - {column: "allowances.rule", go_type: postern/breaker.Rule}
          - {column: "ledger.kind", go_type: postern/internal/chat.WorkKind}
          - {column: "ledger.source", go_type: postern/internal/cost.Source}
          - {column: "ledger.estimated", go_type: *flag}
  - engine: sqlite
    schema: migrations
    queries: internal/feature/digest/db
    gen:
      go:
        package: db
        out: internal/feature/digest/db
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - {column: "digest_marks.covered", go_type: *millis}
          - {column: "digest_marks.handled", go_type: *millis}
