package sandbox

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

const (
	discordEpoch = 1420070400000 // ms
	sequenceBits = 22
)

// snowflakes mints IDs.
type snowflakes struct {
	given     <-chan string // See Options.IDs.
	last      uint64
	backdated uint64
}

// next returns a given ID or else one that carries the present time and exceeds all before it.
func (f *snowflakes) next() string {
	if len(f.given) > 0 {
		return <-f.given
	}
	f.last = max(f.last+1, firstSnowflake(time.Now()))
	return strconv.FormatUint(f.last, 10)
}

// at returns an ID that carries a past time. It comes from the upper half of
// that millisecond's IDs, which next does not reach.
func (f *snowflakes) at(t time.Time) string {
	const half = 1 << (sequenceBits - 1)
	f.backdated++
	return strconv.FormatUint(firstSnowflake(t)+half+f.backdated%half, 10)
}

func firstSnowflake(t time.Time) uint64 {
	return uint64(t.UnixMilli()-discordEpoch) << sequenceBits
}

// compareIDs orders IDs as the numbers that they are.
func compareIDs(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// jsonID is an ID in a request, where it may be a string or a number.
type jsonID string

func (id *jsonID) UnmarshalJSON(data []byte) error {
	var n json.Number
	err := json.Unmarshal(data, &n)
	*id = jsonID(n)
	return err
}

// timestamp is a time as Discord writes it.
func timestamp(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000000-07:00")
}
