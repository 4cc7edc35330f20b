package breaker_test

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"postern/breaker"
)

func encode(tb testing.TB, c *breaker.Chain) []byte {
	tb.Helper()
	data, err := c.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func restart(t *testing.T, c *breaker.Chain) *breaker.Chain {
	t.Helper()
	var restored breaker.Chain
	if err := restored.UnmarshalBinary(encode(t, c)); err != nil {
		t.Fatal(err)
	}
	return &restored
}

func TestARestartAtAnyStepChangesNothing(t *testing.T) {
	l := breaker.Limits{MaxTurns: 11, MaxTurnsPerHour: 7, StaleTurns: 5}
	turns := split(terseWork["editing"] + " / " + terseWork["polling a pipeline"] + " / " + acknowledgements["Chinese"])
	turns = append(turns, rotation("Deploy {id} failed at {time}", "Retrying, attempt {n}.")...)
	c, trips := new(breaker.Chain), make(map[breaker.Rule]bool)
	check := func() {
		t.Helper()
		if restored := restart(t, c); !reflect.DeepEqual(restored, c) {
			t.Fatalf("restored as\n%+v\nwant\n%+v", restored, c)
		}
	}
	for i, text := range turns {
		if c.Observe(text); i == 3 {
			c.Condemn("毫无进展。")
		}
		check()
		if rule, ok := c.Admit(l, i); !ok {
			trips[rule] = true
			c.Extend(rule, i)
		}
		check()
	}
	if len(trips) != 4 {
		t.Errorf("only %v tripped, want every rule", trips)
	}
}

// sampleChain returns the chain of which testdata has a copy in each format,
// written by the release that introduced the format. Never rewrite a copy.
func sampleChain() *breaker.Chain {
	l := breaker.Limits{MaxTurns: 4, MaxTurnsPerHour: 100, StaleTurns: 5}
	c := new(breaker.Chain)
	c.Observe("@Bob check why deploy 8f3a2c1b failed at 14:30:07")
	for i, text := range []string{
		"The migration in db/schema.sql timed out on 3 of 12 shards.", "登录接口改好了", "Thanks, that sounds good to me.",
		"Is there any news?", "Is there any news?", "Is there any news?",
	} {
		if rule, ok := c.Admit(l, i); !ok {
			c.Extend(rule, i)
			c.Admit(l, i)
		}
		c.Observe(text)
	}
	c.Extend(breaker.Hourly, 7)
	c.Condemn("They only ask for news.")
	return c
}

func TestEveryReleasedFormatIsRead(t *testing.T) {
	const firstReleased = 2
	want := sampleChain()
	for format := firstReleased; format <= int(encode(t, want)[0]); format++ {
		data, err := os.ReadFile(fmt.Sprintf("testdata/format%d.bin", format))
		if err != nil {
			t.Fatal(err)
		}
		var got breaker.Chain
		if err := got.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(&got, want) {
			t.Errorf("format %d gave %v and\n%+v\nwant\n%+v", format, err, got, *want)
		}
	}
}

func TestTheStateStaysUnderFiveKiB(t *testing.T) {
	c := fullChain()
	c.Observe(strings.Repeat("登录接口改好了，", 100_000))
	c.Condemn(strings.Repeat("long ", 100_000))
	if size := len(encode(t, restart(t, c))); size >= 5<<10 {
		t.Errorf("the state takes %d bytes", size)
	}
}

func TestTheStateHoldsNoneOfTheText(t *testing.T) {
	var c breaker.Chain
	c.Observe("the password is swordfish")
	if bytes.Contains(encode(t, &c), []byte("swordfish")) {
		t.Error("a word of the message is in the state")
	}
}

func TestACopyIsIndependent(t *testing.T) {
	original := fullChain()
	before, clone := encode(t, original), *original
	clone.Observe("Entirely different words.")
	clone.Admit(breaker.Defaults(), 0)
	if !bytes.Equal(encode(t, original), before) {
		t.Error("a change to the copy reached the original")
	}
}

func TestNoStateIsANewChain(t *testing.T) {
	c := staleChain()
	if err := c.UnmarshalBinary(nil); err != nil || !reflect.DeepEqual(*c, breaker.Chain{}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestDamagedStateIsRefusedAndChangesNothing(t *testing.T) {
	c := staleChain()
	good := encode(t, c)
	refused := func(data []byte, want string) {
		t.Helper()
		if err := c.UnmarshalBinary(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("%d bytes: the error is %v, want %q", len(data), err, want)
		}
		if !bytes.Equal(encode(t, c), good) {
			t.Fatalf("%d bytes: the chain has changed", len(data))
		}
	}
	for n := 1; n < len(good); n++ {
		refused(good[:n], "damaged")
	}
	refused(append(bytes.Clone(good), 0), "damaged")
	refused(append([]byte{99}, good[1:]...), "format 99 is unknown")
}

func FuzzAnyStateAndTextStayBounded(f *testing.F) {
	f.Add([]byte{}, "\xff@#$ 12:00:07 ```")
	f.Add(encode(f, staleChain()), "好的？")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		var c breaker.Chain
		if c.UnmarshalBinary(data) != nil {
			return
		}
		c.Observe(text)
		c.Condemn(text)
		if size := len(encode(t, &c)); size >= 5<<10 {
			t.Errorf("the state takes %d bytes", size)
		}
	})
}
