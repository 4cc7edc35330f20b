package github

import (
	"context"
	"fmt"
)

// CheckAccess reports why the account could not work in a repository, as far
// as reading tells: GitHub does not say what a fine-grained token may write.
func (c *Client) CheckAccess(ctx context.Context, r Repo) error {
	var repo struct {
		Archived    bool `json:"archived"`
		Permissions struct {
			Push *bool `json:"push"`
		} `json:"permissions"`
	}
	_, err := c.get(ctx, "repos/"+string(r), "", &repo)
	err = wrap("read "+string(r), err)
	switch push := repo.Permissions.Push; {
	case IsRefusal(err):
		return err
	case err != nil:
		return fmt.Errorf("%w; check the network and %s, and try again", err, keyURL.Name)
	case repo.Archived:
		return fmt.Errorf("%s is archived, and takes no changes; unarchive it", r)
	case push != nil && !*push:
		return fmt.Errorf("the owner of %s may read %s but not write there; give that account write access", keyToken.Name, r)
	}
	return nil
}
