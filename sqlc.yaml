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
          - {column: "chains.updated", go_type: &millis postern/internal/store/column.Millis}
          - {column: "turns.open", go_type: &flag postern/internal/store/column.Flag}
