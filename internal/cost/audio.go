package cost

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// An AudioPrice is what transcription costs: by the minute if Minute is set, and otherwise by the token.
type AudioPrice struct {
	Minute USD
	Tokens Price
}

var perMinute = regexp.MustCompile(`^minute\s*[=:](.+)$`)

// ParseAudioPrice reads "minute=0.006", or a price as ParsePrice does.
func ParseAudioPrice(text string) (p AudioPrice, err error) {
	if m := perMinute.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		p.Minute, err = ParseUSD(m[1])
	} else {
		p.Tokens, err = ParsePrice(text)
	}
	if err != nil {
		return p, errors.New("use dollars for a minute, as in minute=0.006, or for a million tokens, as in input=6, output=10, or free")
	}
	return p, nil
}

// An AudioUsage is what one transcription has used, as far as that is known.
type AudioUsage struct {
	Usage
	Length time.Duration
	Price  *AudioPrice // Nil if none is set.
}

// Free reports whether the price is set, and is nothing.
func (u AudioUsage) Free() bool { return u.Price != nil && *u.Price == AudioPrice{} }

// AtPrice returns the cost at u.Price. known is false without a price, or without the
// length or the tokens that it is for. Only a free price gives a cost of zero.
func (u AudioUsage) AtPrice() (_ USD, known bool) {
	switch p := u.Price; {
	case p == nil, u.Free():
		return 0, u.Free()
	case p.Minute > 0 && u.Length > 0:
		return max(FromDollars(p.Minute.Dollars()*u.Length.Minutes()), 1), true
	case p.Minute == 0 && u.Tokens() > 0:
		return max(p.Tokens.Of(u.Clamped()), 1), true
	}
	return 0, false
}
