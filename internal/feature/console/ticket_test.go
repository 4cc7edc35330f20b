package console

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTicketsExpireAndAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := tickets{life: time.Minute}
		secret := set.issue("key")
		time.Sleep(time.Minute - time.Second)
		if value, valid := set.check(secret); !valid || value != "key" {
			t.Errorf("before its end: got %q, %v", value, valid)
		}
		time.Sleep(time.Second)
		if _, valid := set.check(secret); valid {
			t.Error("it is valid after its end")
		}
		late := set.issue("")
		if len(set.issued) != 1 {
			t.Errorf("%d tickets are kept, want 1", len(set.issued))
		}
		time.Sleep(time.Minute)
		if set.spend(late) {
			t.Error("it can be spent after its end")
		}
	})
}
