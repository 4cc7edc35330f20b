package cost

import (
	_ "embed"
	"encoding/csv"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

//go:embed prices.csv
var pricesCSV string

// A listing is a model at a host. Anthropic's, OpenAI's and Google's have no host, since their prices hold behind a proxy too.
type listing struct{ host, model string }

// table is read at first use, which a home without paid models never reaches. The file is
// part of the program, so a fault in it is a bug.
var table = sync.OnceValue(func() map[listing]Price {
	file := csv.NewReader(strings.NewReader(pricesCSV))
	file.Comment, file.FieldsPerRecord = '#', 6
	rows, err := file.ReadAll()
	prices := make(map[listing]Price, len(rows))
	for _, row := range rows {
		var p Price
		for i, amount := range []*USD{&p.Input, &p.Cached, &p.CacheWrite, &p.Output} {
			if err == nil {
				*amount, err = ParseUSD(row[2+i])
			}
		}
		prices[listing{row[0], row[1]}] = p
		base := listing{row[0], baseName(row[1])}
		if _, taken := prices[base]; !taken {
			prices[base] = p
		}
	}
	if err != nil {
		panic("prices.csv: " + err.Error())
	}
	return prices
})

// ListPrice returns the price of a model from the built-in table: as the provider at
// address lists it, else as Anthropic, OpenAI or Google does. The address may be empty.
func ListPrice(address, model string) (Price, bool) {
	if model == "" {
		return Price{}, false
	}
	for _, host := range []string{hostOf(address), ""} {
		for _, name := range []string{strings.ToLower(model), baseName(model)} {
			if p, ok := table()[listing{host, name}]; ok {
				return p, true
			}
		}
	}
	return Price{}, false
}

// ReportsCost reports whether the provider at an address is known to give the cost of every call.
func ReportsCost(address string) bool { return hostOf(address) == "openrouter.ai" }

// decoration is what a model's name may have around it: a maker or a folder, a date, or a size of context.
var decoration = regexp.MustCompile(`^(models|anthropic|openai|google)/|(-\d{4}-?\d\d-?\d\d|-latest)?(\[\w+\])?$`)

func baseName(model string) string { return decoration.ReplaceAllString(strings.ToLower(model), "") }

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
