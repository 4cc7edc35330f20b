package pipeline

import (
	"fmt"
	"time"

	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/node/remote"
)

const (
	sendEvery = 250 * time.Millisecond
	// JetStream holds all that a run has sent until the run ends, so only the first wholeBytes of the output are sent whole.
	// After them the gateway gets the latest lines every sampleEvery, and the last fileEnd bytes.
	wholeBytes  = 16 << 20
	sampleEvery = longestPause
)

// A runSender sends the gateway a run's output and report, with the node's secrets masked.
type runSender struct {
	host *NodeHost
	job  *remote.Job
	repo github.Repo

	output     output
	read, sent int64 // Offsets in the node's log, and in the gateway's copy.
	sampled    int64 // The size of the log at the last sample.
	sampledAt  time.Time
	reported   reportFile
}

func newRunSender(h *NodeHost, job *remote.Job, repo github.Repo) *runSender {
	return &runSender{host: h, job: job, repo: repo, output: newOutput(h.Jobs, job.Ref.ID, h.Settings().Redactor().Values())}
}

func (s *runSender) sendNews() {
	_ = s.sendOutput(false) // The next call tries again, and finish reports a failure.
	_ = s.sendReport()      // A file that is half written is read again.
}

// finish sends what is left, and returns the run's result.
func (s *runSender) finish(exit runner.Exit) nodeResult {
	if err := s.sendOutput(true); err != nil {
		s.send("\n[The node cannot read the rest of the log: " + err.Error() + "]\n")
	}
	redactor := s.host.Settings().Redactor()
	exit = report{err: s.sendReport()}.addTo(exit, redactor)
	return nodeResult{Result: exit.Result, Detail: redactor.Redact(exit.Detail), Output: s.sent}
}

func (s *runSender) sendOutput(final bool) error {
	s.output.addSecrets(s.host.Settings().Redactor().Values())
	size, err := s.output.size()
	for err == nil && s.read < size {
		if s.read >= wholeBytes {
			return s.sendLatest(size, final)
		}
		from, text := s.read, ""
		if text, s.read, err = s.output.next(from, final); s.read == from {
			break
		}
		s.send(text)
		if !final { // One chunk at a time leaves room to renew the lease.
			break
		}
	}
	return err
}

// sendLatest skips to the end of a long log.
func (s *runSender) sendLatest(size int64, final bool) error {
	limit := int64(latestBytes)
	if final {
		limit = fileEnd
	} else if time.Since(s.sampledAt) < sampleEvery || size == s.sampled {
		return nil
	}
	from := max(size-limit, s.read)
	text, err := s.output.read(from, size-from, final)
	s.send(fmt.Sprintf("\n[Output is left out here. All %s are in runs/%s/output.log on the node.]\n%s", sizeText(size), s.job.Ref.ID, text))
	s.sampled, s.sampledAt = size, time.Now()
	return err
}

func (s *runSender) send(text string) {
	s.job.Send(outputEvent, outputPiece{s.sent, text})
	s.sent += int64(len(text))
}

// sendReport sends the report if it has changed, or returns why the file is ignored.
func (s *runSender) sendReport() error {
	data, err := s.host.Jobs.Report(s.job.Ref.ID)
	if err != nil {
		return err
	}
	rep := parseReport(data, s.repo)
	if now := (reportFile{rep.pull, s.host.Settings().Redactor().Line(rep.summary)}); now != s.reported && rep.err == nil {
		s.reported = now
		s.job.Send(reportEvent, now)
	}
	return rep.err
}
