//go:build !linux

package proc

// processes lists nothing where there is no /proc, which leaves a tree with
// the one group that it started from.
func processes() ([]process, error) { return nil, nil }

func lookUp(int) (process, bool) { return process{}, false }

// AnyWorksIn finds no process where there is no /proc.
func AnyWorksIn(string) (bool, error) { return false, nil }
