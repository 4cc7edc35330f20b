package sandbox

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxFileBytes = 10 << 20
	// maxStoredBytes bounds all files together. Beyond the bound, the least
	// recently used files answer 404, as expired links do on Discord.
	maxStoredBytes = 256 << 20
)

type attachment struct {
	ID          string `json:"id"`
	Filename    string `json:"filename"`
	Description string `json:"description,omitempty"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`
	URL         string `json:"url"`
	ProxyURL    string `json:"proxy_url"`
	recording
}

// attachmentRequest describes the upload files[ID], or names a file that an edit keeps.
type attachmentRequest struct {
	ID          jsonID `json:"id"`
	Filename    string `json:"filename"`
	Description string `json:"description"`
}

type storedFile struct {
	contentType string
	data        []byte
}

type fileStore struct {
	byID  *simplelru.LRU[string, storedFile]
	bytes int
	epoch int // How often the links have expired.
}

func (fs *fileStore) init() {
	fs.byID = newCache(func(_ string, f storedFile) { fs.bytes -= len(f.data) })
}

func (fs *fileStore) add(id string, f storedFile) {
	fs.byID.Add(id, f)
	for fs.bytes += len(f.data); fs.bytes > maxStoredBytes; {
		fs.byID.RemoveOldest()
	}
}

func checkUploads(kept int, uploads []upload) error {
	if slices.ContainsFunc(uploads, func(u upload) bool { return len(u.data) > maxFileBytes }) {
		return errTooLarge
	}
	return checkCount("attachments", kept+len(uploads), 0, 10)
}

func keptAttachments(old []attachment, notes optional[[]attachmentRequest]) []attachment {
	return slices.DeleteFunc(slices.Clone(old), func(a attachment) bool {
		return notes.set && !slices.ContainsFunc(notes.value, func(n attachmentRequest) bool { return string(n.ID) == a.ID })
	})
}

// ExpireFileLinks makes every link given out so far answer 404, as Discord's
// do after a day. A message that is read again has fresh ones.
func (s *Server) ExpireFileLinks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files.epoch++
	for _, m := range s.messages {
		m.attachments = s.files.signed(m.attachments)
		if m.snapshot != nil {
			m.snapshot = new(*m.snapshot)
			m.snapshot.Attachments = s.files.signed(m.snapshot.Attachments)
		}
	}
}

// signed returns a copy of attachments whose links work now.
func (fs *fileStore) signed(attachments []attachment) []attachment {
	attachments = slices.Clone(attachments)
	for i := range attachments {
		a := &attachments[i]
		link, _, _ := strings.Cut(a.URL, "?")
		a.URL = link + "?" + fs.signature()
		a.ProxyURL = a.URL
	}
	return attachments
}

func (fs *fileStore) signature() string { return "ex=" + strconv.Itoa(fs.epoch) }

// attach stores a draft's uploads.
func (s *Server) attach(ch *channel, d *draft) []attachment {
	var attachments []attachment
	for _, u := range d.uploads {
		a := attachment{ID: s.ids.next(), Filename: u.name, Size: len(u.data)}
		for _, note := range d.Attachments.value {
			if u.field == "files["+string(note.ID)+"]" {
				a.Filename, a.Description = cmp.Or(note.Filename, u.name), note.Description
			}
		}
		a.ContentType = cmp.Or(mime.TypeByExtension(path.Ext(a.Filename)), http.DetectContentType(u.data))
		a.URL = s.url + "/attachments/" + ch.id + "/" + a.ID + "/" + url.PathEscape(a.Filename)
		s.files.add(a.ID, storedFile{a.ContentType, u.data})
		attachments = append(attachments, a)
	}
	return s.files.signed(attachments)
}

func (s *Server) serveAttachment(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	f, ok := s.files.byID.Get(r.PathValue("attachment"))
	fresh := r.URL.RawQuery == s.files.signature()
	s.mu.Unlock()
	if !ok || !fresh {
		http.NotFound(w, r)
		return
	}
	// An agent's file shares the page's origin, so it must never run as a
	// document or as a script.
	h := w.Header()
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	h.Set("Content-Disposition", "attachment")
	h.Set("Content-Type", f.contentType)
	if strings.Contains(f.contentType, "script") {
		h.Set("Content-Type", "text/plain; charset=utf-8")
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.data))
}
