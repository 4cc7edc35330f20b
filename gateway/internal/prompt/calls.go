package prompt

import (
	"strings"

	"postern/internal/record"
)

// earlierCalls tells an agent what an earlier attempt at its turn did by Postern's tools.
// An identical call would act only once, but a model seldom finds the same words twice.
func earlierCalls(calls []record.ToolCall) (texts []string) {
	var done, unfinished []string
	for _, call := range calls {
		if call.Done {
			done = append(done, "\n- "+call.Text)
		} else {
			unfinished = append(unfinished, "\n- "+call.Text)
		}
	}
	if len(calls) >= record.MaxCalls {
		done = append(done, "\n(Only your latest calls are listed.)")
	}
	if len(done) > 0 {
		texts = append(texts, "These calls of yours took effect in an earlier attempt. Do not make them again, in these or other words. "+
			"An answer to one of them that you have not seen will wake you, so do not wait for it:"+strings.Join(done, ""))
	}
	if len(unfinished) > 0 {
		texts = append(texts, "These calls of yours were cut short, and may or may not have taken effect. Check, and repeat those that have not:"+strings.Join(unfinished, ""))
	}
	return texts
}
