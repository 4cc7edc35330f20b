package doctor

import (
	"testing"

	"postern/internal/harness/assert"
)

func TestAReportPrintsEachTopicOnce(t *testing.T) {
	report := Report{Findings: Findings{
		{Topic: topicAgents, Level: OK, Text: "bob answers"},
		{Topic: "Mail", Level: Failure, Text: "no server"},
		{Topic: topicAgents, Level: Warning, Text: "bob has no tools"},
	}}
	assert.Equal(t, "the report", report.String(), `Agents
  ok    bob answers
  warn  bob has no tools
Mail
  FAIL  no server

1 failure, 1 warning.
`)
}
