// The gateway's state: the connection, halts, problems, profiles and channels.

import { avatar, byId, el } from "../web/dom.js";
import { commandButton } from "./command.js";
import { ago, facts, name, pill, showList } from "./parts.js";

export function showStatus({ status, needs, channels = [], failures = [], home_flag: homeFlag }) {
  const allHalted = status.halts.some((halt) => halt.scope === "all");
  const [word, tone] = allHalted ? ["Halted", "bad"] : status.ready ? ["Routing", "good"] : ["Not ready", "warning"];
  document.title = `${word} · Postern console`;
  byId("kind").textContent = byId("kind").className = status.sandbox ? "sandbox" : "console";
  showState(word, tone);
  showList(byId("version"), [[status.version, status.started]], ([version, started]) => el("span", {}, `Postern ${version}, started `, ago(started)));
  showList(byId("home"), homeFlag ? [homeFlag] : [], (flag) => el("span", {}, "Commands reach this sandbox with ", el("code", {}, flag)));

  showList(byId("halts"), status.halts, drawHalt);
  const hasCard = (problem) => (needs.items ?? []).some((need) => need.kind === "profile" && need.text.endsWith(problem));
  const problems = [status.not_ready && `Not ready: ${status.not_ready}`, ...failures, ...status.problems.filter((problem) => !hasCard(problem))].filter(Boolean);
  const alerts = [...problems.map((text) => [text, "bad"]), ...status.warnings.map((text) => [text, "warning"])];
  showList(byId("problems"), alerts, ([text, tone]) => el(`li.alert.${tone}`, {}, text));

  const ownHalt = (profile) => status.halts.some((halt) => halt.profile === profile.id);
  showList(byId("agents").querySelector("ul"), status.profiles.map((p) => ({ ...p, ownHalt: ownHalt(p) })), drawProfile);
  showList(byId("channel"), channels, (channel) => el("option", { value: channel.id }, channel.label));
  byId("halt-channel").hidden = channels.length === 0;
}

export function showState(word, tone) {
  showList(byId("gateway-state"), [word], () => pill(word, tone));
}

function drawHalt(halt) {
  const scope = [halt.scope, halt.profile ?? halt.channel].filter(Boolean);
  return el("li.alert.bad", {},
    el("p", {}, el("b", {}, "Halted: ", name(halt.label)), " ", el("span.since", {}, "by ", el("bdi", {}, halt.by), ", ", ago(halt.since))),
    commandButton("resume", scope, halt.label, halt.scope === "all" ? "Resume all" : "Resume"));
}

function drawProfile(profile) {
  const counts = ["running", "waiting", "held"].map((state) => profile[state] > 0 && `${profile[state]}\u00a0${state}`);
  return el("li.profile", {},
    avatar(profile.name),
    el("div", {},
      el("p", {}, name(profile.name), " ", healthOf(profile)),
      facts(profile.adapter, ...counts)),
    profile.adapter && commandButton(profile.ownHalt ? "resume" : "halt", ["profile", profile.id], profile.name),
    profile.down && el("p.small.fault", {}, profile.down));
}

function healthOf(profile) {
  if (profile.halted) return pill("halted", "bad");
  if (!profile.up) return pill("down", "bad");
  return profile.running > 0 ? pill("working", "busy") : pill("up", "good");
}
