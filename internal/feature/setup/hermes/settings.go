package hermes

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"postern/internal/envfile"
	"postern/internal/feature/setup"
	"postern/internal/setting"
)

const (
	keyAllowBots     = "DISCORD_ALLOW_BOTS"
	keyUsers         = "DISCORD_ALLOWED_USERS"
	keyRoles         = "DISCORD_ALLOWED_ROLES"
	keyAllowed       = "DISCORD_ALLOWED_CHANNELS"
	keyIgnored       = "DISCORD_IGNORED_CHANNELS"
	keyAutoThread    = "DISCORD_AUTO_THREAD"
	keyHomeChannel   = "DISCORD_HOME_CHANNEL"
	keyBackfill      = "DISCORD_HISTORY_BACKFILL"
	keyBackfillLimit = "DISCORD_HISTORY_BACKFILL_LIMIT"
	keyAddress       = "EMAIL_ADDRESS"
	keyTimezone      = "HERMES_TIMEZONE"
)

// The keys that mean the same to Hermes and to Postern.
var (
	policyKeys = []string{
		keyAllowBots, keyUsers, keyRoles, keyAllowed, keyIgnored, keyAutoThread, keyHomeChannel,
		"DISCORD_FREE_RESPONSE_CHANNELS", "DISCORD_REQUIRE_MENTION", keyBackfillLimit,
	}
	mailKeys = append([]string{"EMAIL_PASSWORD", "EMAIL_SMTP_PORT", "EMAIL_SMTP_SECURITY", "EMAIL_IMAP_PORT", "EMAIL_HOME_ADDRESS"}, setting.MailAccountKeys...)
)

// importSettings fails only if leaving a setting out would widen access.
func (d *draft) importSettings() error {
	// Where Hermes's default is not that of a Postern home. It lets nobody in who is not listed.
	d.keys = map[string]string{keyAllowBots: "none", keyAutoThread: "true", keyUsers: "", keyRoles: "", keyBots: ""}
	var unsupported []string
	errs := []error{d.checkTools()}
	for _, key := range slices.Sorted(maps.Keys(d.values)) {
		switch v := d.values[key]; {
		case key == setup.TokenKey, slices.Contains(policyKeys, key), slices.Contains(mailKeys, key):
			errs = append(errs, d.importValue(key, v))
		case key == keyGuilds, key == keyBackfill:
		case restricts(key, v):
			errs = append(errs, errNoEquivalent(v))
		case strings.HasPrefix(key, "DISCORD_"), strings.HasPrefix(key, "GATEWAY_ALLOW"):
			unsupported = append(unsupported, v.name)
		}
	}
	if v, set := d.values[keyBackfill]; set {
		if on, _ := setting.Bool().Parse(v.text); !on { // Hermes takes any other word for false too.
			d.keys[keyBackfillLimit] = "0"
		}
	}
	d.importPairings()
	if len(unsupported) > 0 {
		d.note("%s, which Postern does not have", strings.Join(unsupported, ", "))
	}
	if !d.ignoresBots() {
		d.note("answering bots that are not profiles; list their ids in DISCORD_ALLOWED_BOTS")
	}
	return errors.Join(errs...)
}

// importValue sets a key that means the same to both. A bad value is left out, unless that would open more channels.
func (d *draft) importValue(key string, v value) error {
	if key == keyUsers || key == keyRoles {
		v.text = d.idsIn(v)
	}
	switch err := v.check(key); {
	case err == nil && v.text != "":
		d.keys[key] = v.text
	case err != nil && (key == keyAllowed || key == keyIgnored):
		return err
	case err != nil:
		d.note("%v", err)
	}
	return nil
}

// check says why Postern would not take the value for a key.
func (v value) check(key string) error {
	if v.unresolved {
		return fmt.Errorf("%s: %s reads a ${NAME} that the profile's .env does not set; write the value itself", v.place, v.name)
	}
	if _, err := setting.Keys.Root("", envfile.Line(key, v.text), nil); err != nil {
		_, complaint, _ := strings.Cut(err.Error(), " ") // After the place.
		return fmt.Errorf("%s: %s", v.place, complaint)
	}
	return nil
}

var idOrAll = regexp.MustCompile(`^(?i:user:|<@[!&]?)?(\d+|\*)>?$`)

// idsIn leaves out names, which a person can change, and another can then take.
func (d *draft) idsIn(v value) string {
	var ids, names []string
	for _, item := range setting.Items(v.text) {
		if m := idOrAll.FindStringSubmatch(item); m != nil {
			ids = append(ids, m[1])
		} else {
			names = append(names, item)
		}
	}
	if len(names) > 0 {
		d.note("%.200q in %s (%s); Postern takes ids only, so copy those from Discord in Developer Mode", strings.Join(names, ", "), v.name, v.place)
	}
	return strings.Join(ids, ",")
}
