import { get, post } from "../api.js";
import { fill, h, remember } from "../dom.js";
import { counted, day, number } from "../format.js";
import { button, choice, empty, field, heading, reporting, toast } from "../parts.js";
import { unknownWing, when, wingOptions, withCommands } from "../parts.js";

const REFRESH = 5000;

export async function health({ wing }, signal) {
  const [state, next] = [h("div"), h("div")];
  const briefing = nextSession(next, wing, signal);
  let drawn = null;
  async function refresh() {
    const found = await get("health", {}, signal);
    if (drawn !== JSON.stringify(found)) fill(state, report(found, refresh));
    drawn = JSON.stringify(found);
    await briefing(found.status.wings);
  }
  await refresh();
  const follow = () => document.hidden || reporting(refresh);
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : follow()), REFRESH);
  document.addEventListener("visibilitychange", follow, { signal });
  return [heading("Health"), state, next];
}

function report({ status, queue, last_captures, last_backup, faults, activity }, refresh) {
  const behind = Object.entries(status.lag).filter(([, events]) => events);
  const waiting = queue.spooled + queue.transcripts;
  const captures = Object.entries(last_captures).sort(([, a], [, b]) => b.localeCompare(a));
  const process = async () => {
    toast(`Processed ${counted((await post("pending-queue/process")).processed, "item")}.`);
    await refresh();
  };
  const { problems } = status;
  const passes = (...checks) => !problems.some(({ check }) => checks.includes(check));
  return [
    problems.length > 0 && h("section", { role: "alert" }, h("h2", counted(problems.length, "problem")), problems.map(problem)),
    queue.paused && h("p.notice", "Capture is paused. ", h("code", "palacelog resume"), " starts it again."),
    h(
      "div.gauges",
      gauge(
        "Memory",
        passes("palace", "access", "writing", "location"),
        counted(status.drawers, "drawer"),
        `from ${counted(status.events, "event")}`,
      ),
      gauge(
        "Indexes",
        !behind.length && passes("sqlite", "model", "chroma", "index"),
        behind.length ? "Catching up" : "Up to date",
        behind.map(([name, events]) => `${name}: ${counted(events, "event")} behind`).join(", ") ||
          status.embedder.split(/[\\/]/).pop(),
      ),
      gauge(
        "Queue",
        !waiting && !queue.damaged,
        waiting ? `${number(waiting)} waiting` : "Empty",
        queue.damaged > 0 && `${counted(queue.damaged, "damaged file")} set aside`,
        waiting > 0 && button("Process now", process, "quiet"),
      ),
      gauge(
        "Last capture",
        captures.length > 0 && passes("assistants", "failures"),
        captures.length ? when(captures[0][1]) : "Never",
        captures.map(([host]) => host).join(", ") || h("code", "palacelog install"),
      ),
      gauge(
        "Last backup",
        Boolean(last_backup) && passes("backups"),
        last_backup ? when(last_backup) : "Never",
        "automatic",
      ),
      status.remotes.map(({ name, to_send, last_exchange, error }) =>
        gauge(
          `Remote ${name}`,
          !error,
          last_exchange ? when(last_exchange) : "Never",
          withCommands(error ?? `${counted(to_send, "event")} to send`),
        ),
      ),
    ),
    faults.length > 0 && [h("h2", "Failures of the last week"), h("ol.timeline", faults.map(fault))],
    h("h2", "Events a day"),
    chart(Object.entries(activity)),
  ];
}

function gauge(name, isWell, value, ...detail) {
  return h(isWell ? "div.card.gauge" : "div.card.gauge.unwell", h("h2", name), h("b", value), h("small", detail));
}

function problem({ message, fix }) {
  return h("p.notice.problem", h("b", withCommands(message)), h("span", withCommands(fix)));
}

function fault({ time, host, event, cause }) {
  return h("li", h("span.muted", when(time), ` · ${host} ${event}`), h("span", withCommands(cause)));
}

function chart(days) {
  const most = Math.max(1, ...days.map(([, events]) => events));
  const name = (date) => day(`${date}T00:00`);
  const column = ([date, events]) => {
    const title = `${name(date)}: ${counted(events, "event")}`;
    const style = { height: events ? `max(4px, ${(100 * events) / most}%)` : "1px" };
    return h("div", { title, role: "img", "aria-label": title }, h("div", { style }));
  };
  return h(
    "div.card",
    h("small.muted", `at most ${number(most)}`),
    h("div.chart", days.map(column)),
    h("div.axis", h("span", name(days[0][0])), h("span", "today")),
  );
}

// Returns a function that brings the element up to date. It leaves alone what has not changed,
// so that an open list or a selection stays.
function nextSession(element, wing, signal) {
  const title = h("h2", "What the next session is given");
  const onchange = () => {
    wing = chosen.value;
    remember("health", { wing });
    reporting(show);
  };
  const [chosen, text] = [h("select", { onchange }), h("div")];
  async function show() {
    const asked = wing;
    const notice = await unknownWing(wing, signal);
    const context = !notice && (await get("context", { wing }, signal));
    const content = notice ?? h(
      "div.card",
      h("small.muted", `${counted(context.tokens, "token")}, word for word`),
      h("p.text.source", context.text || "Nothing: this wing has no key facts or sessions yet."),
    );
    if (asked === wing && content.textContent !== text.textContent) fill(text, content);
  }
  return async (wings) => {
    wing ??= (await get("drawers", { limit: 1 }, signal))[0]?.wing;
    if (!wing) return fill(element, title, empty("Nothing yet", "The palace has no wings."));
    const options = choice(wingOptions(wings), wing);
    if (options.textContent !== chosen.textContent) fill(chosen, [...options.children]);
    chosen.value = wing;
    await show();
    if (!element.contains(text)) fill(element, h("div.heading", title, field("Project", chosen)), text);
  };
}
