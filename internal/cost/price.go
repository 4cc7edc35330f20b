package cost

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Price is what a million tokens of each kind cost.
type Price struct {
	Input, Output USD
	Cached        USD // Input that is read from the provider's cache.
	CacheWrite    USD // Input that is written to it.
}

// Free reports whether nothing is charged.
func (p Price) Free() bool { return p == Price{} }

// Of returns the cost of a usage, which must be clamped.
func (p Price) Of(u Usage) USD {
	hour := p.CacheWrite
	if p.CacheWrite > p.Input { // Where writing costs extra, an hour's cache costs twice the input.
		hour = max(hour, 2*p.Input)
	}
	part := func(tokens int64, price USD) float64 { return float64(tokens) * price.Dollars() / 1e6 }
	return FromDollars(part(u.Input-u.Cached-u.CacheWrite, p.Input) + part(u.Cached, p.Cached) +
		part(u.CacheWrite-u.CacheWriteHour, p.CacheWrite) + part(u.CacheWriteHour, hour) + part(u.Output, p.Output))
}

// String returns the price as ParsePrice reads it.
func (p Price) String() string {
	if p.Free() {
		return "free"
	}
	text := "input=" + p.Input.Exact() + ", cached=" + p.Cached.Exact()
	if p.CacheWrite != p.Input {
		text += ", cache_write=" + p.CacheWrite.Exact()
	}
	return text + ", output=" + p.Output.Exact()
}

var (
	pricePart = regexp.MustCompile(`^([a-z_]+)\s*[=:]\s*(\$?[\d.]+)(?:\s*[,;]\s*|\s+|$)`)
	errPrice  = errors.New("use dollars for a million tokens, as in input=3, cached=0.3, output=15, or free")
)

// ParsePrice reads a price such as "input=3, cached=0.3, output=15", or "free".
// Where cached or cache_write is left out, it costs as much as other input.
func ParsePrice(text string) (Price, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if amount, err := ParseUSD(rest); rest == "free" || err == nil && amount == 0 {
		return Price{}, nil
	}
	var p Price
	missing := map[string]*USD{"input": &p.Input, "output": &p.Output, "cached": &p.Cached, "cache_write": &p.CacheWrite}
	for rest != "" {
		m := pricePart.FindStringSubmatch(rest)
		if m == nil {
			return Price{}, errPrice
		}
		amount, err := ParseUSD(m[2])
		if err != nil {
			return Price{}, errPrice
		} else if missing[m[1]] == nil {
			return Price{}, fmt.Errorf("name each of input, cached, cache_write and output at most once, and nothing else: %w", errPrice)
		}
		*missing[m[1]], rest = amount, rest[len(m[0]):]
		delete(missing, m[1])
	}
	if missing["input"] != nil || missing["output"] != nil {
		return Price{}, fmt.Errorf("give both input and output: %w", errPrice)
	}
	for _, part := range missing {
		*part = p.Input
	}
	return p, nil
}
