// Why a chain is held, in words.

import { el } from "../web/dom.js";

/** A reason in lower case follows the name of the profile that is held. */
const reasons = {
  budget: ["It has used its budget", "LOOP_MAX_TURNS"],
  hourly: ["has used its hourly budget", "LOOP_MAX_TURNS_PER_HOUR"],
  stale: ["The last turns said nothing new", "LOOP_STALE_TURNS"],
  referee: ["The referee sees no progress", "LOOP_REFEREE"],
  daily_tokens: ["is at a limit on spending", "AGENT_MAX_TOKENS_PER_DAY"],
  daily_cost: ["is at a limit on spending", "AGENT_MAX_COST_PER_DAY"],
  total_cost: ["The agents together are at their limit on spending", "POSTERN_MAX_COST_PER_DAY"],
  chain_cost: ["It is at its limit on spending", "LOOP_MAX_COST"],
};

/**
 * @param {string} rule
 * @param {string} who the profile that is held
 */
export function holdReason(rule, who) {
  const [why] = reasons[rule] ?? ["It is held"];
  return /^[a-z]/.test(why) ? `${who} ${why}` : why;
}

/** The setting behind a rule. */
export const holdKey = (rule) => el("code", {}, reasons[rule]?.[1] ?? rule);
