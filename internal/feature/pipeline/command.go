package pipeline

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"postern/internal/feature/pipeline/runner"
	"postern/internal/rpc"
)

// The commands of `postern runs`.
const (
	List   rpc.Method[int, Runs]         = "runs.list" // Takes how many ended runs to add.
	Follow rpc.Method[Cursor, Following] = "runs.follow"
	Cancel rpc.Method[int, Run]          = "runs.cancel"
)

// Runs is a list of runs.
type Runs []Run

func (runs Runs) String() string {
	if len(runs) == 0 {
		return "There are no runs.\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATE\tFOR\tASKED\tBY\tTASK")
	for _, r := range runs {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", r.Number, r.status(), r.target(), r.Created.Local().Format("Jan 2 15:04"), r.Asker, r.Title)
	}
	_ = table.Flush() // A Builder cannot fail.
	return text.String()
}

// A Cursor is a place in a run's output.
type Cursor struct {
	Run    int
	Offset int64
}

// Following is the output after a Cursor. It is the last if the run has ended and Next has not moved.
type Following struct {
	Run  Run
	Text string
	Next Cursor
}

// Serve answers the commands.
func (p *Pipeline) Serve(s rpc.Server) {
	List.ServeAnyone(s, p.recentRuns)
	Follow.ServeAnyone(s, p.follow)
	Cancel.Serve(s, func(ctx context.Context, number int) (Run, error) {
		r, err := p.tables.run(ctx, number)
		if err != nil {
			return r, err
		}
		if r = p.withExit(r); !r.Open() {
			return r, fmt.Errorf("run %d has already ended: %s", number, r.status())
		}
		return p.cancel(ctx, r, "the command line")
	})
}

// withExit returns r with its job's exit, if the job has ended and no gateway has recorded that.
func (p *Pipeline) withExit(r Run) Run {
	if r.Open() && r.launched {
		if exit := p.status(r); exit.Result != "" {
			exit.Detail = p.redact(exit.Detail)
			return r.endedBy(exit)
		}
	}
	return r
}

func (p *Pipeline) follow(ctx context.Context, at Cursor) (Following, error) {
	r, err := p.tables.run(ctx, at.Run)
	if err != nil {
		return Following{}, err
	}
	f := Following{Run: p.withExit(r), Next: at}
	f.Text, f.Next.Offset, err = newOutput(p.runner, r.job(), p.Settings().Redactor().Values()).next(at.Offset, !f.Run.Open())
	return f, err
}

// cancel ends a run but not its activity, which goes on to post the result.
func (p *Pipeline) cancel(ctx context.Context, r Run, by string) (Run, error) {
	if err := p.end(ctx, r, runner.NewExit(cancelled, by+" asked for that")); err != nil {
		return r, err
	}
	return p.tables.run(ctx, r.Number)
}

// recentRuns returns the open runs and the last n that have ended.
func (p *Pipeline) recentRuns(ctx context.Context, n int) (Runs, error) {
	runs, err := p.tables.recent(ctx, n)
	list := Runs{}
	for _, r := range runs {
		list = append(list, p.withExit(r))
	}
	return list, err
}
