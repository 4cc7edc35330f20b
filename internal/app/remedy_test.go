package app

import (
	"os"
	"syscall"
	"testing"

	"postern/internal/harness/assert"
)

func TestARefusedConnectionNamesItsRemedy(t *testing.T) {
	assert.Contains(t, withRemedy(os.NewSyscallError("connect", syscall.EPERM)).Error(), "operation not permitted", "a sandbox")
	assert.Contains(t, withRemedy(os.NewSyscallError("connect", syscall.EACCES)).Error(), "permission denied", "as the user")
}
