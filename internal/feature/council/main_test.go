package council_test

import (
	"testing"

	"postern/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
