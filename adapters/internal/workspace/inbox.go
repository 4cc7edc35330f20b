package workspace

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"postern/adapters"
	"postern/internal/transcript"
)

// maxName is the length to which a file's name is cut, in characters of up to four bytes.
const maxName = 60

// Prompt saves the turn's files, and returns the text that the agent is to
// read: the instructions, where its outbox is, and the messages with the paths
// of their files.
func (f *Folder) Prompt(turn adapters.Turn) (string, error) {
	lines := slices.Concat(turn.Earlier, turn.New)
	for i, line := range lines {
		for _, file := range line.Files {
			f.saved++
			// The number keeps names apart, and keeps a dot or a dash from the front.
			name := filepath.Join(inbox, fmt.Sprintf("%d-%s", f.saved, safeName(file.Name)))
			if err := f.save(name, file.Data); err != nil {
				return "", fmt.Errorf("save an attachment for the agent: %w", err)
			}
			lines[i].Text += "\n(Saved for this turn as " + filepath.Join(f.Path, name) + ")"
		}
	}
	offer := fmt.Sprintf("To attach files to your reply, put them in %s (at most %d, and %d MiB in all).\n\n",
		filepath.Join(f.Path, outbox), adapters.MaxFiles, adapters.MaxFileBytes>>20)
	if turn.TextOnly {
		offer = ""
	}
	messages := transcript.Sections(lines[:len(turn.Earlier)], lines[len(turn.Earlier):])
	if place := transcript.Render(transcript.Place(turn)); place != "" {
		messages = place + "\n\n" + messages
	}
	return strings.TrimLeft(turn.Instructions+"\n\n", "\n") + offer + messages, nil
}

func (f *Folder) save(name string, data []byte) error {
	if err := f.root.MkdirAll(inbox, 0o700); err != nil {
		return err
	}
	return f.root.WriteFile(name, data, 0o600)
}

var unsafe = regexp.MustCompile(`[^\pL\pN._-]+`)

// safeName returns a name that means nothing to a shell or in a path. A long
// one keeps its end, which has the extension.
func safeName(name string) string {
	safe := []rune(unsafe.ReplaceAllString(name, "_"))
	return string(safe[max(0, len(safe)-maxName):])
}
