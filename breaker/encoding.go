package breaker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// format is the first byte of what MarshalBinary writes. A change to header or
// history needs the next number, a case in UnmarshalBinary that still reads the
// old layout, and a sample of the new one in testdata.
const format = 2

// A header begins a chain in format 2. The vocabulary and the verdict follow.
type header struct {
	Version                uint8
	Observed, Turns        int64
	BudgetFrom             int64
	HourlyFrom, HourlyBase int64
	Continued, Condemned   bool
	History                history
	Words, VerdictBytes    uint16
}

// MarshalBinary encodes the chain in under 5 KiB. Of the chain's messages it
// holds only hashes; the referee's reason is kept as it is.
func (c *Chain) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, header{
		Version:  format,
		Observed: int64(c.observed), Turns: int64(c.turns), BudgetFrom: int64(c.budgetFrom),
		HourlyFrom: int64(c.hourlyFrom), HourlyBase: int64(c.hourlyBase),
		Continued: c.continued, Condemned: c.condemned,
		History: c.progress.history,
		Words:   uint16(len(c.progress.known)), VerdictBytes: uint16(len(c.verdict)),
	})
	if err != nil {
		return nil, fmt.Errorf("encode chain: %w", err)
	}
	for _, d := range c.progress.known {
		data = binary.LittleEndian.AppendUint32(data, uint32(d))
	}
	return append(data, c.verdict...), nil
}

// UnmarshalBinary restores what MarshalBinary encoded, in this release or an
// earlier one. Empty data is a new chain. On an error the chain is left as it was.
func (c *Chain) UnmarshalBinary(data []byte) error {
	switch {
	case len(data) == 0:
		*c = Chain{}
		return nil
	case data[0] == 2: // The first to be released.
		return c.decodeFormat2(data)
	}
	return fmt.Errorf("decode chain: format %d is unknown; run the version of Postern that stored it", data[0])
}

func (c *Chain) decodeFormat2(data []byte) error {
	var h header
	n, err := binary.Decode(data, binary.LittleEndian, &h)
	if err != nil || !h.matches(data[n:]) {
		return errors.New("decode chain: the stored state is damaged; start a new chain")
	}
	known, data := make([]digest, h.Words), data[n:]
	for i := range known {
		known[i], data = digest(binary.LittleEndian.Uint32(data)), data[4:]
	}
	*c = Chain{
		observed: int(h.Observed), turns: int(h.Turns), budgetFrom: int(h.BudgetFrom),
		hourlyFrom: int(h.HourlyFrom), hourlyBase: int(h.HourlyBase),
		continued: h.Continued, condemned: h.Condemned, verdict: string(data),
		progress: progress{history: h.History, known: known},
	}
	return nil
}

// matches reports whether h is one that MarshalBinary could put before body.
func (h *header) matches(body []byte) bool {
	return len(body) == 4*int(h.Words)+int(h.VerdictBytes) &&
		h.Words <= maxVocabulary && h.VerdictBytes <= maxReason &&
		min(h.Observed, h.BudgetFrom, h.HourlyFrom, h.History.Idle) >= 0 &&
		max(h.BudgetFrom, h.HourlyFrom) <= h.Turns
}
