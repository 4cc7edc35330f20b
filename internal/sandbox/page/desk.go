package page

import (
	"context"
	"crypto/rand"
	_ "embed" // For the template.
	"fmt"
	"html/template"
	"net/http"
	"sync/atomic"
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
	State, Detail  string    // How its last run went, and what went wrong.
	Next           time.Time // When a real gateway would run it.
	Reminder       bool      // The sandbox runs it then too.
	Running        bool
}

//go:embed desk.html
var deskHTML string

var deskTemplate = template.Must(template.New("desk").Parse(deskHTML))

// deskPolicy is for a page that holds agents' text as markup. It allows only the script that has the nonce.
const deskPolicy = "default-src 'none'; script-src 'nonce-%s'; connect-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; " +
	"img-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// A deskPage serves a Desk.
type deskPage struct {
	Desk
	homeFlag string
	refusal  atomic.Pointer[error] // Why the last Run was refused, until that has been shown.
}

// run always redirects, so that a reload does not send the form again.
func (d *deskPage) run(w http.ResponseWriter, r *http.Request) {
	if err := d.Run(r.Context(), r.PostFormValue("job")); err != nil {
		d.refusal.Store(&err)
	}
	http.Redirect(w, r, "/mail", http.StatusSeeOther)
}

func (d *deskPage) show(w http.ResponseWriter, r *http.Request) {
	view := struct {
		Nonce    string
		HomeFlag string
		Mail     []Letter
		Jobs     []Job
		Warnings []string
	}{Nonce: rand.Text(), HomeFlag: d.homeFlag}
	var err error
	if view.Jobs, view.Warnings, err = d.Jobs(r.Context()); err != nil {
		view.Warnings = append(view.Warnings, err.Error())
	}
	if refusal := d.refusal.Swap(nil); refusal != nil {
		view.Warnings = append(view.Warnings, (*refusal).Error())
	}
	view.Mail = d.Mail()
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(deskPolicy, view.Nonce))
	w.Header().Set("Referrer-Policy", "same-origin") // With no-referrer, the form would send a null Origin and be refused.
	_ = deskTemplate.Execute(w, view)                // Fails only if the browser has gone.
}
