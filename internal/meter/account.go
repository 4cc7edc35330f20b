package meter

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"postern/internal/proc"
	"postern/internal/provider"
	"postern/internal/secret"
	"postern/profiles"
)

// An account is what a route's settings say about one provider.
type account struct {
	api      *provider.Provider
	environ  []string       // The variables that the route's children get.
	withheld []string       // Those that are kept from them, such as the real keys.
	keys     []provider.Key // Those that are set. With none, the child brings its own login.
}

func accountOf(route *profiles.Profile, api *provider.Provider) account {
	a := account{api: api, environ: route.Environ, withheld: route.Withheld}
	a.keys = slices.DeleteFunc(slices.Clone(api.Keys), func(k provider.Key) bool { return a.get(k.Variable) == "" })
	return a
}

// get returns a variable's real value. It also finds one that is not withheld, since a run goes on after AGENT_METER is turned off.
func (a account) get(variable string) string {
	return strings.TrimSpace(cmp.Or(proc.Getenv(a.withheld, variable), proc.Getenv(a.environ, variable)))
}

// inUse reports whether the route may call the provider. A Claude subscription sets no variable.
func (a account) inUse() bool {
	return a.api == provider.Anthropic || len(a.keys) > 0 || a.get(a.api.AddressVariable) != ""
}

func (a account) address() (*url.URL, error) { return a.api.Address(a.get(a.api.AddressVariable)) }

// childEnviron returns the variables that lead a child to the meter at an address.
func (a account) childEnviron(meter string, key secret.Value) []string {
	if len(a.keys) == 0 { // A key in a variable would displace the child's login.
		meter += "/" + key.Reveal()
	}
	address := meter + "/" + a.api.Name
	environ := []string{a.api.AddressVariable + "=" + address}
	if a.api == provider.OpenAI {
		environ = append(environ, a.codexEnviron(address)...)
	}
	for _, k := range a.keys {
		environ = append(environ, k.Variable+"="+key.Reveal())
	}
	return environ
}

// authorize takes an agent key out of a request, and puts the real key where that was.
func (a account) authorize(r *http.Request, agentKey secret.Value) {
	holdsKey := func(text string) bool { return strings.Contains(text, agentKey.Reveal()) }
	carriers := slices.DeleteFunc(slices.Clone(keyHeaders), func(name string) bool { return !holdsKey(r.Header.Get(name)) })
	for name, values := range r.Header {
		if slices.ContainsFunc(values, holdsKey) || len(a.keys) > 0 && slices.Contains(keyHeaders, name) {
			delete(r.Header, name)
		}
	}
	query := r.URL.Query()
	for name, values := range query {
		if slices.ContainsFunc(values, holdsKey) {
			delete(query, name)
			r.URL.RawQuery = query.Encode()
		}
	}
	if len(a.keys) == 0 {
		return
	}
	if len(carriers) == 0 {
		carriers = []string{a.keys[0].Header}
	}
	for _, name := range carriers {
		i := max(0, slices.IndexFunc(a.keys, func(k provider.Key) bool { return k.Header == name }))
		value := a.get(a.keys[i].Variable)
		if name == "Authorization" {
			value = "Bearer " + value
		}
		r.Header.Set(name, value)
	}
}

// mask takes the real keys out of a text.
func (a account) mask(text string) string {
	const shortest = 8 // A shorter key is a local server's stand-in, and may be a word of the text.
	for _, k := range a.keys {
		if key := a.get(k.Variable); len(key) >= shortest {
			text = strings.ReplaceAll(text, key, "["+k.Variable+"]")
		}
	}
	return text
}

// isLogin reports whether a request is paid for by a Claude or ChatGPT subscription.
func isLogin(h http.Header) bool {
	token, isBearer := strings.CutPrefix(h.Get("Authorization"), "Bearer ")
	return isBearer && h.Get("X-Api-Key") == "" && (strings.HasPrefix(token, "sk-ant-oat") || h.Get("Chatgpt-Account-Id") != "")
}
