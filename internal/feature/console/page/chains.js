// Chains. Each is drawn with a lane for everyone in it, and an arrow for each turn.

import { avatar, byId, el } from "../web/dom.js";
import { commandButton } from "./command.js";
import { holdKey, holdReason } from "./holds.js";
import { ago, facts, name, pill, showList, toneOf } from "./parts.js";

/** How many of a chain's latest turns show until the rest is asked for. */
const previewTurns = 6;

/** @type {Set<string>} the chains that the reader has unfolded */
const unfolded = new Set();

export function showChains({ chains = [], status, needs }) {
  const asks = ({ id }) => (needs.items ?? []).some((need) => need.kind === "question" && need.chain === id);
  showList(byId("chains").querySelector("ul"), chains.map((chain) => ({ ...chain, asks: asks(chain) })), (chain) => drawChain(chain, status.sandbox));
  const unseen = (needs.items ?? []).filter((need) => need.kind === "held_chain" && !chains.some(({ id }) => id === need.chain)).length;
  byId("chains").querySelector(".more").textContent = unseen ? `Also held, and listed under Needs you: ${unseen} more.` : "";
}

/** The stored state is "open" even for a finished chain, so the turns decide. */
function stateOf({ state, turns, asks }) {
  if (asks && !turns.some((turn) => ["running", "posting", "held"].includes(turn.state))) return "asking";
  if (turns.some((turn) => toneOf(turn.state) === "busy")) return "running";
  if (state === "held" && !turns.some((turn) => turn.state === "held")) return "stopped";
  if (state !== "open") return state;
  return turns.findLast((turn) => !["replied", "silent", "merged"].includes(turn.state))?.state ?? "finished";
}

function drawChain(chain, sandbox) {
  const state = stateOf(chain);
  const { id, guild, label } = chain.place;
  const place = guild && !sandbox
    ? el("a", { href: `https://discord.com/channels/${guild}/${id}`, target: "_blank", rel: "noreferrer" }, label)
    : label;
  return el("li.card.chain", {},
    el("div.heading", {},
      el("h3.excerpt", { dir: "auto", title: chain.text }, chain.text || "(no text)"),
      pill(state, toneOf(state)),
      facts(el("bdi", {}, chain.starter.name), id !== "0" && el("bdi", {}, place), ago(chain.began))),
    drawTurns(chain),
    state === "held" && drawHold(chain),
    el("div.budget", {},
      // The budget is today's, and says nothing of a chain that has stopped.
      state === "running" && drawGauge(chain.left / chain.budget),
      el("span.small", {}, state === "running" ? `${chain.left} of ${chain.budget} turns left` : `${turnCount(chain.used)} between agents`),
      id !== "0" && ["running", "held", "asking"].includes(state) && commandButton("halt", ["channel", id], label, "Halt channel")));
}

const turnCount = (n) => (n === 1 ? "1 turn" : `${n} turns`);

function drawGauge(share) {
  const gauge = el(`span.gauge.${share > 0.25 ? "good" : "bad"}`);
  gauge.style.setProperty("--share", share);
  return gauge;
}

function drawHold({ rule, verdict, used, turns }) {
  const why = holdReason(rule, turns.findLast((turn) => turn.state === "held").to.name);
  return el("p.alert.warning", {}, `Held after ${turnCount(used)}. `, `${why} (`, holdKey(rule), "). ", verdict && `${verdict} `, "Continue is under Needs you.");
}

function drawTurns(chain) {
  const actors = [...new Map(chain.turns.flatMap((turn) => [turn.from, turn.to]).map((actor) => [actor.key, actor])).values()];
  const lane = (actor) => actors.findIndex(({ key }) => key === actor.key);
  const folded = unfolded.has(chain.id) || chain.turns.length <= previewTurns + 1 ? 0 : chain.turns.length - previewTurns;
  const unfold = () => {
    unfolded.add(chain.id);
    diagram.replaceWith(drawTurns(chain));
  };
  const diagram = el("div.diagram", {},
    el("div.actors", {}, ...actors.map((actor) => Object.assign(avatar(actor.name), { title: actor.name }))),
    el("ol", {},
      folded > 0 && el("li.gap", {}, el("button.quiet.small", { onclick: unfold }, `Show ${folded} earlier turns`)),
      folded === 0 && chain.cut && el("li.gap.small", {}, el("span", {}, "Earlier turns are left out.")),
      ...chain.turns.slice(folded).map((turn) => drawTurn(turn, lane(turn.from), lane(turn.to)))));
  diagram.style.setProperty("--lanes", actors.length);
  return diagram;
}

function drawTurn(turn, from, to) {
  const arrow = el(`span.arrow.${to < from ? "back" : "forth"}`);
  arrow.style.setProperty("--first", Math.min(from, to));
  arrow.style.setProperty("--span", Math.abs(to - from));
  return el(`li.turn.${toneOf(turn.state)}`, {},
    arrow,
    el("p.who", {}, el("bdi", {}, turn.from.name), " → ", name(turn.to.name)),
    el("p.outcome", {}, el("span.state", {}, turn.state), el("span.timing", {}, ...timing(turn))),
    turn.detail && el("p.small.detail", {}, turn.detail));
}

function timing({ state, started, updated }) {
  if (state === "running") return [", began ", ago(started)];
  if (!started || toneOf(state) === "busy") return [];
  const seconds = (Date.parse(updated) - Date.parse(started)) / 1000;
  return [" after ", seconds < 90 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`];
}
