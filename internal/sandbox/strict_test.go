package sandbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/sandbox"
)

const post = "POST /channels/{general}/messages"

func content(text string) string { return `{"content":"` + text + `"}` }

func buttons(ids ...string) string {
	var row []string
	for _, id := range ids {
		row = append(row, `{"type":2,"style":1,"label":"Go","custom_id":"`+id+`"}`)
	}
	return `{"components":[{"type":1,"components":[` + strings.Join(row, ",") + `]}]}`
}

func TestRefusesWhatDiscordRefuses(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	s.addHook("hook", s.general)
	s.addHook("forumHook", s.Channel("ideas"))
	s.StartThread(s.you, s.name("yours", s.Post(s.you, s.general, "mine").ID), "Taken")
	s.Lock(s.name("locked", s.StartThread(s.you, s.general, "Locked")))
	archived := s.name("archived", s.StartThread(s.you, s.general, "Archived"))
	s.name("old", s.Post(s.Bot(), archived, "old").ID)
	s.Archive(archived)
	s.name("idea", s.PostToForum(s.you, s.Channel("ideas"), "Idea", "first").ChannelID)
	s.Deny(s.name("hidden", s.AddChannel(s.Guild(), "hidden")), sandbox.ViewChannel)
	s.Deny(s.name("muted", s.AddChannel(s.Guild(), "muted")), sandbox.SendMessages|sandbox.ManageWebhooks)
	full := s.name("full", s.AddChannel(s.Guild(), "full"))
	for range 15 {
		s.AddWebhook(full, "Hook")
	}

	hi, x := content("hi"), func(n int) string { return strings.Repeat("x", n) }
	tests := []struct {
		name, request, body string
		status, code        int
	}{
		{"2000 characters", post, content(x(2000)), 200, 0},
		{"2001 characters", post, content(x(2001)), 400, 50035},
		{"2002 UTF-16 units", post, content(strings.Repeat("😀", 1001)), 400, 50035},
		{"blank", post, content(" "), 400, 50006},
		{"broken JSON", post, "{", 400, 50109},
		{"wrong type", post, `{"content":1}`, 400, 50035},
		{"long nonce", post, `{"content":"hi","nonce":"` + x(26) + `"}`, 400, 50035},
		{"long embed title", post, `{"embeds":[{"title":"` + x(257) + `"}]}`, 400, 50035},
		{"five buttons", post, buttons("a", "b", "c", "d", "e"), 200, 0},
		{"six buttons", post, buttons("a", "b", "c", "d", "e", "f"), 400, 50035},
		{"repeated custom ID", post, buttons("a", "a"), 400, 50035},
		{"long custom ID", post, buttons(x(101)), 400, 50035},
		{"kind both parsed and listed", post, `{"content":"hi","allowed_mentions":{"parse":["users"],"users":["1"]}}`, 400, 50035},
		{"reply to nothing", post, `{"content":"hi","message_reference":{"message_id":"1"}}`, 400, 50035},
		{"tolerant reply to nothing", post, `{"content":"hi","message_reference":{"message_id":"1","fail_if_not_exists":false}}`, 200, 0},

		{"unknown route", "GET /nowhere", "", 404, 0},
		{"unknown channel", "POST /channels/1/messages", hi, 404, 10003},
		{"hidden channel", "POST /channels/{hidden}/messages", hi, 403, 50001},
		{"muted channel", "POST /channels/{muted}/messages", hi, 403, 50013},
		{"another's message", "PATCH /channels/{general}/messages/{yours}", hi, 403, 50005},
		{"emoji by name", "PUT /channels/{general}/messages/{yours}/reactions/:eyes:/@me", "", 400, 10014},
		{"page of 101", "GET /channels/{general}/messages?limit=101", "", 400, 50035},
		{"two anchors", "GET /channels/{general}/messages?before=2&after=1", "", 400, 50035},

		{"webhook without wait", "POST {hook}", hi, 204, 0},
		{"unknown webhook", "POST /webhooks/1/x", hi, 404, 10015},
		{"wrong webhook token", "POST {hook}x", hi, 401, 50027},
		{"banned name", "POST {hook}", `{"content":"hi","username":"Discord Helper"}`, 400, 50035},
		{"long name", "POST {hook}", `{"content":"hi","username":"` + x(81) + `"}`, 400, 50035},
		{"not the webhook's message", "PATCH {hook}/messages/{yours}", hi, 404, 10008},
		{"sixteenth webhook", "POST /channels/{full}/webhooks", `{"name":"Hook"}`, 400, 30007},
		{"webhook without permission", "POST /channels/{muted}/webhooks", `{"name":"Hook"}`, 403, 50013},
		{"webhook in a thread", "POST /channels/{idea}/webhooks", `{"name":"Hook"}`, 400, 50024},

		{"second thread", "POST /channels/{general}/messages/{yours}/threads", `{"name":"Again"}`, 400, 160004},
		{"long thread name", "POST /channels/{general}/threads", `{"name":"` + x(101) + `"}`, 400, 50035},
		{"odd archive time", "POST /channels/{general}/threads", `{"name":"T","auto_archive_duration":5}`, 400, 50035},
		{"components alone", "POST /channels/{general}/messages", `{"flags":32768,"components":[{"type":10,"content":"hi"}]}`, 200, 0},
		{"content beside them", "POST /channels/{general}/messages", `{"content":"hi","flags":32768,"components":[{"type":10,"content":"hi"}]}`, 400, 50035},
		{"edit while archived", "PATCH /channels/{archived}/messages/{old}", hi, 400, 50083},
		{"locked thread", "POST {hook}?thread_id={locked}", hi, 403, 160005},
		{"another channel's thread", "POST {hook}?thread_id={idea}", hi, 404, 10003},
		{"message in a forum", "POST /channels/{forum}/messages", hi, 400, 50008},
		{"forum webhook without a post", "POST {forumHook}", hi, 400, 220001},
		{"forum webhook with both", "POST {forumHook}?thread_id={idea}", `{"content":"hi","thread_name":"T"}`, 400, 220002},
		{"forum webhook opens a post", "POST {forumHook}?wait=true", `{"content":"hi","thread_name":"T"}`, 200, 0},
		{"post outside a forum", "POST {hook}", `{"content":"hi","thread_name":"T"}`, 400, 220003},

		{"capital in a command", "PUT /applications/{app}/commands", `[{"name":"Halt","description":"Stop"}]`, 400, 50035},
		{"command without description", "PUT /applications/{app}/commands", `[{"name":"halt"}]`, 400, 50035},
		{"another's commands", "PUT /applications/1/commands", `[]`, 403, 50001},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { s.call(tt.request, tt.body).want(t, tt.status, tt.code) })
	}
}

func TestRefusesBadHeaders(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	tests := []struct {
		header, value string
		status, code  int
	}{
		{"Authorization", "", 401, 0},
		{"Authorization", "Bot wrong", 401, 0},
		{"Authorization", s.Token(), 401, 0},
		{"User-Agent", "curl/8", 403, 40333},
		{"Content-Type", "text/plain", 400, 50035},
	}
	for _, tt := range tests {
		r := s.request(post, content("hi"))
		r.Header.Set(tt.header, tt.value)
		send(r).want(t, tt.status, tt.code)
	}
	equal(t, "messages", len(s.Messages(s.general)), 0)
}

func TestAllowedMentionsDecideWhoIsPinged(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	s.addHook("hook", s.general)
	users, roles := []string{s.you.ID}, []string{s.name("role", s.AddRole(s.Guild(), "Bob"))}
	s.name("quiet", s.Post(s.Bot(), s.general, "quiet", sandbox.WithoutPings()).ID)
	all := sandbox.Pings{Users: users, Roles: roles, Everyone: true}
	tests := []struct {
		name, request, allowed string
		want                   sandbox.Pings
	}{
		{"an edit has the defaults", "PATCH /channels/{general}/messages/{quiet}", "null", all},
		{"a bot's default", post, "null", all},
		{"a webhook's default", "POST {hook}?wait=true", "null", sandbox.Pings{Users: users}},
		{"none", post, `{"parse":[]}`, sandbox.Pings{}},
		{"a kind", post, `{"parse":["everyone"]}`, sandbox.Pings{Everyone: true}},
		{"a list", "POST {hook}?wait=true", `{"roles":["{role}"]}`, sandbox.Pings{Roles: roles}},
	}
	for _, tt := range tests {
		s.call(tt.request, `{"content":"<@{you}> <@&{role}> @everyone","allowed_mentions":`+tt.allowed+`}`).want(t, 200, 0)
		equal(t, tt.name, s.last(s.general).Pings, tt.want)
	}
}

func TestAnEnforcedNoncePostsOnce(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	for _, enforce := range []string{"true", "true", "false"} {
		s.call(post, `{"content":"hi","nonce":"n","enforce_nonce":`+enforce+`}`).want(t, 200, 0)
	}
	equal(t, "messages", len(s.Messages(s.general)), 2)
}

func TestHistoryIsPagedNewestFirst(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	for text := range strings.FieldsSeq("a b c d e f") {
		s.name(text, s.Post(s.you, s.general, text).ID)
	}
	page := func(query string) string {
		var messages []struct{ Content string }
		s.call("GET /channels/{general}/messages?limit=3"+query, "").decode(&messages)
		return fmt.Sprint(messages)
	}
	for query, want := range map[string]string{
		"": "[{f} {e} {d}]", "&after={a}": "[{d} {c} {b}]", "&after={f}": "[]",
		"&before={c}": "[{b} {a}]", "&around={d}": "[{e} {d} {c}]",
	} {
		equal(t, query, page(query), want)
	}
	s.SetMessageContent(s.Bot(), false)
	equal(t, "without the intent", page(""), "[{} {} {}]")
	s.Deny(s.general, sandbox.ReadHistory)
	equal(t, "without the permission", page(""), "[]")
}

func TestRateLimitsShowInTheHeaders(t *testing.T) {
	t.Parallel()
	twice := sandbox.Limit{Requests: 2, Per: time.Hour}
	tests := []struct {
		scope, request string
		limits         sandbox.Limits
		remaining      []string
		elsewhere      int
	}{
		{"user", post, sandbox.Limits{Message: twice}, []string{"1", "0", "0"}, 200},
		{"user", "POST {hook}", sandbox.Limits{Webhook: twice}, []string{"1", "0", "0"}, 200},
		{"shared", "POST {hook}", sandbox.Limits{WebhookChannel: twice}, []string{"", "", ""}, 200},
		{"global", post, sandbox.Limits{Global: twice}, []string{"", "", ""}, 429},
	}
	for _, tt := range tests {
		t.Run(tt.scope+" "+tt.request, func(t *testing.T) {
			s := start(t, sandbox.Options{Limits: tt.limits})
			hook := s.AddWebhook(s.general, "Hook")
			s.name("hook", "/webhooks/"+hook.ID+"/"+hook.Token)
			var a answer
			for _, want := range tt.remaining {
				a = s.call(tt.request, content("hi"))
				equal(t, "remaining", a.header.Get("X-RateLimit-Remaining"), want)
			}
			a.want(t, http.StatusTooManyRequests, 0)
			var body struct {
				RetryAfter float64 `json:"retry_after"`
				Global     bool
			}
			if a.decode(&body); body.RetryAfter < 3000 || a.header.Get("Retry-After") == "" {
				t.Errorf("got %s with %v, want a wait of about an hour", a.body, a.header)
			}
			equal(t, "scope", a.header.Get("X-RateLimit-Scope"), tt.scope)
			equal(t, "global", body.Global, tt.scope == "global")
			equal(t, "messages", len(s.Messages(s.general)), 2)
			s.call("POST /channels/"+s.Channel("research")+"/messages", content("hi")).want(t, tt.elsewhere, 0)
		})
	}
}
