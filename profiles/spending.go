package profiles

import (
	"errors"
	"fmt"
	"strings"

	"postern/internal/cost"
	"postern/internal/setting"
)

// Prices, and limits on spending.
var (
	keyPrice = setting.Declare(setting.Keys, priceKind(), setting.Spec{
		Name: "AGENT_PRICE", Policy: true,
		Help: "Dollars for a million tokens, as in `input=3, cached=0.3, output=15`, or `free`. Unset, the list price",
	})
	keyMaxTokens = setting.Declare(setting.Keys, setting.Limit(), setting.Spec{
		Name: "AGENT_MAX_TOKENS_PER_DAY", Policy: true,
		Help: "The profile's limit in tokens for a UTC day",
	})
	keyMaxCost = setting.Declare(setting.Keys, dollarLimitKind(), setting.Spec{
		Name: "AGENT_MAX_COST_PER_DAY", Policy: true,
		Help: "The profile's limit in dollars for a UTC day",
	})
	keyMaxTotalCost = setting.Declare(setting.Keys, dollarLimitKind(), setting.Spec{
		Name: "POSTERN_MAX_COST_PER_DAY", RootOnly: true, Policy: true,
		Help: "The limit in dollars for all profiles in a UTC day",
	})
	keyMaxChainCost = setting.Declare(setting.Keys, dollarLimitKind(), setting.Spec{
		Name: "LOOP_MAX_COST", Policy: true,
		Help: "The dollars that one chain may spend",
	})
)

func priceKind() setting.Kind[*cost.Price] {
	return setting.Kind[*cost.Price]{
		Parse: func(text string) (*cost.Price, error) {
			price, err := cost.ParsePrice(text)
			return &price, err
		},
		Format: (*cost.Price).String,
	}
}

// dollarLimitKind is an amount above zero, or off. Zero is refused, since it could mean "nothing" or "no limit".
func dollarLimitKind() setting.Kind[cost.USD] {
	return setting.Kind[cost.USD]{
		Parse: func(text string) (cost.USD, error) {
			if strings.EqualFold(strings.TrimSpace(text), "off") {
				return 0, nil
			}
			limit, err := cost.ParseUSD(text)
			switch {
			case err != nil:
				return 0, fmt.Errorf("%w, or off", err)
			case limit == 0:
				return 0, errors.New("write off for no limit; to let nothing be spent, use HALT")
			}
			return limit, nil
		},
		Format: func(limit cost.USD) string {
			if limit == 0 {
				return "off"
			}
			return "$" + limit.Exact()
		},
	}
}

// checkPriced refuses a dollar limit on a route whose cost cannot be known. Whether
// an ACP agent reports one, or which model a program calls, shows only at its first use.
func checkPriced(p *Profile, file string) error {
	var limit string
	for _, key := range []setting.Key[cost.USD]{keyMaxTotalCost, keyMaxChainCost, keyMaxCost} {
		if key.Get(p.Settings) > 0 {
			limit = key.Name
		}
	}
	unpriced := func(why string) error {
		return fmt.Errorf("%s: %s cannot limit this profile, since %s", file, limit, why)
	}
	switch own := p.Settings.Lookup(keyMaxCost.Name).Source == setting.FromProfile && p.MaxCostPerDay > 0; {
	case limit == "", p.Price != nil && p.Price.Free():
	case p.Adapter == "discord" && own:
		return unpriced("Postern does not see what an existing bot spends; delete that line, and set a limit at the bot's provider")
	case p.Adapter == "council" && own:
		return unpriced("each member's route pays for its part; set it there, or set LOOP_MAX_COST in the root .env")
	case (p.Adapter == "exec" || p.Adapter == "pipeline") && !p.Metered:
		return unpriced("its program reports no cost; set AGENT_METER=true, or AGENT_PRICE=free if it calls no paid model")
	case p.Adapter == "openai" && p.Price == nil && !cost.ReportsCost(p.URL):
		if _, listed := cost.ListPrice(p.URL, p.Model); !listed {
			return unpriced("its AGENT_MODEL has no known price; set AGENT_PRICE=input=3, cached=0.3, output=15 with its dollars for a million tokens, or AGENT_PRICE=free")
		}
	}
	return nil
}
