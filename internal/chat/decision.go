package chat

// A Decision says whether one message wakes one profile, and why.
type Decision struct {
	Profile   string `json:"profile"`
	Reason    Reason `json:"reason"`
	Addressed bool   `json:"addressed,omitempty"`
	// Key and File name the setting that decided, if one did. File is a path
	// within the home, "the process environment" or "the default".
	Key  string `json:"key,omitempty"`
	File string `json:"file,omitempty"`
}

// A Reason is the rule behind a Decision. Reasons are stored, and are the
// values of a metric's label, so their spelling is fixed.
type Reason string

// Reasons that wake a profile.
const (
	Addressed    Reason = "addressed"
	HandedBack   Reason = "handed_back"
	FreeResponse Reason = "free_response"
	OwnThread    Reason = "own_thread"
	FollowUp     Reason = "follow_up"
)

// Reasons that do not.
const (
	OwnMessage        Reason = "own_message"
	NoticeOrSystem    Reason = "notice_or_system"
	ChannelNotAllowed Reason = "channel_not_allowed"
	Halted            Reason = "halted"
	UserNotAllowed    Reason = "user_not_allowed"
	BotNotAllowed     Reason = "bot_not_allowed"
	BotsOff           Reason = "bots_off"
	StarterNotAllowed Reason = "starter_not_allowed"
	GuestNotAllowed   Reason = "guest_not_allowed"
	NotAddressed      Reason = "not_addressed"
	OtherAddressed    Reason = "other_addressed"
	ControlWord       Reason = "control_word"
	SilenceToken      Reason = "silence_token"
	ChainEnded        Reason = "chain_ended"
	TooOld            Reason = "too_old"
	QueueFull         Reason = "queue_full"
	Repost            Reason = "repost"
	Transcribing      Reason = "transcribing"
	NotTranscribed    Reason = "not_transcribed"
	HearBackOff       Reason = "hear_back_off"
	// These two are never stored. A report gives them for a profile that a message names and that gets no decision.
	Hidden      Reason = "hidden"
	DoesNotLoad Reason = "does_not_load"
)

// Wakes reports whether the reason gives the profile a turn.
func (r Reason) Wakes() bool {
	return r == Addressed || r == HandedBack || r == FreeResponse || r == OwnThread || r == FollowUp
}
