package webtest

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// axeCore is the package that .ci/run installs.
const axeCore = "axe-core@4.14.1"

// runAxe lists each element that breaks one of axe-core's default rules.
const runAxe = `axe.run({resultTypes: ["violations"]}).then(({violations}) =>
	violations.flatMap(v => v.nodes.map(n => v.id + " at " + n.target + ": " + n.failureSummary)).join("\n"))`

// WantAccessible checks the page as it stands with axe-core, in light and in dark mode. It skips the test if axe-core is not installed.
func (p Tab) WantAccessible() {
	p.T.Helper()
	if p.evaluate("typeof axe") == "undefined" {
		p.evaluate(p.axeSource() + `;""`)
	}
	for _, scheme := range []string{"dark", "light"} {
		p.PreferScheme(scheme)
		violations, err := chromedp.Run(p.Ctx, chromedp.Evaluate[string](runAxe, chromedp.EvalAwaitPromise))
		if err != nil || violations != "" {
			p.T.Errorf("axe-core, in %s mode: %v\n%s", scheme, err, violations)
		}
	}
}

// PreferScheme puts the tab in "light" or "dark" mode.
func (p Tab) PreferScheme(scheme string) {
	p.T.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(p.Ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		p.T.Fatal(err)
	}
}

func (p Tab) axeSource() string {
	p.T.Helper()
	cache, _ := os.UserCacheDir() // Without one, the file is missing.
	dir := filepath.Join(cache, "postern-axe")
	source, err := os.ReadFile(filepath.Join(dir, "node_modules/axe-core/axe.min.js"))
	if err != nil && os.Getenv("CI") != "" {
		p.T.Fatal(err)
	} else if err != nil {
		p.T.Skipf("run `npm install --prefix %s %s` to check accessibility", dir, axeCore)
	}
	return string(source)
}
