package cost

// Figures are a Total as the JSON of a report gives it.
type Figures struct {
	// USD and MicroUSD are nil if there are rows and none has a known cost.
	USD          *float64 `json:"usd"`
	MicroUSD     *USD     `json:"micro_usd"`
	Fresh        int64    `json:"fresh_tokens"`
	Cached       int64    `json:"cached_tokens"`
	Output       int64    `json:"output_tokens"`
	Rows         int64    `json:"rows"`
	Unknown      int64    `json:"unknown_rows"`
	Estimated    int64    `json:"estimated_rows"`
	Subscription int64    `json:"subscription_rows"`
}

// Figures returns t for a report.
func (t Total) Figures() Figures {
	f := Figures{Fresh: t.Fresh, Cached: t.Cached, Output: t.Output, Rows: t.Rows, Unknown: t.Unknown, Estimated: t.Estimated, Subscription: t.Subscription}
	if t.Rows == 0 || t.Rows > t.Unknown+t.Subscription {
		f.USD, f.MicroUSD = new(t.Cost.Dollars()), &t.Cost
	}
	return f
}

// Total is the inverse of [Total.Figures].
func (f Figures) Total() Total {
	t := Total{Fresh: f.Fresh, Cached: f.Cached, Output: f.Output, Rows: f.Rows, Unknown: f.Unknown, Estimated: f.Estimated, Subscription: f.Subscription}
	if f.MicroUSD != nil {
		t.Cost = *f.MicroUSD
	}
	return t
}
