package profiles

import (
	"strconv"

	"postern/breaker"
	"postern/internal/setting"
)

// The gateway.
var (
	keyToken = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "DISCORD_BOT_TOKEN", Secret: true,
		Help: "The token of the bot",
	})
	keyDiscordURL = setting.Declare(setting.Keys, setting.BaseURL(), setting.Spec{
		Name: "POSTERN_DISCORD_URL", Default: "https://discord.com/api/v10", RootOnly: true,
		Help: "The base of Discord's REST API",
	})
	keyListen = setting.Declare(setting.Keys, setting.Address(), setting.Spec{
		Name: "POSTERN_LISTEN", Default: "127.0.0.1:8750", RootOnly: true,
		Help: "Where the console, metrics and health checks are served",
	})
	keyOperators = setting.Declare(setting.Keys, idsKind(withoutWildcard), setting.Spec{
		Name: "POSTERN_OPERATORS", RootOnly: true, Policy: true,
		Help: "Ids of the users who may resume, continue and approve",
	})
	keyGuilds = setting.Declare(setting.Keys, idsKind(withoutWildcard), setting.Spec{
		Name: "POSTERN_GUILDS", RootOnly: true, Policy: true,
		Help: "Ids of the servers to work in",
	})
	keyDefaultProfile = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "POSTERN_DEFAULT_PROFILE", RootOnly: true,
		Help: "The profile that a mention of the bot itself addresses",
	})
	keySharedKeys = setting.Declare(setting.Keys, keyNamesKind(), setting.Spec{
		Name: "POSTERN_SHARED_KEYS", RootOnly: true, Policy: true,
		Help: "Keys of the root file or the environment that every child process gets",
	})
	keyCatchUp = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_CATCH_UP", Default: "1h", RootOnly: true, Policy: true,
		Help: "How old a missed message may be and still be answered",
	})
	keyRetention = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_RETENTION", Default: "30d", RootOnly: true, Policy: true,
		Help: "How long the text of messages is kept",
	})
	keyDrain = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_DRAIN", Default: "8s", RootOnly: true, Policy: true,
		Help: "How long running turns get to finish after SIGTERM",
	})
	keyMaxRunning = setting.Declare(setting.Keys, setting.Limit(), setting.Spec{
		Name: "POSTERN_MAX_RUNNING", RootOnly: true, Policy: true,
		Help: "How many processes the exec and acp agents may have at once, idle ones included",
	})
)

// Identity.
var (
	keyName = setting.Declare(setting.Keys, displayNameKind(), setting.Spec{
		Name: "AGENT_NAME", NeverInherited: true,
		Help: "The name that the profile posts under",
	})
	keyAliases = setting.Declare(setting.Keys, aliasesKind(), setting.Spec{
		Name: "AGENT_ALIASES", NeverInherited: true,
		Help: "Other names that address it, between commas",
	})
	keyAvatarURL = setting.Declare(setting.Keys, avatarKind(), setting.Spec{
		Name: "AGENT_AVATAR_URL", NeverInherited: true,
		Help: "The address of its picture",
	})
	keyDescription = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_DESCRIPTION", NeverInherited: true,
		Help: "What the other agents are told about it",
	})
	keyHidden = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_HIDDEN", Default: "false", NeverInherited: true, Policy: true,
		Help: "Whether it is a route only, which nothing can address",
	})
)

// The agent.
var (
	keyAdapter = setting.Declare(setting.Keys, adapterKind(), setting.Spec{
		Name: "AGENT_ADAPTER",
		Help: "How the agent is reached",
	})
	keyURL = setting.Declare(setting.Keys, agentURLKind(), setting.Spec{
		Name: "AGENT_URL",
		Help: "The base of an OpenAI-compatible API",
	})
	keyModel = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_MODEL",
		Help: "The model to ask for",
	})
	keyAPIKey = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "AGENT_API_KEY", Secret: true, BoundTo: []string{keyURL.Name},
		Help: "The key for that API",
	})
	keyHeaders = setting.Declare(setting.Keys, setting.Kind[[]Header]{Parse: parseHeaders, Format: formatHeaders}, setting.Spec{
		Name: "AGENT_HEADERS", Secret: true, BoundTo: []string{keyURL.Name},
		Help: "More headers for that API",
	})
	keySessionHeader = setting.Declare(setting.Keys, setting.Kind[string]{Parse: parseHeaderName}, setting.Spec{
		Name: "AGENT_SESSION_HEADER",
		Help: "The header that carries a stable id for each conversation",
	})
	keyCommand = setting.Declare(setting.Keys, setting.Command(), setting.Spec{
		Name: "AGENT_COMMAND",
		Help: "The program to run, with its arguments",
	})
	keyScript = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "AGENT_SCRIPT", Default: "script.txt",
		Help: "The file of canned lines, in the profile's folder",
	})
	keyTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "AGENT_TIMEOUT", Default: "1h", Policy: true,
		Help: "The longest that one turn may take",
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
		Help: "The profile whose route takes a turn when this one's cannot",
	})
	keyMaxTokens = setting.Declare(setting.Keys, setting.Limit(), setting.Spec{
		Name: "AGENT_MAX_TOKENS_PER_DAY", Policy: true,
		Help: "The tokens that the route may use in one UTC day",
	})
	keyToolsHint = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_TOOLS_HINT", Default: "false",
		Help: "Whether the prompt says how to send mail and add jobs",
	})
	keyHearBack = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "AGENT_HEAR_BACK", Default: "true", Policy: true,
		Help: "Whether the answer to a hand-off wakes the profile that asked",
	})
)

// Who may wake a profile, and where.
var (
	keyAllowBots = setting.Declare(setting.Keys, setting.Choice(botsNone, botsMentions, botsAll), setting.Spec{
		Name: "DISCORD_ALLOW_BOTS", Default: string(botsNone), Policy: true,
		Help: "When other profiles and allowed bots wake it",
	})
	keyAllowedBots = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_BOTS", Policy: true,
		Help: "Ids of allowed bots and webhooks that are not profiles",
	})
	keyAllowedUsers = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_USERS", Policy: true,
		Help: "Ids of the people who may wake it, besides operators",
	})
	keyAllowedRoles = setting.Declare(setting.Keys, idsKind(withWildcard), setting.Spec{
		Name: "DISCORD_ALLOWED_ROLES", Policy: true,
		Help: "Ids of the roles whose members may wake it",
	})
	keyAllowedChannels = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_ALLOWED_CHANNELS", Policy: true,
		Help: "The only channels that it works in",
	})
	keyIgnoredChannels = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_IGNORED_CHANNELS", Policy: true,
		Help: "Channels that it never works in",
	})
	keyFreeResponse = setting.Declare(setting.Keys, channelListKind(), setting.Spec{
		Name: "DISCORD_FREE_RESPONSE_CHANNELS", Policy: true,
		Help: "Channels where it answers without being addressed",
	})
	keyRequireMention = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "DISCORD_REQUIRE_MENTION", Default: "true", Policy: true,
		Help: "Whether it must be addressed in all other channels",
	})
	keyAutoThread = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
		Name: "DISCORD_AUTO_THREAD", Default: "false",
		Help: "Whether it answers in a new thread",
	})
	keyHistoryLimit = setting.Declare(setting.Keys, setting.Int(0, 1000), setting.Spec{
		Name: "DISCORD_HISTORY_BACKFILL_LIMIT", Default: "50", Policy: true,
		Help: "How many recent messages a turn brings",
	})
)

// Loops.
var (
	keyMaxTurns = setting.Declare(setting.Keys, setting.Int(1, 1_000_000), setting.Spec{
		Name: "LOOP_MAX_TURNS", Default: strconv.Itoa(breaker.Defaults().MaxTurns), Policy: true,
		Help: "Turns in one chain that no person triggered directly",
	})
	keyMaxTurnsPerHour = setting.Declare(setting.Keys, setting.Int(1, 1_000_000), setting.Spec{
		Name: "LOOP_MAX_TURNS_PER_HOUR", Default: strconv.Itoa(breaker.Defaults().MaxTurnsPerHour), Policy: true,
		Help: "The same for one profile in an hour, over all chains",
	})
	keyStaleTurns = setting.Declare(setting.Keys, setting.Int(0, 1_000_000), setting.Spec{
		Name: "LOOP_STALE_TURNS", Default: strconv.Itoa(breaker.Defaults().StaleTurns), Policy: true,
		Help: "The patience of the no-progress rule, in turns",
	})
	keyReferee = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "LOOP_REFEREE", Policy: true,
		Help: "The profile that judges whether a long chain still makes progress, or auto for a member of the chain",
	})
)
