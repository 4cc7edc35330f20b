package sandbox

import (
	"cmp"
	"time"
)

const (
	callbackMessage     = 4
	callbackDefer       = 5
	callbackDeferUpdate = 6
	callbackUpdate      = 7
	callbackChoices     = 8

	tokenLifetime = 15 * time.Minute
)

func (s *Server) answerInteraction(c *call) (any, error) {
	in, ok := s.interactions.Get(c.PathValue("token"))
	switch {
	case !ok || in.id != c.PathValue("interaction"):
		return nil, errUnknownInteraction
	case in.answered:
		return nil, errAcknowledged
	case time.Since(in.created) > s.opts.InteractionDeadline:
		return nil, errUnknownInteraction
	case in.kind == interactionAutocomplete:
		return nil, in.answerAutocomplete(c)
	}
	var req struct {
		Type int   `json:"type"`
		Data draft `json:"data"`
	}
	if err := c.body.decode(&req); err != nil {
		return nil, err
	}
	req.Data.uploads = c.body.uploads
	original, err := s.respond(in, req.Type, &req.Data)
	if err != nil {
		return nil, err
	}
	in.answered, in.original = true, original
	if !c.flag("with_response") {
		return nil, nil
	}
	return in.callbackResponse(req.Type), nil
}

// answerAutocomplete stores the choices that a bot offers for an option.
func (in *interaction) answerAutocomplete(c *call) error {
	var req struct {
		Type int `json:"type"`
		Data struct {
			Choices []struct{ Name, Value string } `json:"choices"`
		} `json:"data"`
	}
	err := c.body.decode(&req)
	if err == nil && req.Type != callbackChoices {
		err = notAChoice("type", []int{callbackChoices})
	}
	err = cmp.Or(err, checkCount("data.choices", len(req.Data.Choices), 0, 25))
	var values []string
	for _, choice := range req.Data.Choices {
		err = cmp.Or(err, checkText("data.choices.name", choice.Name, 1, 100), checkText("data.choices.value", choice.Value, 1, 100))
		values = append(values, choice.Value)
	}
	in.answered, in.choices = err == nil, values
	return err
}

// respond carries out the first response, and returns what is now @original.
func (s *Server) respond(in *interaction, kind int, d *draft) (*message, error) {
	switch {
	case kind == callbackMessage:
		return s.sendResponse(in, d)
	case kind == callbackDefer:
		m := &message{sender: in.sender(), id: s.ids.next(), channel: in.channel, sent: time.Now(), flags: flagLoading}
		s.deliverResponse(m, d)
		return m, nil
	case in.pressed == nil || kind != callbackDeferUpdate && kind != callbackUpdate:
		return nil, invalid("type", "BASE_TYPE_CHOICES", "Value must be 4 or 5, or for a component also 6 or 7.")
	case in.pressed.deleted:
		return nil, errUnknownMessage
	case kind == callbackUpdate:
		return in.pressed, s.edit(in.pressed, d)
	default:
		return in.pressed, nil
	}
}

func (in *interaction) sender() sender {
	return sender{author: in.bot.wireUser, user: in.bot, interaction: in}
}

func (s *Server) sendResponse(in *interaction, d *draft) (*message, error) {
	m, err := s.compose(in.channel, in.sender(), d)
	if err != nil {
		return nil, err
	}
	s.deliverResponse(m, d)
	return m, nil
}

func (s *Server) deliverResponse(m *message, d *draft) {
	m.flags |= d.Flags.value & flagEphemeral
	switch in := m.interaction; {
	case in.pressed != nil:
		m.kind, m.reference, m.repliesTo = messageReply, in.pressed.referenceTo(referenceDefault), in.pressed
	case in.data.Type == commandSlash:
		m.kind = messageSlashCommand
	default:
		m.kind = messageContextCommand
	}
	s.deliver(m)
}

// callbackResponse is the body that with_response asks for.
func (in *interaction) callbackResponse(kind int) any {
	type resource struct {
		Type    int          `json:"type"`
		Message *wireMessage `json:"message"`
	}
	var r struct {
		Interaction struct {
			ID        string `json:"id"`
			Type      int    `json:"type"`
			MessageID string `json:"response_message_id"`
		} `json:"interaction"`
		Resource *resource `json:"resource,omitempty"`
	}
	r.Interaction.ID, r.Interaction.Type, r.Interaction.MessageID = in.id, in.kind, in.original.id
	if kind == callbackMessage || kind == callbackUpdate {
		r.Resource = &resource{kind, in.original.wire(nil)}
	}
	return r
}

// checkToken refuses an interaction's token before the first response and after tokenLifetime.
func (in *interaction) checkToken(c *call) error {
	switch {
	case in.original == nil || c.PathValue("webhook") != in.bot.ID:
		return errUnknownWebhook
	case time.Since(in.created) > tokenLifetime:
		return errWebhookToken
	default:
		return nil
	}
}

// followUp sends another message, or fills in a response that was deferred.
func (s *Server) followUp(in *interaction, d *draft) (any, error) {
	m := in.original
	var err error
	if m.flags&flagLoading != 0 && !m.deleted {
		err = s.edit(m, d)
	} else {
		m, err = s.sendResponse(in, d)
	}
	if err != nil {
		return nil, err
	}
	return m.wire(nil), nil
}

func (s *Server) interactionMessageOf(c *call, in *interaction) (*message, error) {
	if err := in.checkToken(c); err != nil {
		return nil, err
	}
	id := c.PathValue("message")
	if id == "@original" {
		id = in.original.id
	}
	m, err := s.message(id)
	if err != nil || m != in.original && m.interaction != in {
		return nil, errUnknownMessage
	}
	return m, nil
}
