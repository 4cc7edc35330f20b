// Package provider knows the variables by which programs find a model's API.
package provider

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

// A Provider is one kind of model API, whoever serves it.
type Provider struct {
	Name            string // In lower case.
	AddressVariable string
	DefaultAddress  string
	Keys            []Key // If several are set for one header, the first counts.
}

// A Key is a variable that holds an API key, and the header in which clients send it.
type Key struct{ Variable, Header string }

// The providers whose calls the meter reads.
var (
	Anthropic = &Provider{
		Name: "anthropic", AddressVariable: "ANTHROPIC_BASE_URL", DefaultAddress: "https://api.anthropic.com",
		Keys: []Key{{"ANTHROPIC_API_KEY", "X-Api-Key"}, {"ANTHROPIC_AUTH_TOKEN", "Authorization"}},
	}
	OpenAI = &Provider{
		Name: "openai", AddressVariable: "OPENAI_BASE_URL", DefaultAddress: "https://api.openai.com/v1",
		Keys: []Key{{"CODEX_API_KEY", "Authorization"}, {"OPENAI_API_KEY", "Authorization"}},
	}
	Gemini = &Provider{
		Name: "gemini", AddressVariable: "GOOGLE_GEMINI_BASE_URL", DefaultAddress: "https://generativelanguage.googleapis.com",
		Keys: []Key{{"GEMINI_API_KEY", "X-Goog-Api-Key"}, {"GOOGLE_API_KEY", "X-Goog-Api-Key"}},
	}

	All = []*Provider{Anthropic, OpenAI, Gemini}
)

// Address parses the value of the provider's AddressVariable. An empty one stands for the default.
func (p *Provider) Address(text string) (*url.URL, error) {
	u, err := url.Parse(cmp.Or(strings.TrimSpace(text), p.DefaultAddress))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("write an address such as " + p.DefaultAddress)
	}
	return u, nil
}
