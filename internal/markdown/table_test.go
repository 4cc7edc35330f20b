package markdown

import "testing"

func TestATableBecomesABlockOrAList(t *testing.T) {
	const head = "| A | B |\n|---|---|\n"
	for name, c := range map[string][2]string{
		"narrow": {
			"Prices:\n| Item | Price |\n|:--|--:|\n| **Café** | 12.50 |\n| `tea` | 3 |\nDone.",
			"Prices:\n```\nItem  Price\n----  -----\nCafé  12.50\ntea       3\n```\nDone.",
		},
		"no outer pipes, CRLF": {"A | B\r\n- | -\r\n1 | 2\r\n3 |", "```\nA  B\n-  -\n1  2\n3\n```"},
		"wide": {
			head + "| one | a sentence that is too long for a phone |\n| two | |",
			"- **A:** one\n  **B:** a sentence that is too long for a phone\n- **A:** two",
		},
		"mentions":             {head + "| @Bob | <@1> |", "- **A:** @Bob\n  **B:** <@1>"},
		"a mention in code":    {head + "| `@Bob` | `a|b` |", "- **A:** `@Bob`\n  **B:** `a|b`"},
		"a mention as a label": {"| A | <@1> |\n|-|-|\n| 1 | |", "<@1>\n- **A:** 1"},
		"links and breaks":     {head + "|https://a.test|x<br>y|", "- **A:** https://a.test\n  **B:** x\n  y"},
		"wide characters":      {head + "| 茶 | ✅ |", "- **A:** 茶\n  **B:** ✅"},
		"a spoiler":            {head + "| 1 | ||x|| |", "- **A:** 1\n  **B:** ||x||"},
		"a cell too many":      {head + `| 1 | a\|b | 3 |`, "- **A:** 1\n  **B:** a\\|b\n  3"},
	} {
		if got := WithoutTables(c[0]); got != c[1] {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c[1])
		}
	}
}

func TestWhatIsNoTableStays(t *testing.T) {
	for _, text := range []string{
		"```\n| A | B |\n|---|---|\n| 1 | 2 |\n```", "> | A |\n> |---|\n> | @Bob |", "a | b\n---\nc | d", "a | b\nc | d\ne | f", "|\n|\n|", "| A | B |\n|---|\n| 1 |",
	} {
		if got := WithoutTables(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
