package sandbox

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Limit allows so many requests in a window that opens with the first of
// them. The zero value allows any number.
type Limit struct {
	Requests int
	Per      time.Duration
}

// Limits are the rate limits for bots. People have none.
type Limits struct {
	Global         Limit // per bot; requests without a token share one
	Message        Limit // sending, editing and deleting, each per channel
	Reaction       Limit // per channel
	Webhook        Limit // per webhook and method
	WebhookChannel Limit // webhook posts per channel; no header warns of it
	Other          Limit // every other route, per channel or guild
	Identify       Limit // per bot; the excess gets op 9
	Frames         Limit // per socket; the excess gets close code 4008
}

// DiscordLimits returns the limits that Discord documents or is known to apply.
func DiscordLimits() Limits {
	return Limits{
		Global:         Limit{50, time.Second},
		Message:        Limit{5, 5 * time.Second},
		Reaction:       Limit{1, 250 * time.Millisecond},
		Webhook:        Limit{5, 2 * time.Second},
		WebhookChannel: Limit{30, time.Minute},
		Other:          Limit{10, time.Second},
		Identify:       Limit{1, 5 * time.Second},
		Frames:         Limit{120, time.Minute},
	}
}

type window struct {
	used  int
	reset time.Time
}

// take spends one request, and reports whether there was one to spend.
func (w *window) take(l Limit, now time.Time) bool {
	if l.Requests == 0 {
		return true
	}
	if !now.Before(w.reset) {
		*w = window{reset: now.Add(l.Per)}
	}
	if w.used == l.Requests {
		return false
	}
	w.used++
	return true
}

func (s *Server) window(key string) *window {
	w, ok := s.windows.Get(key)
	if !ok {
		w = &window{}
		s.windows.Add(key, w)
	}
	return w
}

// rateLimit sets the rate-limit headers, and returns a 429 if one is due.
func (s *Server) rateLimit(c *call) (_ response, limited bool) {
	if c.byPerson() || s.interactions.Contains(c.PathValue("token")) {
		return response{}, false
	}
	now, caller := time.Now(), ""
	if c.user != nil {
		caller = c.user.ID
	}
	if w := s.window("global " + caller); !w.take(s.opts.Limits.Global, now) {
		return tooManyRequests(c.header, "global", w.reset.Sub(now)), true
	}
	if l := c.route.limit; l.Requests > 0 {
		bucket := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(c.route.pattern)))
		w := s.window(bucket + " " + cmp.Or(c.PathValue("webhook"), caller+" "+c.PathValue("channel")+c.PathValue("guild")))
		allowed := w.take(l, now)
		c.header.Set("X-RateLimit-Bucket", bucket)
		c.header.Set("X-RateLimit-Limit", strconv.Itoa(l.Requests))
		c.header.Set("X-RateLimit-Remaining", strconv.Itoa(l.Requests-w.used))
		c.header.Set("X-RateLimit-Reset", fmt.Sprintf("%.3f", float64(w.reset.UnixMilli()+1)/1000))
		c.header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", seconds(w.reset.Sub(now))))
		if !allowed {
			return tooManyRequests(c.header, "user", w.reset.Sub(now)), true
		}
	}
	if hook, err := s.webhook(c.PathValue("webhook")); err == nil && c.Method == http.MethodPost {
		if w := s.window("webhooks " + hook.ChannelID); !w.take(s.opts.Limits.WebhookChannel, now) {
			return tooManyRequests(c.header, "shared", w.reset.Sub(now)), true
		}
	}
	return response{}, false
}

func tooManyRequests(h http.Header, scope string, wait time.Duration) response {
	global := scope == "global"
	if global {
		h.Set("X-RateLimit-Global", "true")
	}
	h.Set("X-RateLimit-Scope", scope)
	h.Set("Via", "1.1 sandbox") // Without it, discord.py takes a 429 for a ban.
	setRetryAfter(h, wait)
	return jsonResponse(http.StatusTooManyRequests, struct {
		Code       int     `json:"code"`
		Message    string  `json:"message"`
		RetryAfter float64 `json:"retry_after"`
		Global     bool    `json:"global"`
	}{0, "You are being rate limited.", seconds(wait), global})
}

func setRetryAfter(h http.Header, wait time.Duration) {
	h.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
}

// seconds rounds up to the millisecond, so that waiting as told is enough.
func seconds(d time.Duration) float64 {
	return float64((d + time.Millisecond - 1).Milliseconds()) / 1000
}
