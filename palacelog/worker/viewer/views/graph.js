import { get } from "../api.js";
import { fill, h, href, link, remember, svg } from "../dom.js";
import { clipped, counted, day, dayNumber, isoDate, moment, number } from "../format.js";
import { spread } from "../layout.js";
import { empty, field, heading, reporting } from "../parts.js";

// A date alone would be read as UTC.
const parsed = (time) => Date.parse(time.includes("T") ? time : `${time}T00:00`);
const startOf = (number) => parsed(isoDate(number));

export async function graph({ entity, as_of, known_at, offset: skipped }, signal) {
  const width = Math.max(320, Math.min(1100, document.querySelector("main").clientWidth - 80));
  const limit = width < 600 ? 14 : 36;
  const latest = await get("graph", { entity, as_of, limit, offset: skipped }, signal);
  const offset = Number(skipped ?? 0);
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

  let chosen = dayNumber(as_of ? parsed(as_of) : Date.now());
  if (Number.isNaN(chosen)) throw Object.assign(new Error("Write the date as YYYY-MM-DD."), { status: 400 });
  let days = daysOf(latest.facts, chosen);
  const knownIndex = moments.findLastIndex(([event]) => Number(event) <= (known_at ?? Infinity));
  const truth = slider("True on", () => {
    chosen = truth.input.valueAsNumber;
    date.value = isoDate(chosen);
    return update();
  });
  const onchange = () => {
    if (!date.value || !date.validity.valid) return; // A year that is still being typed.
    chosen = dayNumber(parsed(date.value));
    days = daysOf(latest.facts, chosen);
    reporting(update);
  };
  const range = { min: "1000-01-01", max: "8999-12-31" };
  const date = h("input", { type: "date", "aria-label": "Date", value: isoDate(chosen), ...range, onchange });
  const knowledge = slider("As known at", update);
  Object.assign(knowledge.input, { max: moments.length - 1, value: Math.max(0, knownIndex) });
  const [pages, drawing, bars] = [h("p.pages"), h("div.drawing"), h("div.bars")];
  const places = new Map();
  const height = Math.min(480, 200 + latest.facts.length * 16);
  let turn = 0;

  async function update() {
    // A day holds what was true at any time of it. Today stands for this moment instead, so that
    // what has just ended is shown as ended.
    const isNow = chosen === dayNumber(Date.now());
    const at = isNow ? Date.now() : (startOf(chosen) + startOf(chosen + 1)) / 2;
    const [event, recorded] = moments[knowledge.input.valueAsNumber];
    const isLatest = event === moments.at(-1)[0];
    const asked = { entity, as_of: isNow ? "" : isoDate(chosen), known_at: isLatest ? "" : event, offset: offset || "" };
    Object.assign(truth.input, { min: days.first, max: days.last, value: chosen });
    truth.say(day(at));
    knowledge.say(isLatest ? "now" : `event ${number(Number(event))}, ${moment(recorded)}`);
    const mine = (turn += 1);
    await new Promise((resolve) => setTimeout(resolve, 40));
    if (mine !== turn || signal.aborted) return;
    remember("graph", asked);
    const { facts, holding, total } = await get("graph", { ...asked, limit }, signal);
    if (mine !== turn) return;
    const holds = (fact) => holding.includes(fact.id);
    const span = { first: startOf(days.first), last: startOf(days.last + 1) };
    const pageAt = (offset, label) => link("graph", { ...asked, offset: offset || "" }, label);
    const part = facts.length ? `Facts ${number(offset + 1)}–${number(offset + facts.length)}` : "None";
    fill(
      pages,
      h("span.muted", facts.length < total ? `${part} of ${number(total)}, the foremost first` : counted(total, "fact")),
      offset > 0 && pageAt(Math.max(0, offset - limit), "Previous"),
      offset + limit < total && pageAt(offset + limit, "Next"),
    );
    fill(drawing, network(facts, holds, places, width, height));
    fill(bars, facts.map((fact) => bar(fact, holds(fact), span, at)), axis(span));
  }

  spread(places, latest.facts.map((fact) => [fact.subject, fact.object]), width, height);
  await update();
  return [
    top,
    h("div.sliders", h("div.dated", truth.element, date), knowledge.element),
    pages,
    drawing,
    h("h2", "When each fact was true"),
    bars,
  ];
}

// The first and the last day of the slider, by their numbers.
function daysOf(facts, chosen) {
  const edges = facts.flatMap((fact) => [fact.valid_from, fact.valid_to]).filter(Boolean).map(parsed);
  const days = [Date.now(), ...edges].map(dayNumber);
  const [first, last] = [Math.min(...days), Math.max(...days)];
  const margin = Math.max(7, Math.round((last - first) / 16));
  const [earliest, latest] = ["0001-01-02", "9999-12-30"].map((edge) => dayNumber(parsed(edge)));
  return {
    first: Math.max(earliest, Math.min(chosen, first - margin)),
    last: Math.min(latest, Math.max(chosen, last + margin)),
  };
}

function slider(label, onChange) {
  const oninput = () => reporting(onChange);
  const input = h("input", { type: "range", "aria-label": label, oninput });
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
  const end = to ? share(to.includes("T") ? parsed(to) : new Date(parsed(to)).setHours(24)) : 100;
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
