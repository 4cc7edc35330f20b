package profiles

import (
	"strconv"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/setting"
)

// The gateway.
var (
	keyToken = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "DISCORD_BOT_TOKEN", Secret: true,
		Help: "The bot's token. In a profile's file, that profile's [own bot](bots.md)",
	})
	keyDiscordURL = setting.Declare(setting.Keys, setting.BaseURL(), setting.Spec{
		Name: "POSTERN_DISCORD_URL", Default: "https://discord.com/api/v10", RootOnly: true,
		Help: "The base of Discord's REST API",
	})
	keyListen = setting.Declare(setting.Keys, setting.Address(), setting.Spec{
		Name: "POSTERN_LISTEN", Default: "127.0.0.1:8750", RootOnly: true,
		Help: "The address of the [HTTP routes](commands.md#http-routes)",
	})
	keyOperators = setting.Declare(setting.Keys, idsKind(withoutWildcard), setting.Spec{
		Name: "POSTERN_OPERATORS", RootOnly: true, Policy: true,
		Help: "Ids of the users who may resume, continue and approve. Unset, the application's owner",
	})
	keyGuilds = setting.Declare(setting.Keys, idsKind(withoutWildcard), setting.Spec{
		Name: "POSTERN_GUILDS", RootOnly: true, Policy: true,
		Help: "Ids of the servers to work in. Unset, those first seen",
	})
	keyDefaultProfile = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "POSTERN_DEFAULT_PROFILE", RootOnly: true,
		Help: "The profile that a mention of the bot itself addresses",
	})
	keySharedKeys = setting.Declare(setting.Keys, keyNamesKind(), setting.Spec{
		Name: "POSTERN_SHARED_KEYS", RootOnly: true, Policy: true,
		Help: "Root or environment keys that every child process gets",
	})
	keyCatchUp = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_CATCH_UP", Default: "1h", RootOnly: true, Policy: true,
		Help: "How old a missed message may be and still be answered; `off` answers none",
	})
	keyRetention = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_RETENTION", Default: "30d", RootOnly: true, Policy: true,
		Help: "How long the text of messages is kept; `off` keeps it",
	})
	keyDrain = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_DRAIN", Default: "8s", RootOnly: true, Policy: true,
		Help: "How long running turns get to finish after SIGTERM",
	})
	keyEditWait = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_EDIT_WAIT", Default: "3s", RootOnly: true,
		Help: "How long a bot's post must go unedited before it wakes anyone",
	})
	keyMaxRunning = setting.Declare(setting.Keys, setting.Limit(), setting.Spec{
		Name: "POSTERN_MAX_RUNNING", RootOnly: true, Policy: true,
		Help: "How many processes `exec` and `acp` agents may have at once, idle ones included",
	})
)

// Identity.
var (
	keyName = setting.Declare(setting.Keys, displayNameKind(), setting.Spec{
		Name: "AGENT_NAME", NeverInherited: true,
		Help: "The name on posts. Unset, the folder's, capitalised",
	})
	keyAliases = setting.Declare(setting.Keys, aliasesKind(), setting.Spec{
		Name: "AGENT_ALIASES", NeverInherited: true,
		Help: "Other names that address the agent",
	})
	keyAvatarURL = setting.Declare(setting.Keys, avatarKind(), setting.Spec{
		Name: "AGENT_AVATAR_URL", NeverInherited: true,
		Help: "The agent's picture",
	})
	keyDescription = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_DESCRIPTION", NeverInherited: true,
		Help: "What other agents are told about this one",
	})
	keyHidden = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_HIDDEN", Default: "false", NeverInherited: true, Policy: true,
		Help: "Whether the profile is only a [route](routes.md), which nobody can address",
	})
)

// The agent.
var (
	keyAdapter = setting.Declare(setting.Keys, adapterKind(), setting.Spec{
		Name: "AGENT_ADAPTER",
		Help: "The [kind of agent](agents.md): `openai`, `exec`, `acp`, `script`, `discord`, `node`, `pipeline` or `council`",
	})
	keyURL = setting.Declare(setting.Keys, agentURLKind(), setting.Spec{
		Name: "AGENT_URL",
		Help: "For `openai`: the API's base, usually ending in `/v1`. Required",
	})
	keyModel = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_MODEL",
		Help: "For `openai`: the model. Required",
	})
	keyAPIKey = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "AGENT_API_KEY", Secret: true, BoundTo: []string{keyURL.Name},
		Help: "For `openai`: the API key",
	})
	keyHeaders = setting.Declare(setting.Keys, setting.Kind[[]Header]{Parse: parseHeaders, Format: formatHeaders}, setting.Spec{
		Name: "AGENT_HEADERS", Secret: true, BoundTo: []string{keyURL.Name},
		Help: "For `openai`: more headers, all treated as secrets",
	})
	keySessionHeader = setting.Declare(setting.Keys, setting.Kind[string]{Parse: parseHeaderName}, setting.Spec{
		Name: "AGENT_SESSION_HEADER",
		Help: "The header for a conversation's id, if the server keeps its own history",
	})
	keyContextTokens = setting.Declare(setting.Keys, setting.Limit(), setting.Spec{
		Name: "AGENT_CONTEXT_TOKENS",
		Help: "The size of the model's context. Unset, learnt from a refusal",
	})
	keyCommand = setting.Declare(setting.Keys, setting.Command(), setting.Spec{
		Name: "AGENT_COMMAND",
		Help: "For `exec` and `acp`: the program, with its arguments. Required",
	})
	keyScript = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_SCRIPT", Default: "script.txt",
		Help: "For `script`: the file of canned lines",
	})
	keyTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "AGENT_TIMEOUT", Default: "1h", Policy: true,
		Help: "The longest that one turn may take",
	})
	keyStallAfter = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "AGENT_STALL_AFTER", Default: "1m",
		Help: "How long a turn may make no progress before a notice, or `off`",
	})
	keyIdleTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "AGENT_IDLE_TIMEOUT", Default: "15m", Policy: true,
		Help: "How long an ACP agent's process outlives its last turn",
	})
	keyApprovalTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "AGENT_APPROVAL_TIMEOUT", Default: "10m", Policy: true,
		Help: "How long a request for permission waits before it is denied",
	})
	keyStream = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_STREAM", Default: "true",
		Help: "Whether a reply is shown while it is written",
	})
	keyFallback = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_FALLBACK", Policy: true,
		Help: "The profile whose [route](routes.md) takes over when this one's fails",
	})
	keyToolsHint = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_TOOLS_HINT", Default: "false",
		Help: "Whether the prompt says how to send mail and add jobs",
	})
	keyHearBack = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_HEAR_BACK", Default: "true", Policy: true,
		Help: "Whether the answer to a hand-off wakes the asker",
	})
	keyHearFailures = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_HEAR_FAILURES", Default: "true",
		Help: "Whether the asker is told when a hand-off gets no answer",
	})
	keyGather = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "AGENT_GATHER", Default: "10m",
		Help: "How long one answer waits for the other agents that were asked",
	})
)

// Who may wake a profile, and where.
var (
	keyAllowBots = setting.Declare(setting.Keys, setting.Choice(botsNone, botsMentions, botsAll), setting.Spec{
		Name: "DISCORD_ALLOW_BOTS", Default: string(botsNone), Policy: true,
		Help: "When other agents and allowed bots wake the agent: `none`, `mentions` or `all`",
	})
	keyAllowedBots = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_BOTS", Policy: true,
		Help: "Ids of allowed outside bots and webhooks, or `*`",
	})
	keyAllowedUsers = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_USERS", Policy: true,
		Help: "Ids of the people allowed besides operators, or `*`",
	})
	keyAllowedRoles = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_ROLES", Policy: true,
		Help: "Ids of the allowed roles, or `*`",
	})
	keyAllowedChannels = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_ALLOWED_CHANNELS", Policy: true,
		Help: "The only channels that the agent works in. Unset, all",
	})
	keyIgnoredChannels = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_IGNORED_CHANNELS", Policy: true,
		Help: "Channels that the agent never works in",
	})
	keyFreeResponse = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_FREE_RESPONSE_CHANNELS", Policy: true,
		Help: "Channels where the agent answers without a mention",
	})
	keyRequireMention = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "DISCORD_REQUIRE_MENTION", Default: "true", Policy: true,
		Help: "Whether a mention is needed outside free-response channels",
	})
	keyFollowUp = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "AGENT_FOLLOW_UP_WITHIN", Default: "5s", Policy: true,
		Help: "How long a person's next message reaches the agent without a mention",
	})
	keyFollowUpMode = setting.Declare(setting.Keys, setting.Choice(chat.Steer, chat.Queue, chat.Interrupt), setting.Spec{
		Name: "AGENT_FOLLOW_UP", Policy: true,
		Help: "What a message does to [an agent at work](coding.md#correcting-an-agent-at-work): `steer`, `queue` or `interrupt`",
	})
	keyAutoThread = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "DISCORD_AUTO_THREAD", Default: "false",
		Help: "Whether the agent answers in a new thread",
	})
	keyHistoryLimit = setting.Declare(setting.Keys, setting.Int(0, 1000), setting.Spec{
		Name: "DISCORD_HISTORY_BACKFILL_LIMIT", Default: "50", Policy: true,
		Help: "The most recent messages that a prompt holds, from 0 to 1000",
	})
)

// Loops.
var (
	keyMaxTurns = setting.Declare(setting.Keys, setting.Int(1, 1_000_000), setting.Spec{
		Name: "LOOP_MAX_TURNS", Default: strconv.Itoa(breaker.Defaults().MaxTurns), Policy: true,
		Help: "Turns in one chain that no person triggered directly; at least 1",
	})
	keyMaxTurnsPerHour = setting.Declare(setting.Keys, setting.Int(1, 1_000_000), setting.Spec{
		Name: "LOOP_MAX_TURNS_PER_HOUR", Default: strconv.Itoa(breaker.Defaults().MaxTurnsPerHour), Policy: true,
		Help: "Such turns of one profile in an hour, over all chains",
	})
	keyStaleTurns = setting.Declare(setting.Keys, setting.Int(0, 1_000_000), setting.Spec{
		Name: "LOOP_STALE_TURNS", Default: strconv.Itoa(breaker.Defaults().StaleTurns), Policy: true,
		Help: "Turns without progress that a chain may take; `0` turns the rule off",
	})
	keyReferee = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "LOOP_REFEREE", Policy: true,
		Help: "The profile that judges a long chain's progress, or `auto` for one in the chain",
	})
)
