package setting

import (
	"slices"
	"strings"
)

// nearest returns the declared key that name is most likely a misspelling of, or "".
func (r *Registry) nearest(name string) string {
	name = strings.ToUpper(name)
	closest, least := "", 3
	for _, spec := range r.specs {
		if n := typos(name, spec.Name); n < least {
			closest, least = spec.Name, n
		}
	}
	return closest
}

// typos counts the mistakes that would turn key into name. It returns three
// for three or more.
func typos(name, key string) int {
	family, rest, _ := strings.Cut(key, "_")
	related := strings.HasPrefix(name, family+"_")
	if related && lacksMiddleWord(name, family, strings.Split(rest, "_")) {
		return 2 // DISCORD_TOKEN
	}
	if max(len(name)-len(key), len(key)-len(name)) > 2 {
		return 3
	}
	n := distance(name, key)
	if n > 1 && !related {
		return 3 // GITLAB_TOKEN is another program's key.
	}
	return n
}

func lacksMiddleWord(name, family string, words []string) bool {
	for i := range len(words) - 1 {
		if name == family+"_"+strings.Join(slices.Concat(words[:i], words[i+1:]), "_") {
			return true
		}
	}
	return false
}

// distance counts the letters to add, drop, change or swap between a and b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
