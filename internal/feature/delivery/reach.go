package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/work"
)

// Discord is the bots, as agents' tools need them.
type Discord interface {
	Directory() *chat.Directory
	Channels() []chat.Channel
	Locate(ctx context.Context, id chat.ID) (chat.Channel, error)
	Access(ctx context.Context, user chat.ID, in chat.Channel) (chat.Access, error)
	React(ctx context.Context, in chat.Channel, message chat.ID, emoji string) error
	OpenThread(ctx context.Context, thread chat.Channel) error
}

// channelLink matches the address of a channel, or of a message there.
var channelLink = regexp.MustCompile(`/channels/[^/]+/(\d+)(?:/(\d+))?`)

// rightsIn returns what an agent may do in a channel on behalf of one of its principals.
func (s *Service) rightsIn(ctx context.Context, by chat.Actor, principal chat.Author, in chat.Channel) (chat.Rights, error) {
	set, here := s.Settings(), in.ID == by.Channel.ID
	switch p := set.Get(by.Profile); {
	case p == nil, !set.AllowsChannel(p, in), in.Direct() && !here:
		return 0, nil
	case in.Direct():
		return chat.AllRights &^ chat.MayOpenThreads, nil
	}
	access, err := s.Discord.Access(ctx, principal.ID, in)
	switch _, refused := errors.AsType[*chat.Refusal](err); {
	case refused:
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("cannot ask Discord what %s may do (%w); try again later", principal.Name, err)
	case access.Member, principal.Kind == chat.Person:
		return access.Rights, nil
	case here, !access.PrivateThread && (principal.Kind == chat.Job || by.Channel.ID != 0 && in.Within(by.Channel.ID)):
		// Discord has no permissions for a job, which counts as an operator, nor for a webhook or an event.
		return chat.AllRights, nil
	}
	return 0, nil
}

// inSight returns those of the channels that an agent may know of, and its rights in each.
func (s *Service) inSight(ctx context.Context, by chat.Actor, channels []chat.Channel) (seen []chat.Channel, _ map[chat.ID]chat.Rights, _ error) {
	rights := make(map[chat.ID]chat.Rights)
	for _, c := range channels {
		rights[c.ID] = chat.AllRights
		for _, principal := range by.Principals() {
			theirs, err := s.rightsIn(ctx, by, principal, c)
			if err != nil {
				return nil, nil, err
			}
			rights[c.ID] &= theirs
		}
		if rights[c.ID] != 0 {
			seen = append(seen, c)
		}
	}
	return seen, rights, nil
}

// reach returns the channel that an agent names, if it has a right there. A channel that is
// out of the agent's sight is refused in the same words as one that does not exist.
func (s *Service) reach(ctx context.Context, by chat.Actor, typed string, right chat.Rights) (chat.Channel, error) {
	found, err := s.channelsCalled(ctx, by, strings.TrimSpace(typed))
	if err != nil {
		return chat.Channel{}, err
	}
	found, rights, err := s.inSight(ctx, by, found)
	if channels := slices.DeleteFunc(slices.Clone(found), func(c chat.Channel) bool { return c.Parent != 0 }); len(channels) > 0 {
		found = channels // A channel outranks a thread of the same name, since anyone may name a thread.
	}
	switch {
	case err != nil:
		return chat.Channel{}, err
	case len(found) == 0:
		return chat.Channel{}, fmt.Errorf("there is no channel %.100q that is open to both you and %s, for whom you work; read_messages with no channel lists those that are",
			cmp.Or(typed, "here"), by.Principals().Names("and"))
	case len(found) > 1:
		return chat.Channel{}, fmt.Errorf("several channels are called %q; give the id of one:\n%s", typed, listChannels(found, by.Channel))
	case rights[found[0].ID]&right == 0:
		err = fmt.Errorf("%s, for whom you work, may not %s in %s, so neither may you; use another channel, or say so in your reply", by.Principals().Names("or"), right, found[0].Label())
	}
	return found[0], err
}

// channelsCalled returns the channels that a name, a mention, a link or an id may mean. "here" and "" are the agent's own.
func (s *Service) channelsCalled(ctx context.Context, by chat.Actor, typed string) ([]chat.Channel, error) {
	name := strings.Trim(strings.TrimPrefix(typed, string(work.HomeChannel)+":"), "<#> ")
	if link := channelLink.FindStringSubmatch(typed); link != nil {
		name = link[1]
	}
	id, err := chat.ParseID(name)
	isID := err == nil
	if typed == "" || strings.EqualFold(typed, "here") || isID && id == by.Channel.ID {
		if by.Channel.ID == 0 {
			return nil, errors.New("you are working in no channel; name one, which read_messages with no channel lists")
		}
		return []chat.Channel{by.Channel}, nil
	}
	found := slices.DeleteFunc(s.Discord.Channels(), func(c chat.Channel) bool { return c.ID != id && !strings.EqualFold(c.Name, name) })
	if len(found) > 0 || !isID {
		return found, nil
	}
	archived, err := s.Discord.Locate(ctx, id)
	if _, refused := errors.AsType[*chat.Refusal](err); refused {
		return nil, nil
	}
	return []chat.Channel{archived}, err
}

// Resolve returns the target that an agent means by a channel, an address or a target, and
// its channel unless it is mail. It refuses a channel in which the agent may not post.
func (s *Service) Resolve(ctx context.Context, by chat.Actor, typed string) (work.Target, chat.Channel, error) {
	kind, _, _ := strings.Cut(strings.ToLower(typed), ":")
	switch {
	case kind == "mail", kind == "mailto":
		typed = string(work.HomeAddress) + typed[len(kind):]
		fallthrough
	case kind == string(work.HomeAddress):
		targets, err := work.ParseTargets([]string{typed})
		if err != nil {
			return "", chat.Channel{}, err
		}
		return targets[0], chat.Channel{}, s.Check(by.Profile, targets[0])
	case strings.HasPrefix(typed, "@"), strings.HasPrefix(typed, "<@"):
		return "", chat.Channel{}, errors.New("you cannot send a direct message; name a channel, and mention the person or agent in the text")
	case strings.Contains(typed, "@") && !strings.ContainsAny(typed, "#/: "):
		return s.Resolve(ctx, by, string(work.HomeAddress)+":"+typed)
	case strings.EqualFold(typed, string(work.HomeChannel)):
		home, err := s.address(by.Profile, work.HomeChannel)
		if err != nil {
			return "", chat.Channel{}, err
		}
		typed = home.Channel.ID.String()
	}
	in, err := s.reach(ctx, by, typed, chat.MayPost)
	return work.HomeChannel + work.Target(":"+in.ID.String()), in, err
}

// CheckStarter refuses an agent's command the channels in which one of its principals may not post.
// It asks Discord nothing if it works for an operator or a job alone, so that their commands work while Discord is away.
func (s *Service) CheckStarter(ctx context.Context, by chat.Actor, targets []work.Target) error {
	if !by.IsAgent() || len(by.Guests) == 0 && (by.Starter.Kind == chat.Job || s.Settings().IsOperator(by.Starter, s.Discord.Directory())) {
		return nil
	}
	for _, to := range targets {
		if to.IsMail() {
			continue
		}
		if _, _, err := s.Resolve(ctx, by, string(to)); err != nil {
			return err
		}
	}
	return nil
}
