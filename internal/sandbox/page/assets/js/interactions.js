// The application's commands and buttons. Their answers arrive as messages.

import { api } from "./api.js";
import { state } from "./state.js";

/** @import { Command, Component, Message, Option } from "./types.js" */

export const CommandType = { slash: 1, message: 3 };
const InteractionType = { command: 2, component: 3 };

/**
 * Asks each time, since the gateway may register its commands after the page has loaded.
 * @param {number} type
 * @returns {Promise<Command[]>}
 */
export async function listCommands(type) {
  const index = await api("GET", `/guilds/${state.guildId}/application-command-index`);
  return index.application_commands.filter((/** @type {Command} */ command) => (command.type ?? CommandType.slash) === type);
}

/**
 * @param {string} channelId
 * @param {string} name
 * @param {string} argument may be empty
 */
export async function runSlashCommand(channelId, name, argument) {
  const command = (await listCommands(CommandType.slash)).find((command) => command.name === name.toLowerCase());
  if (!command) throw new Error(`there is no such command. To send it as text, write \\/${name}.`);
  const declared = command.options ?? [];
  if (argument && !declared.length) throw new Error("it takes no argument.");

  const data = { name: command.name, type: CommandType.slash, options: readOptions(declared, argument) };
  await api("POST", "/interactions", { type: InteractionType.command, channel_id: channelId, data });
}

/**
 * Reads options as Discord's box does: each follows its `name:`, and text before any name is for the first that is left.
 * @param {Option[]} declared
 * @param {string} text
 */
function readOptions(declared, text) {
  const [bare, ...named] = text.split(new RegExp(`(?:^|\\s)(${declared.map(({ name }) => name).join("|")}):`));
  const values = new Map();
  for (let i = 0; i < named.length; i += 2) {
    if (values.has(named[i])) throw new Error(`${named[i]}: is given twice.`);
    values.set(named[i], named[i + 1].trim());
  }
  if (bare.trim()) {
    const first = declared.find(({ name }) => !values.has(name));
    if (!first) throw new Error(`"${bare.trim()}" belongs to no option.`);
    values.set(first.name, bare.trim());
  }
  const missing = declared.find(({ name, required }) => required && !values.get(name));
  if (missing) throw new Error(`add ${missing.name}: and its value.`);
  return declared.filter(({ name }) => values.get(name)).map(({ name, type }) => ({ name, type, value: values.get(name) }));
}

/** @type {(command: Command, target: Message) => Promise<void>} */
export function runMessageCommand(command, target) {
  const data = { name: command.name, type: CommandType.message, target_id: target.id };
  return api("POST", "/interactions", { type: InteractionType.command, channel_id: target.channel_id, data });
}

/** @type {(button: Component, message: Message) => Promise<void>} */
export function pressButton(button, message) {
  const data = { custom_id: button.custom_id, component_type: button.type };
  return api("POST", "/interactions", { type: InteractionType.component, channel_id: message.channel_id, message_id: message.id, data });
}
