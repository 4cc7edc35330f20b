package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// atTerminal reports whether a person is there to see a question and answer it.
func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// askSecret reads a line from the terminal without echoing it.
func askSecret(ctx context.Context, question string) (string, error) {
	fd := int(os.Stdin.Fd())
	// Echo goes off before the question shows, so that no paste can get ahead of it.
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // Nothing more can be done for the terminal.
	return await(ctx, func() (string, error) {
		return term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stdout}, "").ReadPassword(question)
	})
}

// confirm asks a question whose default answer is yes.
func confirm(ctx context.Context, question string) (bool, error) {
	for in := bufio.NewReader(os.Stdin); ; {
		fmt.Print(question, " [Y/n] ")
		answer, err := await(ctx, func() (string, error) { return in.ReadString('\n') })
		switch answer = strings.ToLower(strings.TrimSpace(answer)); answer {
		case "", "y", "yes", "n", "no":
			return !strings.HasPrefix(answer, "n"), err
		}
	}
}

var errInterrupted = errors.New("interrupted")

// await returns what read returns, or errInterrupted after a signal, Ctrl-C or Ctrl-D.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if !errors.Is(err, io.EOF) {
			return answer, err
		}
	case <-ctx.Done():
	}
	fmt.Print("\r\n")
	return "", errInterrupted
}
