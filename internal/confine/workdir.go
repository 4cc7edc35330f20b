package confine

import (
	"fmt"
	"path/filepath"
	"slices"

	"postern/internal/proc"
	"postern/profiles"
)

// WorktreesDir is the folder in the home that holds the threads' git worktrees.
const WorktreesDir = "worktrees"

// ForPostern returns the confinement for a program that Postern itself runs on files that
// agents can write, or nil if no agent is confined. The program sees no
// profile, and can write only to the folders that its command names.
func ForPostern(set *profiles.Set) proc.Confinement {
	for _, p := range set.Routes() {
		if policy := PolicyOf(p); policy != nil {
			return &Policy{Mode: Auto, Home: policy.Home}
		}
	}
	return nil
}

// CheckWorkdir reports why a profile's confinement would not let it work in a folder.
func CheckWorkdir(p *profiles.Profile, dir string) error {
	policy := PolicyOf(p)
	if policy == nil {
		return nil
	}
	return policy.openWorkdir(policy.homeLayout(), dir)
}

// homeLayout returns a layout that tells only what is hidden: the home, but for the profile's folder.
func (p *Policy) homeLayout() *layout {
	l := &layout{mounts: map[string]access{"/": readOnly}}
	p.hideHome(l)
	l.mount(p.Profile, readOnly)
	return l
}

// openWorkdir makes a folder writable, unless that would show a part of the home that is no worktree.
func (p *Policy) openWorkdir(l *layout, dir string) error {
	r, worktrees := resolve(dir), resolve(filepath.Join(p.Home, WorktreesDir))
	trusted := slices.Concat(worktrees.links, resolve(p.Profile).links)
	for _, link := range r.links {
		if !slices.Contains(trusted, link) && mayChange(filepath.Dir(link.path)) {
			return fmt.Errorf("a confined agent could point the link %s anywhere; name the path that it leads to", link.path)
		}
	}
	if p.Profile != "" && l.at(r.path) == hidden && filepath.Dir(r.path) != worktrees.path {
		return fmt.Errorf("%s is in Postern's home, which %s hides; move it out of the home, or into the profile's folder", dir, keyMode.Name)
	}
	l.mount(dir, writable)
	return nil
}
