package nodeagent

import (
	"slices"

	"postern/adapters"
	"postern/internal/secret"
)

// redactor masks the gateway's secrets, none of which may reach a node.
func (g *Gateway) redactor() secret.Redactor { return g.Settings().Redactor() }

func maskLines(mask secret.Redactor, lines []adapters.Line) []adapters.Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = maskLine(mask, line)
	}
	return lines
}

// maskLine leaves the caller's slices as they are, since a fallback may be given the same turn.
func maskLine(mask secret.Redactor, line adapters.Line) adapters.Line {
	line.Author, line.Text = mask.Redact(line.Author), mask.Redact(line.Text)
	line.Pastes, line.Files = slices.Clone(line.Pastes), slices.Clone(line.Files)
	for i, paste := range line.Pastes {
		line.Pastes[i] = mask.Redact(paste)
	}
	for i, f := range line.Files {
		line.Files[i].Name, line.Files[i].Data = mask.Redact(f.Name), mask.File(f.Data)
	}
	return line
}
