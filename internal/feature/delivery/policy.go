package delivery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

// longestValues is how long a key's old and new values may be together before
// an alert gives only the items in which they differ.
const longestValues = 300

// policyOf returns the values of the keys that are marked Policy. A profile that
// is off keeps those that it had in old.
func policyOf(set *profiles.Set, old record.Policy) record.Policy {
	values := func(s *setting.Scope, root bool) map[string]string {
		found := make(map[string]string)
		for _, key := range setting.Keys.Specs() {
			if key.Policy && (root || !key.RootOnly) {
				found[key.Name] = s.Show(s.Lookup(key.Name), false)
			}
		}
		return found
	}
	policy := record.Policy{"": values(set.Settings, true)}
	for _, p := range set.Routes() {
		policy[p.ID] = values(p.Settings, false)
	}
	for _, id := range set.Off() {
		if old[id] != nil {
			policy[id] = old[id]
		}
	}
	return policy
}

// policyChanges returns a line for each change, which names all the profiles that share it.
func policyChanges(old, next record.Policy, secrets []secret.Value) (lines []string) {
	if old == nil {
		return nil
	}
	type change struct{ key, from, to string }
	var changes []change
	owners := make(map[change][]string)
	for _, id := range slices.Sorted(maps.Keys(next)) {
		was, known := old[id]
		if !known {
			lines, was = append(lines, "The profile "+id+" is new."), next[""] // What it sets for itself is news too.
		}
		for _, key := range slices.Sorted(maps.Keys(next[id])) {
			// A key that the last release did not have has not changed.
			if from, had := was[key]; had && from != next[id][key] {
				c := change{key, from, next[id][key]}
				if owners[c] == nil {
					changes = append(changes, c)
				}
				owners[c] = append(owners[c], cmp.Or(id, "the root"))
			}
		}
	}
	for _, c := range changes {
		what := describeChange(secret.Redact(c.from, secrets), secret.Redact(c.to, secrets))
		lines = append(lines, fmt.Sprintf("%s has changed %s, for %s.", c.key, what, strings.Join(owners[c], ", ")))
	}
	for _, id := range slices.Sorted(maps.Keys(old)) {
		if next[id] == nil {
			lines = append(lines, "The profile "+id+" has been removed.")
		}
	}
	return lines
}

func describeChange(from, to string) string {
	if len(from)+len(to) <= longestValues {
		return fmt.Sprintf("from %s to %s", cmp.Or(from, "none"), cmp.Or(to, "none"))
	}
	only := func(in, notIn string) string {
		others := setting.Items(notIn)
		items := slices.DeleteFunc(setting.Items(in), func(item string) bool { return slices.Contains(others, item) })
		return cmp.Or(strings.Join(items, ","), "nothing")
	}
	return fmt.Sprintf("by adding %s and removing %s", only(to, from), only(from, to))
}

// formerTargets returns where alerts went under an old policy, so that a change
// which turns them off or away is heard of there.
func formerTargets(old record.Policy) []work.Target {
	targets, _ := work.ParseTargets(setting.Items(old[""][keyAlerts.Name])) // An error means that there were none.
	if i, home := slices.Index(targets, work.HomeChannel), old[""][keyHomeChannel.Name]; i >= 0 && home != "" {
		targets[i] += work.Target(":" + home)
	}
	return targets
}
