package console

import (
	"fmt"
	"strings"
	"time"

	"postern/internal/control"
	"postern/internal/rpc"
)

// AskLink is the command that makes a link. Its request is the address at
// which the browser reaches the gateway, or "" for the one that it listens on.
const AskLink rpc.Method[string, Link] = "console"

// OrderSignOut is the command that ends every sign-in.
const OrderSignOut rpc.Method[struct{}, control.Result] = "console-sign-out"

// A Link signs one browser in.
type Link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// Link returns a new link to the console of the gateway at base. The code is in
// its fragment, so that no proxy logs the code and no link preview uses it up.
func (c *Console) Link(base string) Link {
	base = strings.TrimSuffix(strings.TrimSuffix(base, "/"), Path)
	return Link{URL: base + Path + "/login#" + c.codes.issue(""), Expires: time.Now().Add(linkLife)}
}

func (l Link) String() string {
	return fmt.Sprintf("%s\n\nThe link signs one browser in, within %.0f minutes.\n", l.URL, linkLife.Minutes())
}
