package app

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// read returns a file of the repository, from a heading on.
func read(t *testing.T, name, heading string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(text), heading)
	return rest
}

// matches returns the distinct values of a pattern's group, sorted.
func matches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// wantAmong reports each name that is not a known one.
func wantAmong(t *testing.T, names, known []string, otherwise string) {
	t.Helper()
	if len(names) == 0 {
		t.Errorf("no name was found, so none %s", otherwise)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			t.Errorf("%s %s", name, otherwise)
		}
	}
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(page string) (found []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range matches(`(?m)^#+ (.*)`, prose(page)) {
		found = append(found, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return found
}

// prose returns a page without its blocks of code.
func prose(page string) string {
	return regexp.MustCompile("(?ms)^```.*?^```+$").ReplaceAllString(page, "")
}

func TestTheManualsLinksResolve(t *testing.T) {
	root := os.DirFS("../..")
	pages, _ := fs.Glob(root, "docs/*.md")
	wantAmong(t, pages, matches(`\]\((docs/.*?)\)`, read(t, "README.md", "\n## Documentation\n")), "is not in the README's list")
	for _, page := range append(pages, "README.md") {
		for _, link := range matches(`\]\(([^:)]+)\)`, prose(read(t, page, ""))) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path.Join(path.Dir(page), cmp.Or(file, path.Base(page)))
			if _, err := fs.Stat(root, target); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target, "")), anchor) {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
		}
	}
}

func TestTheManualListsTheInternalPackages(t *testing.T) {
	table, _, _ := strings.Cut(read(t, "docs/architecture.md", "\n## Packages\n"), "\n## ")
	for _, folder := range []string{"internal/", "internal/feature/"} {
		listed := strings.Split(strings.Join(matches("`"+folder+"\\{?([a-z,]+)", table), ","), ",")
		present, _ := fs.Glob(os.DirFS("../../"+folder), "*")
		wantAmong(t, present, listed, "is missing from docs/architecture.md")
		wantAmong(t, listed, present, "is in docs/architecture.md, but is no package")
	}
}
