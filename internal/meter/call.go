package meter

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"sync"
	"time"

	"postern/internal/cost"
	"postern/internal/work"
)

// A long call is stored with an estimate, in case Postern is killed.
const (
	firstEstimate = 2 * time.Second
	estimateEvery = 10 * time.Second
)

// A call is one request that the provider may charge for, and its row in the ledger.
type call struct {
	ledger Ledger
	prompt *prompt
	model  string // The one that the path names.
	ended  chan struct{}
	// onOutput, if set, hears whenever the model has written more.
	onOutput func()

	mu       sync.Mutex // Held during each Note, so that an estimate never replaces a later report.
	charge   work.Charge
	reader   reader
	noted    bool // The ledger has a row for it.
	rejected bool // The provider has answered with an error.
	whole    bool // The answer has been read to its end.
}

func newCall(l Ledger, q request, body io.ReadCloser, charge work.Charge) *call {
	charge.ID = rand.Text()
	return &call{
		ledger: l, prompt: &prompt{ReadCloser: body}, model: q.model(), ended: make(chan struct{}),
		charge: charge, reader: reader{dialect: q.dialect()},
	}
}

func (c *call) setSubscription(subscription bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charge.Subscription = subscription
}

func (c *call) reject() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rejected = true
}

// measure wraps the body of a successful answer, so that it notes any usage before it gives out the bytes that complete it.
func (c *call) measure(body io.ReadCloser) io.ReadCloser { return answerBody{body, c} }

type answerBody struct {
	io.ReadCloser
	call *call
}

func (b answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	c := b.call
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.reader.report
	c.reader.feed(p[:n])
	c.whole = err == io.EOF
	if c.reader.report.written > before.written && c.onOutput != nil {
		c.onOutput()
	}
	if now := c.reader.report; now.usage != before.usage || now.complete != before.complete {
		c.note()
	}
	return n, err
}

// end notes all that the call has used, and has store record it.
func (c *call) end() {
	defer close(c.ended)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note()
}

// store writes the call to the ledger while it lasts, and when it ends. No byte of the answer waits for that.
func (c *call) store(log *slog.Logger) {
	timer := time.NewTimer(firstEstimate)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			c.noteEstimate()
			if err := c.ledger.Flush(context.Background()); err != nil {
				log.Warn("cannot store the estimate of a model call in flight", "err", err)
			}
			timer.Reset(estimateEvery)
		case <-c.ended:
			if c.charge.Final = true; c.noted {
				c.ledger.Record(context.Background(), c.charge)
			}
			return
		}
	}
}

func (c *call) noteEstimate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note()
}

// note tells the ledger what the call has used so far. The caller holds c.mu.
func (c *call) note() {
	size, asked := c.prompt.sent()
	report := c.reader.report
	c.charge.Withdrawn = false
	switch unused := report.usage.IsZero() && report.written == 0; {
	case unused && (c.rejected || report.failed || size == 0):
		if !c.noted {
			return
		}
		c.charge.Usage, c.charge.Withdrawn = cost.Usage{}, true // An estimate is stored already.
	case c.whole:
		c.charge.Usage = report.atEnd(size)
	default:
		c.charge.Usage = report.sofar(size)
	}
	c.charge.Usage.Model = cmp.Or(report.model, c.model, asked)
	c.noted = true
	c.ledger.Note(c.charge)
}
