// Package profiles reads the home folder and decides whom a message wakes.
package profiles

import (
	"slices"
	"strings"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/secret"
	"postern/internal/setting"
)

// A Set is the home folder as it stood at one moment. It never changes, so
// any goroutine may use it.
type Set struct {
	Gateway  Gateway
	Profiles []*Profile // Those that can be woken, sorted by ID.
	Hidden   []*Profile // Those that are routes only, sorted by ID.
	// Problems has one entry for each file that did not load.
	Problems []Problem
	// Warnings are things that loaded but look wrong, such as a misspelt key.
	Warnings []string
	// Settings is where features look up their keys for the gateway as a whole.
	Settings *setting.Scope

	byID   map[string]*Profile
	byName map[string]*Profile // By folder name, display name and alias, in lower case; none is hidden.
	off    *Set                // Only the names of the profiles that are off, to find their mentions. Nil if none is off.

	secretNames secretNames // With those of the sets before this one.
	redactor    secret.Redactor

	secrets []secret.Value // Sorted.
	inputs  []string       // The paths that Load looked at, found or not, for Watch.
}

// Get returns the profile in the folder id, hidden or not, or nil.
func (s *Set) Get(id string) *Profile { return s.byID[id] }

// Find returns the profile with this ID, name or alias, in any case, or nil.
// It finds no hidden one.
func (s *Set) Find(name string) *Profile { return s.byName[strings.ToLower(name)] }

// FindRoute is like Find, but finds hidden profiles too.
func (s *Set) FindRoute(name string) *Profile {
	for _, p := range s.Hidden {
		if p.hasName(strings.ToLower(name)) {
			return p
		}
	}
	return s.Find(name)
}

// Routes returns every profile, the hidden ones last.
func (s *Set) Routes() []*Profile { return slices.Concat(s.Profiles, s.Hidden) }

// Secrets returns every secret in the files and the environment behind the
// set, for masking. Some may be very short, or ordinary words: prefer Redactor.
func (s *Set) Secrets() []secret.Value { return slices.Clone(s.secrets) }

// Redactor returns what masks text on its way out. It passes over values that
// only look like secrets, and knows those of the previous sets too, since a
// process may still have one.
func (s *Set) Redactor() secret.Redactor { return s.redactor }

// A Problem is a file that did not load.
type Problem struct {
	Profile string // Empty for the root file.
	Err     error  // Names the file, the line and the remedy.
}

// Gateway holds the settings that only the root may make.
type Gateway struct {
	Token          secret.Value
	DiscordURL     string
	Listen         string
	Operators      []chat.ID     // Empty means the application's owners.
	Guilds         []chat.ID     // Empty means the servers first seen.
	DefaultProfile string        // A profile's ID, or empty.
	CatchUp        time.Duration // Zero answers nothing that was missed.
	Retention      time.Duration // Zero keeps text for ever.
	Drain          time.Duration // How long a shutdown waits for running turns.
	EditWait       time.Duration // How long a bot's post must go without an edit. Zero waits for none.
	MaxRunning     int           // How many processes the agents may have at once. Zero is no limit.
	MaxCostPerDay  cost.USD      // For all routes together. Zero is no limit.
}

// A Profile is one agent's identity, policy and adapter.
type Profile struct {
	ID          string // The folder's name, in lower case.
	Dir         string // The folder's absolute path.
	Name        string
	Aliases     []string
	AvatarURL   string
	Description string
	Soul        string // The text of SOUL.md.

	Adapter string
	URL     string
	Model   string
	APIKey  secret.Value
	Command []string
	Script  string   // The script adapter's file, as an absolute path.
	Environ []string // The whole environment of this profile's child processes.
	Timeout time.Duration

	Headers         []Header
	SessionHeader   string
	ContextTokens   int64  // The model's context. Zero is unknown.
	Fallback        string // The ID of the profile whose route stands in for this one's.
	Hidden          bool   // It is a route only: nothing addresses or wakes it.
	MaxTokensPerDay int64  // Zero is no limit.
	Stream          bool
	ApprovalTimeout time.Duration
	StallAfter      time.Duration // Zero if stalled turns are not looked for.
	IdleTimeout     time.Duration // How long an ACP process outlives its last turn.
	Token           secret.Value  // Of its own bot, if it has one.

	Price         *cost.Price // Nil if AGENT_PRICE is not set.
	MaxCostPerDay cost.USD    // Zero is no limit.
	MaxChainCost  cost.USD    // The same.
	Metered       bool        // Its child processes reach their model through the meter.
	// Withheld has what the meter keeps out of Environ: the providers' addresses and keys, as NAME=VALUE.
	Withheld []string

	ToolsHint    bool
	HearBack     bool
	HearFailures bool
	Gather       time.Duration // The longest that an answer to it waits for the others. Zero is not at all.
	FollowUp     time.Duration // How soon a person's next message follows up on a request. Zero is never.
	FollowUpMode chat.FollowUpMode
	AutoThread   bool
	HistoryLimit int
	Limits       breaker.Limits
	Referee      string // The ID of the profile that judges this one's chains.
	AutoReferee  bool   // A member of each chain judges it, and Referee is empty.

	// Settings is where features look up their keys for this profile.
	Settings *setting.Scope

	policy policy

	// These are kept for the next Load, since a profile stays in force when an edit breaks its file.
	labels   []label
	referee  setting.Value
	fallback setting.Value
	secrets  []secret.Value
}

// A policy says who may wake a profile, and where.
type policy struct {
	allowBots      sourced[botMode]
	bots           sourced[idList]
	users          sourced[idList]
	roles          sourced[idList]
	allowed        sourced[channelList] // Empty allows every channel.
	ignored        sourced[channelList]
	freeResponse   sourced[channelList]
	requireMention sourced[bool]
	followUp       sourced[time.Duration]
}

// A sourced value carries its key and file, which a chat.Decision reports.
type sourced[T any] struct {
	value     T
	key, file string
}

type botMode string

const (
	botsNone     botMode = "none"
	botsMentions botMode = "mentions"
	botsAll      botMode = "all"
)

type idList struct {
	all bool
	ids []chat.ID
}

type channelList struct {
	all   bool
	ids   []chat.ID
	names []string // In lower case, without the #.
}
