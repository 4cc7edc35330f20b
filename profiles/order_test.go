package profiles

import (
	"reflect"
	"strings"
	"testing"
)

var orderCases = []struct {
	want  Order
	texts []string
}{
	{Order{Verb: Halt}, []string{
		"HALT", "halt", "!halt", "/halt", " Halt.\n", "HALT!!!", "HALT?!", "**HALT**", "__halt__", "# HALT", "#HALT", "ＨＡＬＴ！", "HALT。",
		"HALT 🛑", "⚠️ HALT", "HALT HALT", "<@1> HALT", "HALT <@&2>", "\u200bHALT",
	}},
	{Order{Verb: Halt, All: true}, []string{"HALT all", "!halt ALL!", "ＨＡＬＴ　ａｌｌ", "<@1> halt all", "HALT @everyone", "HALT @Bob all"}},
	{Order{Verb: Halt, Profiles: []string{"bob"}}, []string{
		"HALT @Bob", "@Bob HALT", "@Bob, halt!", "halt bob", "HALT <@&22>", "<@&22> HALT", "HALT\u00a0@bobcat.", "ＨＡＬＴ　＠Ｂｏｂ", "<@1> HALT @Bob",
	}},
	{Order{Verb: Halt, Profiles: []string{"bob", "kimmy"}}, []string{"HALT @Bob @Kimmy", "halt bob, bob junior", "@Bob and @小美 HALT"}},
	{Order{Verb: Halt, Unknown: "Bobb"}, []string{"HALT @Bobb", "@Bobb HALT!"}},
	{Order{Verb: Halt, Unknown: "Alice"}, []string{"HALT <@11>"}},
	{Order{Verb: Halt, Profiles: []string{"bob"}, Unknown: "Admins"}, []string{"HALT @Bob <@&29>"}},
	{Order{Verb: Halt, Channels: []string{"general"}}, []string{"HALT #general", "#general halt!", "**HALT #general**", "HALT ＃general。", "halt #general, #general"}},
	{Order{Verb: Halt, Channels: []string{"7", "🔥-hot", "all", "bob"}}, []string{"HALT <#7> #🔥-hot, #all and #bob."}},
	{Order{Verb: Resume, Profiles: []string{"bob"}, Channels: []string{"halt"}}, []string{"RESUME @Bob #halt"}},
	{Order{Verb: Resume}, []string{"RESUME", "!resume", "*Resume.*"}},
	{Order{Verb: Resume, All: true}, []string{"RESUME all"}},
	{Order{Verb: Resume, Profiles: []string{"bob"}}, []string{"resume bob", "@Bob RESUME"}},
	{Order{Verb: Continue}, []string{"CONTINUE", "continue.", "<@1> continue"}},
	{Order{Verb: Continue, Profiles: []string{"bob"}}, []string{"@Bob continue"}},
	{Order{Verb: Stop}, []string{
		"stop", "STOP!!", "ｓｔｏｐ", "/stop", "please stop", "stop, please", "ok stop it now", "Stop! You're looping", "Stop. You’re going in circles.",
		"stop stop stop", "can you please stop?", "both of you, stop", "that's enough, stop", "stop the loop", "please halt", "HALT now",
		"STOP! That is the production database",
	}},
	{Order{Verb: Stop, Profiles: []string{"bob"}}, []string{
		"@Bob stop!", "@Bob you are in a loop, stop", "<@&22> you are in a loop stop", "Bob, stop", "stop @Bob", "@Bob stop repeating yourself",
	}},
	{Order{}, []string{
		"halt the deploy if tests fail", "the halting problem", "halt deploy", "halted", "don't halt", "Halt! Who goes there?", "halt and",
		"`HALT`", "```\nHALT\n```", "> HALT", `"HALT"`, "“HALT”", "~~HALT~~", "halt()", "halt `nginx`", "HALT RESUME",
		"resume.pdf", "my resume", "resume?", "continue with step 2", "<@11> continue", "@Bob resume #42", "stop #general",
		"how do I stop nginx?", "don't stop", "do not stop!", "never stop", "stop the server", "start, stop, restart", "the bus stop", "non-stop",
		"stop?", "stop `nginx`", "stop https://x.test", "if tests fail, stop!", "if you are in a loop, stop", "run the tests, then stop",
		"stop, drop and roll", "commands: start, stop", "how do I make the loop stop", "<@11> stop", "@Bob", "all", "stopwatch",
	}},
}

func TestOrdersAreWholeMessages(t *testing.T) {
	s := castSet(0)
	for _, c := range orderCases {
		for _, text := range c.texts {
			if got := s.Read(castMessage(castOwner, text), "", castDirectory).Order; !reflect.DeepEqual(got, c.want) {
				t.Errorf("%q: got %+v, want %+v", text, got, c.want)
			}
		}
	}
}

func TestAVerbIsMarkedByCapitalsOrAPrefix(t *testing.T) {
	for text, want := range map[string]Verb{
		"HALT general": Halt, "!resume it all": Resume, "@Bob CONTINUE": Continue, "**HALT** `nginx`": Halt,
		"halt general": "", "@Bob continue": "", "PLEASE HALT": "", "`HALT`": "", `"HALT" is the word`: "", "HALTED": "", "STOP": "",
	} {
		if got := castSet(0).Read(castMessage(castOwner, text), "", castDirectory).Marked; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAReplyAimsStopButNotHalt(t *testing.T) {
	bob := []string{"bob"}
	for text, order := range map[string]Order{"stop": {Verb: Stop, Profiles: bob}, "HALT": {Verb: Halt}, "continue": {Verb: Continue}} {
		want := Reading{Addressed: bob, Order: order}
		if got := castSet(0).Read(castMessage(castOwner, text), "bob", castDirectory); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAnOrderMayNameEveryProfile(t *testing.T) {
	s, text := castSet(97), "HALT"
	for _, p := range s.Profiles {
		text += " @" + p.Name
	}
	if got := s.Read(castMessage(castOwner, text), "", castDirectory).Order; got.Verb != Halt || len(got.Profiles) != 100 {
		t.Errorf("got %+v", got)
	}
}

func FuzzOrders(f *testing.F) {
	for _, c := range orderCases {
		for _, text := range c.texts {
			f.Add(text)
		}
	}
	s := castSet(0)
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) Order { return s.Read(castMessage(castOwner, text), "", castDirectory).Order }
		order := read(text)
		if order.Verb == "" && !reflect.DeepEqual(order, Order{}) || order.All && order.Profiles != nil {
			t.Fatalf("got %+v", order)
		}
		if order.Verb != Stop && !strings.Contains(foldWord(text), string(order.Verb)) {
			t.Fatalf("%s without the word", order.Verb)
		}
		for _, id := range order.Profiles {
			if s.Get(id) == nil {
				t.Fatalf("%q is no profile", id)
			}
		}
		if got := read(" " + text + "\n"); len(text) < maxOrderBytes-2 && got.Verb != order.Verb {
			t.Fatalf("%+v, but with space around it %+v", order, got)
		}
		for _, ordinary := range []string{">>> " + text, "if it fails, " + text} {
			if got := read(ordinary); got.Verb != "" {
				t.Fatalf("%q is the order %+v", ordinary, got)
			}
		}
	})
}
