package work

import (
	"slices"

	"postern/adapters"
	"postern/internal/secret"
)

// RedactReply masks all that a reply shows. What reply points to is left as it is.
func RedactReply(r secret.Redactor, reply adapters.Reply) adapters.Reply {
	reply.Text, reply.Files, reply.Notes = r.Redact(reply.Text), slices.Clone(reply.Files), slices.Clone(reply.Notes)
	for i, f := range reply.Files {
		reply.Files[i].Name, reply.Files[i].Data = r.Redact(f.Name), r.File(f.Data)
	}
	for i, note := range reply.Notes {
		reply.Notes[i] = r.Redact(note)
	}
	return reply
}
