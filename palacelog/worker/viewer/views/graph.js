import { get } from "../api.js";
import { fill, h, href, link, remember, svg } from "../dom.js";
import { clipped, day, localDate, moment } from "../format.js";
import { spread } from "../layout.js";
import { empty, field, heading, reporting } from "../parts.js";

const DAY = 86400000;

const parsed = (time) => Date.parse(time.includes("T") ? time : `${time}T00:00`);

export async function graph({ entity, as_of, known_at }, signal) {
  const width = Math.max(320, Math.min(1100, document.querySelector("main").clientWidth - 80));
  const limit = width < 600 ? 14 : 36;
  const latest = await get("graph", { entity, limit }, signal);
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = href("graph", { entity: name.value.trim() });
  };
  const name = h("input", { type: "search", value: entity, placeholder: "Any name" });
  const top = heading(
    entity ? [link("graph", {}, "Graph"), " / ", entity] : "Graph",
    h("form", { onsubmit }, field("Entity", name)),
  );
  const moments = Object.entries(latest.moments);
  if (!moments.length) {
    const advice = "`palacelog kg add Maya works_on orchard --from 2026-01-15` states one.";
    return [top, empty(entity ? "No fact names this entity" : "There are no facts yet", advice)];
  }

  const span = spanOf(latest.facts);
  const days = Math.round((span.last - span.first) / DAY);
  const dayOf = (time) => Math.floor((time - span.first) / DAY);
  const knownIndex = moments.findLastIndex(([event]) => Number(event) <= (known_at ?? Infinity));
  const truth = slider("True on", days, dayOf(as_of ? parsed(as_of) : Date.now()), update);
  const knowledge = slider("As known at", moments.length - 1, Math.max(0, knownIndex), update);
  const [drawing, bars] = [h("div.drawing"), h("div.bars")];
  const places = new Map();
  const height = Math.min(480, 200 + latest.facts.length * 16);
  let turn = 0;

  async function update() {
    const at = span.first + (truth.input.valueAsNumber + 0.5) * DAY;
    const [event, recorded] = moments[knowledge.input.valueAsNumber];
    const isLatest = event === moments.at(-1)[0];
    const asked = { entity, as_of: localDate(at), known_at: isLatest ? "" : event };
    truth.say(day(at));
    knowledge.say(isLatest ? "now" : `event ${event}, ${moment(recorded)}`);
    const mine = (turn += 1);
    await new Promise((resolve) => setTimeout(resolve, 40));
    if (mine !== turn || signal.aborted) return;
    remember("graph", asked);
    const { facts, holding } = await get("graph", { ...asked, limit }, signal);
    if (mine !== turn) return;
    const holds = (fact) => holding.includes(fact.id);
    fill(drawing, network(facts, holds, places, width, height));
    fill(bars, facts.map((fact) => bar(fact, holds(fact), span, at)), axis(span));
  }

  spread(places, latest.facts.map((fact) => [fact.subject, fact.object]), width, height);
  await update();
  return [
    top,
    h("div.sliders", truth.element, knowledge.element),
    latest.more && h("p.muted", `These are the ${limit} foremost facts. Choose an entity for its own.`),
    drawing,
    h("h2", "When each fact was true"),
    bars,
  ];
}

function spanOf(facts) {
  const edges = facts.flatMap((fact) => [fact.valid_from, fact.valid_to]).filter(Boolean).map(parsed);
  const [first, last] = [Math.min(Date.now(), ...edges), Math.max(Date.now(), ...edges)];
  const margin = Math.max(7 * DAY, (last - first) / 16);
  return { first: parsed(localDate(first - margin)), last: parsed(localDate(last + margin)) };
}

function slider(label, max, value, onChange) {
  const oninput = () => reporting(onChange);
  const input = h("input", { type: "range", min: 0, max, value, "aria-label": label, oninput });
  const output = h("b");
  const say = (text) => (output.textContent = input.ariaValueText = text);
  return { input, say, element: h("label", h("span", `${label} `, output), input) };
}

function network(facts, holds, places, width, height) {
  spread(places, facts.map((fact) => [fact.subject, fact.object]), width, height);
  const pairs = Map.groupBy(facts, (fact) => [fact.subject, fact.object].sort().join("\n"));
  const edges = [...pairs.values()].map((all) => {
    const held = all.filter(holds);
    const shown = held.length ? held : all;
    const [from, to] = [places.get(shown[0].subject), places.get(shown[0].object)];
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
    const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
    const isUpsideDown = Math.abs(angle) > 90;
    const words = clipped([...new Set(shown.map((fact) => fact.predicate))].join(", "), 22);
    return svg(
      held.length ? "g.edge" : "g.edge.ended",
      svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y }),
      svg(
        "text",
        { transform: `translate(${x} ${y}) rotate(${isUpsideDown ? angle + 180 : angle})`, y: 3 },
        isUpsideDown ? `‹ ${words}` : `${words} ›`,
      ),
    );
  });
  const names = new Set(facts.flatMap((fact) => [fact.subject, fact.object]));
  const nodes = [...names].map((entity) => {
    const own = facts.filter((fact) => fact.subject === entity || fact.object === entity);
    const [{ x, y }, r] = [places.get(entity), 4 + 2 * Math.sqrt(own.length)];
    return svg(
      own.some(holds) ? "a.node" : "a.node.ended",
      { href: href("graph", { entity }) },
      svg("title", entity),
      svg("circle", { cx: x, cy: y, r }),
      svg("text", { x, y: y + r + 14 }, clipped(entity, 20)),
    );
  });
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-label": "Entities" }, edges, nodes);
}

function bar(fact, holds, { first, last }, at) {
  const share = (time) => Math.min(100, Math.max(0, (100 * (time - first)) / (last - first)));
  const { subject, predicate, object, valid_from: from, valid_to: to } = fact;
  const start = from ? share(parsed(from)) : 0;
  const end = to ? share(parsed(to) + (to.includes("T") ? 0 : DAY)) : 100;
  const period = `${from ? day(parsed(from)) : "no known start"} to ${to ? day(parsed(to)) : "no known end"}`;
  const style = { left: `${start}%`, width: `${end - start}%` };
  return h(
    holds ? "div.fact" : "div.fact.ended",
    h(
      "span",
      link("graph", { entity: subject }, subject),
      h("i", ` ${predicate} `),
      link("graph", { entity: object }, object),
      fact.model_written && [" ", h("span.badge", "model-written")],
    ),
    h(
      "div.track",
      { role: "img", title: period, "aria-label": `${period}; ${holds ? "holds" : "does not hold"}` },
      h(`div.period.${from ? "" : "unbegun"}.${to ? "" : "unended"}`, { style }),
      h("div.needle", { style: { left: `${share(at)}%` } }),
    ),
  );
}

function axis({ first, last }) {
  const marks = [first, (first + last) / 2, last].map((time) => h("span", day(time)));
  return h("div.fact", h("span"), h("div.axis", marks));
}
