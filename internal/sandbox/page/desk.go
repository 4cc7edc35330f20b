package page

import (
	"context"
	_ "embed" // For the template.
	"html/template"
	"net/http"
	"slices"
	"time"
)

// A Desk is what the page at /mail shows: the mail that was not sent, and the
// jobs, which run only when asked.
type Desk interface {
	Mail() []Letter // Newest first.
	Jobs(ctx context.Context) (jobs []Job, warnings []string, err error)
	Run(ctx context.Context, job string) error
}

// A Letter is one mail.
type Letter struct {
	From, To, Subject string
	Date              time.Time
	Text              string
	HTML              template.HTML
	Problem           string // Why a real gateway could not have sent the mail.
}

// A Job is a scheduled job, as the page lists it.
type Job struct {
	Name, Schedule string
	Last           string // How its last run went.
	Running        bool
}

//go:embed desk.html
var deskHTML string

var deskTemplate = template.Must(template.New("desk").Parse(deskHTML))

// deskPolicy is for a page that holds agents' text as markup. It allows no script.
const deskPolicy = "default-src 'none'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self'; " +
	"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

func (o Options) serveDesk(w http.ResponseWriter, r *http.Request) {
	var view struct {
		Mail     []Letter
		Jobs     []Job
		Warnings []string
	}
	var refusal, err error
	if r.Method == http.MethodPost {
		if refusal = o.Desk.Run(r.Context(), r.PostFormValue("job")); refusal == nil {
			http.Redirect(w, r, "/mail", http.StatusSeeOther)
			return
		}
	}
	view.Jobs, view.Warnings, err = o.Desk.Jobs(r.Context())
	view.Mail = o.Desk.Mail()
	for _, problem := range []error{refusal, err} {
		if problem != nil {
			view.Warnings = append(view.Warnings, problem.Error())
		}
	}
	if slices.ContainsFunc(view.Jobs, func(j Job) bool { return j.Running }) {
		w.Header().Set("Refresh", "1")
	}
	w.Header().Set("Content-Security-Policy", deskPolicy)
	w.Header().Set("Referrer-Policy", "same-origin") // With no-referrer, the form would send a null Origin and be refused.
	_ = deskTemplate.Execute(w, view)                // Fails only if the browser has gone.
}
