// Package cost has what model calls use and what that costs, as plain values:
// dollars, tokens, prices, and the forms in which providers report them.
package cost

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// USD is an amount in millionths of a dollar, so that sums are exact.
type USD int64

const (
	// Dollar is one dollar.
	Dollar USD = 1_000_000
	// maxUSD keeps an absurd report from overflowing a total.
	maxUSD = 1_000_000 * Dollar
)

// FromDollars rounds an amount to the nearest millionth, and keeps it between zero and a million dollars.
func FromDollars(dollars float64) USD {
	if !(dollars > 0) { // NaN too.
		return 0
	}
	return USD(min(math.Round(dollars*float64(Dollar)), float64(maxUSD)))
}

// Dollars returns the amount as JSON and metrics give it.
func (u USD) Dollars() float64 { return float64(u) / float64(Dollar) }

// String returns the amount for people: in cents, but with up to four decimals below ten cents, and up to six below a hundredth of one.
func (u USD) String() string {
	decimals := 2
	switch {
	case u < Dollar/10_000:
		decimals = 6
	case u < Dollar/10:
		decimals = 4
	}
	text := fmt.Sprintf("$%.*f", decimals, u.Dollars())
	cents := strings.IndexByte(text, '.') + 3
	return text[:cents] + strings.TrimRight(text[cents:], "0")
}

// Exact returns the amount as a number with every digit that it has, such as 0.3.
func (u USD) Exact() string { return strconv.FormatFloat(u.Dollars(), 'f', -1, 64) }

// amount has digits that may be grouped in threes, so that 1,50 is neither 150 nor 1.5.
var amount = regexp.MustCompile(`^(?:\$|us\$|usd)? ?((?:\d{1,6}|[1-9]\d{0,2},\d{3})(?:\.\d{1,6})?|\.\d{1,6}) ?(?:\$|usd)?$`)

// ParseUSD reads an amount as people write one, such as 5, $5, 0.50 or 1,000 USD.
func ParseUSD(text string) (USD, error) {
	m := amount.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return 0, errors.New("use US dollars below a million, with a point for the cents, such as 5, $5 or 0.50")
	}
	dollars, _ := strconv.ParseFloat(strings.ReplaceAll(m[1], ",", ""), 64) // A number, by the pattern.
	return FromDollars(dollars), nil
}
