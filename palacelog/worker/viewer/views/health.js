import { get, post } from "../api.js";
import { fill, h, remember } from "../dom.js";
import { counted, day, number } from "../format.js";
import { button, choice, empty, field, heading, reporting, toast, when, wingOptions } from "../parts.js";

const REFRESH = 5000;

export async function health({ wing }, signal) {
  const state = h("div");
  const refresh = async () => fill(state, report(await get("health", {}, signal), refresh));
  const [wings] = await Promise.all([get("wings"), refresh()]);
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (!document.hidden && !state.contains(document.activeElement)) reporting(refresh);
  }, REFRESH);
  return [heading("Health"), state, await nextSession(wings, wing)];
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
          error ?? `${counted(to_send, "event")} to send`,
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
  // A next step marks its commands with backticks.
  const step = fix.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
  return h("p.notice.problem", h("b", message), h("span", step));
}

function fault({ time, host, event, cause }) {
  return h("li", h("span.muted", when(time), ` · ${host} ${event}`), h("span", cause));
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

async function nextSession(wings, wing) {
  const title = h("h2", "What the next session is given");
  if (!Object.keys(wings).length) return [title, empty("Nothing yet", "The palace has no wings.")];
  wing ??= (await get("drawers", { limit: 1 }))[0]?.wing;
  const text = h("div.card");
  const show = async () => {
    const context = await get("context", { wing: chosen.value });
    const size = h("small.muted", `${counted(context.tokens, "token")}, word for word`);
    fill(text, size, h("p.text.source", context.text || "Nothing: this wing has no key facts or sessions yet."));
  };
  const onchange = () => {
    remember("health", { wing: chosen.value });
    reporting(show);
  };
  const chosen = choice(wingOptions(wings), wing, { onchange });
  await show();
  return [h("div.heading", title, field("Project", chosen)), text];
}
