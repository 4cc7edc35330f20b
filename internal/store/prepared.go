package store

import (
	"context"
	"database/sql"
	"errors"
)

// A preparedConn is a DBTX that compiles each query once, so queries must be constants.
//
// Statements are short, and run to their end whatever their context does: the
// driver would otherwise start a goroutine to watch each one.
type preparedConn struct {
	*sql.Conn
	statements map[string]*sql.Stmt // By query.
}

func (c preparedConn) statement(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	if stmt = c.statements[query]; stmt != nil {
		return stmt, nil
	}
	if stmt, err = c.PrepareContext(context.WithoutCancel(ctx), query); err == nil {
		c.statements[query] = stmt
	}
	return stmt, err
}

func (c preparedConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(context.WithoutCancel(ctx), args...)
}

func (c preparedConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.WithoutCancel(ctx), args...)
}

func (c preparedConn) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	stmt, err := c.statement(ctx, query)
	if err != nil {
		// Only database/sql can put an error in a Row, so let it meet the error again.
		return c.Conn.QueryRowContext(context.WithoutCancel(ctx), query, args...)
	}
	return stmt.QueryRowContext(context.WithoutCancel(ctx), args...)
}

func (c preparedConn) Close() (err error) {
	for _, stmt := range c.statements {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.Conn.Close())
}
