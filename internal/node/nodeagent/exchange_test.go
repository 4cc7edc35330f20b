package nodeagent

import (
	"testing"

	"postern/internal/node/remote"
)

func TestAChargeCannotNameARowOfOtherWork(t *testing.T) {
	ref := remote.Ref{Kind: KindTurn, ID: "1/bob", Attempt: 1, Owner: "1"}
	own := rowID("laptop", ref, "call")
	for _, other := range []string{
		rowID("gpu", ref, "call"),
		rowID("laptop", ref, "next call"),
		rowID("laptop", remote.Ref{Kind: KindTurn, ID: "1/kimmy", Attempt: 1, Owner: "1"}, "call"),
		rowID("laptop", remote.Ref{Kind: KindTurn, ID: "1/bob", Attempt: 2, Owner: "1"}, "call"),
		rowID("laptop", remote.Ref{Kind: KindTurn, ID: "1/bob", Attempt: 1, Owner: "2"}, "call"),
	} {
		if other == own {
			t.Errorf("two charges share the row %s", own)
		}
	}
}
