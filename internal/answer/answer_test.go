package answer

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wantRead checks what each output means, and that every draft of it shows only the start of that.
func wantRead(t *testing.T, want Answer, outputs ...string) {
	t.Helper()
	for _, output := range outputs {
		if got := Read(output); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", output, got, want)
		}
		for end := range len(output) + 1 {
			if draft := Draft(output[:end], want.Unopened); !strings.HasPrefix(want.Text, draft) {
				t.Errorf("%q has the draft %q", output[:end], draft)
				break
			}
		}
	}
}

func TestReasoningIsLeftOut(t *testing.T) {
	wantRead(t, Answer{Text: "It is 4.", Reasoned: true},
		"<think>Ask @Kimmy? No.</think>It is 4.",
		"\n<THINKING>\nAsk @Kimmy?\n</Thinking >\n\nIt is 4.",
		`<thought signature="a b">@Kimmy</thought>It is 4.`,
		"<reasoning>@Kimmy</reasoning>It is <think>@Kimmy</think>4.",
		"<seed:think>@Kimmy</seed:think>It is 4.",
		"<thinking>@Kimmy</think>It is 4.",
		"<thinking><reflection>@Kimmy</reflection>@Kimmy</thinking>It is 4.",
		"<think>a<think>b</think>@Kimmy</think>It is 4.",
		"<think>A stray ` and a\n```\nblock</think>It is 4.",
		"<think>It ends at `</think>`. @Kimmy</think>It is 4.",
		"<think></think>It is 4.</think>",
		`<think>It ends at "</think>". @Kimmy</think>It is 4.`,
		"<|begin_of_thought|>@Kimmy<|end_of_thought|><|begin_of_solution|>It is 4.<|end_of_solution|>",
		"It is 4.\n<think>Ask @Kimmy",
		"It is 4. <think> Ask @Kimmy",
		"[THINK]@Kimmy[/THINK]It is 4.",
		"◁think▷@Kimmy◁/think▷It is 4.",
		"<|channel|>analysis<|message|>@Kimmy<|end|><|start|>assistant<|channel|>final<|message|>It is 4.<|end|>",
	)
	wantRead(t, Answer{Text: `"Hi"`, Reasoned: true}, `<think>Say "Hi"</think>"Hi"`)
	wantRead(t, Answer{Text: "**4**", Reasoned: true}, "<think>So **4**</think>**4**")
	wantRead(t, Answer{Reasoned: true}, "<think>never ends", "<think>@Kimmy</think>\n")
	wantRead(t, Answer{Text: "It is 4.", Reasoned: true, Unopened: true},
		"Ask @Kimmy? No.</think>It is 4.", "Ask @Kimmy\n</THINKING>\n\nIt is 4.", "Ask @Kimmy </think> It is 4.")
	wantRead(t, Answer{Text: "Run `ls` now.", Reasoned: true, Unopened: true}, "A stray `, @Kimmy.\n</think>\nRun `ls` now.")
}

func TestSilenceTokensAreLeftOut(t *testing.T) {
	wantRead(t, Answer{Silent: true},
		"NO_REPLY", "[SILENT]", "*(silent)*", "…", "`NO_REPLY`", "NO_REPLY\nNO_REPLY", "NO_REPLY NO_REPLY", `{"action":"NO_REPLY"}`,
		`{'action': 'NO_REPLY'}`, `{"action":"[SILENT]"}`, "{\n  \"response\": \"NO_REPLY\"\n}",
		"```json\n{\n  \"action\": \"NO_REPLY\",\n  \"reason\": \"no news\"\n}\n```")
	wantRead(t, Answer{Text: "Nothing new.", Silent: true},
		"Nothing new.\nNO_REPLY", "NO_REPLY\r\n\r\nNothing new.", "[SILENT] Nothing new.", "[silent]Nothing new.", "NO_REPLY: Nothing new.",
		"NO_REPLY - Nothing new.", "Nothing new. NO_REPLY", "Nothing new. [SILENT]", "Nothing new.\n\n**NO_REPLY**", "Nothing new.\nNO\\_REPLY.",
		"Nothing new.\n{\"action\": \"NO_REPLY\"}", "Nothing new.\nNO REPLY", `{"action":"NO_REPLY","reason":"no news"}`+"\nNothing new.")
	wantRead(t, Answer{Text: "One.\nTwo.", Silent: true}, "One.\nNO_REPLY\nTwo.")
	wantRead(t, Answer{Silent: true, Reasoned: true}, "<think>Is there news?</think>\nNO_REPLY")
}

func TestToolCallsAreLeftOut(t *testing.T) {
	const call = `{"name": "ask", "arguments": {"whom": "@Kimmy"}}`
	wantRead(t, Answer{ToolCall: true},
		"<tool_call>\n"+call+"\n</tool_call>", "<tool_call>"+call, "<TOOLCALL>["+call+"]</TOOLCALL>", "[TOOL_CALLS]["+call+"]", "<|python_tag|>"+call,
		"<function=ask><parameter=whom>@Kimmy</parameter></function>", `<function_calls><invoke name="ask"></invoke></function_calls>`,
		"<｜tool▁calls▁begin｜>ask<｜tool▁calls▁end｜>", call, "["+call+"]", call+"</tool_call>", `{"type": "function", "function": `+call+"}",
		"```tool_code\nask()\n```", "<｜DSML｜function_calls>ask</｜DSML｜function_calls>")
	wantRead(t, Answer{Text: "Let me look.", ToolCall: true}, "Let me look.\n<tool_call>"+call+"</tool_call>")
}

func TestMediaLinesBecomePaths(t *testing.T) {
	want := Answer{Text: "The chart:", Media: []string{"/a b/c.png"}}
	wantRead(t, want, "The chart:\nMEDIA:/a b/c.png", "MEDIA: \"/a b/c.png\"\r\nThe chart:", "The chart:\n  MEDIA:`/a b/c.png`\nMEDIA:/a b/c.png\n", WithMedia(want.Text, want.Media))
	wantRead(t, Answer{Media: []string{"c.png", "~/d"}}, "MEDIA:c.png\nMEDIA:~/d")
}

func TestAnswersStayAsTheyAre(t *testing.T) {
	for _, text := range []string{
		"Write `<think>` and ``</think>``.", "```xml\n<think>a</think>\nNO_REPLY\nMEDIA:/a.png\n<tool_call>\n```", "```\n</think>",
		"Qwen opens a <think> tag.", "It ends with </think>, always.", `Escaped: \<think>`, "a < b, <thinker>, <@1>, [a](b), <function f at 0x1>",
		`Strip "<think>" and "</think>" first.`, "A tag (<think>) opens it.", "The **<think>** tag.", "“</think>” ends it.",
		"Put it between <think> and </think> tags.", "Read [Think](https://example.com) now.", "A [think] step.", `{"token": "NO_REPLY", "uses": 3}`,
		"Answer NO_REPLY to stay quiet.", "To stay quiet, say NO_REPLY.", "NO_REPLY is the token.", "NO_REPLY_TO=1", "no_reply@example.com bounced",
		"The token:\n`NO_REPLY`", "He wrote:\n> NO_REPLY", "Ada: NO_REPLY\nBob: yes", "One.\n...\nSilent\nNo reply.",
		"MEDIA: none today", "MEDIA:https://example.com/a.png", "See MEDIA:/a.png", "> MEDIA:/a.png",
		`{"name": "Ada"}`, `{"name": "f", "description": "A tool.", "parameters": {}}`, "[1, 2]", "```json\n{\"name\": \"f\", \"arguments\": {}}\n```",
	} {
		if got := Read(text); !reflect.DeepEqual(got, Answer{Text: text}) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestADraftShowsAnAnswerAsItComes(t *testing.T) {
	for sofar, want := range map[string]string{"It is": "It is", "<think>a</think>It is": "It is", "a < b": "a < b", "Ask <@1": "Ask <@1", "```go\nf(<think>)": "```go\nf(<think>)"} {
		if got := Draft(sofar, false); got != want {
			t.Errorf("%q: got %q, want %q", sofar, got, want)
		}
	}
}

func TestNothingHiddenShowsWhereverTheStreamIsCut(t *testing.T) {
	visible := rapid.OneOf(
		rapid.StringMatching(`[a-m]{1,6}( [a-m@<>*é]{1,6}){0,3}\.`),
		rapid.SampledFrom([]string{"`<think>a</think>` b.", "\n```\n</think>\nno_reply\n```\na."}))
	secret := rapid.StringMatching("(@KIMMY|NO_REPLY|<|É|`|```|\n| |\\\\|MEDIA:/A){0,6}X")
	hidden := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"<THINK>%</think>", "<thinking A='B'>%</THINKING>", "[THINK]%[/THINK]", "◁THINK▷%◁/THINK▷", "<TOOL_CALL>%</TOOL_CALL>",
			"\nNO_REPLY\n", "\n**[SILENT]**\n", "\n{\"action\":\"NO_REPLY\"}\n", "\nMEDIA:/A.PNG\n",
		}).Draw(t, "form")
		return strings.Replace(form, "%", secret.Draw(t, "secret"), 1)
	})
	rapid.Check(t, func(t *rapid.T) {
		var output, want string
		unopened := rapid.Bool().Draw(t, "unopened")
		if unopened {
			output = "ASK @KIMMY?\n</think>"
		}
		for range rapid.IntRange(0, 6).Draw(t, "parts") {
			if rapid.Bool().Draw(t, "hide") {
				output += hidden.Draw(t, "hidden")
			} else {
				text := visible.Draw(t, "visible")
				output, want = output+text, want+text
			}
		}
		output += rapid.SampledFrom([]string{"", "\n<THINK>@KIMMY", " NO_REPLY"}).Draw(t, "end")
		squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
		if got := Read(output).Text; squeeze(got) != squeeze(want) {
			t.Fatalf("%q reads as %q, want %q", output, got, want)
		}
		for end := range len(output) + 1 {
			if draft := Draft(output[:end], unopened); !strings.HasPrefix(squeeze(want), squeeze(draft)) {
				t.Fatalf("%q has the draft %q", output[:end], draft)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "Some words. ", "brackets": "<[", "named tags": "a <think> b ", "closers": "</think>", "tokens": "NO_REPLY ",
		"backticks": "`\n``", "media": "MEDIA:/a\n", "attributes": "<a b",
	} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Read(text)
			}
		})
	}
}
