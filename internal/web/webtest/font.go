package webtest

import (
	"fmt"

	"github.com/chromedp/chromedp"
)

// wideFont makes every letter about as wide as a W, whichever fonts are installed.
// Named only once, monospace would also make the text smaller.
const wideFont = "* { font-family: monospace, monospace !important; letter-spacing: 0.3em !important; }"

// InEachFont calls check with the page in the machine's own font, and then in a much wider one.
func (p Tab) InEachFont(check func(font string)) {
	p.T.Helper()
	check("the default font")
	// The page's policy forbids a style element, but not a constructed sheet.
	p.evaluate(fmt.Sprintf(`document.adoptedStyleSheets = [new CSSStyleSheet()], document.adoptedStyleSheets[0].replaceSync(%q), ""`, wideFont))
	check("a wide font")
	p.evaluate(`document.adoptedStyleSheets = [], ""`)
}

// WantFit checks that no element that matches is narrower than its content.
func (p Tab) WantFit(font, selector string) {
	p.T.Helper()
	overflows := p.evaluate(fmt.Sprintf(`[...document.querySelectorAll(%q)]
		.filter(e => e.scrollWidth > e.clientWidth)
		.map(e => (e.id || e.localName) + " is " + (e.scrollWidth - e.clientWidth) + " px too wide").join(", ")`, selector))
	if overflows != "" {
		p.T.Errorf("in %s, %s", font, overflows)
	}
}

func (p Tab) evaluate(expression string) string {
	p.T.Helper()
	value, err := chromedp.Run(p.Ctx, chromedp.Evaluate[string](expression))
	if err != nil {
		p.T.Fatal(err)
	}
	return value
}
