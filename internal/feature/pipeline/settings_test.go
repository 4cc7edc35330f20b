package pipeline

import "testing"

func TestAPastedLabelIsTheOneThatWasMeant(t *testing.T) {
	if got, err := labelKind().Parse("\u00a0do\u00a0it "); got != "do it" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
