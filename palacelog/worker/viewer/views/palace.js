import { get } from "../api.js";
import { card } from "../card.js";
import { h, link } from "../dom.js";
import { counted, day, number } from "../format.js";
import { floorPlan, sizeOf } from "../floor-plan.js";
import { empty, heading, paged, slices, withCommands } from "../parts.js";
import { kept } from "../visit.js";

const PAGE = 20;
const [FEW_TUNNELS, TUNNELS] = [6, 30];

export async function palace({ wing, room }) {
  const title = [
    wing ? [link("palace", {}, "Palace"), " / "] : "Palace",
    room ? [link("palace", { wing }, wing), " / ", room] : wing,
  ];
  const [rooms, tunnels] = await Promise.all([get("rooms", { wing }), get("tunnels", { wing })]);
  if (!rooms.length) {
    const advice = "`palacelog mine FOLDER` files a project as a wing, with a room for each topic.";
    return [heading(title), empty("The palace has no rooms yet", advice)];
  }
  const wings = Map.groupBy(rooms, (one) => one.wing);
  const counts = [
    !wing && counted(wings.size, "wing"),
    counted(rooms.length, "room"),
    counted(tunnels.length, "tunnel"),
    counted(sizeOf(rooms), "drawer"),
  ];
  const here = (end) => !room || (end.wing === wing && end.room === room);
  const leaving = tunnels.filter((tunnel) => tunnel.ends.some(here));
  const options = { total: () => number(leaving.length), memory: kept("tunnels") };
  const listed = await paged(h("div.tunnels"), wing ? FEW_TUNNELS : TUNNELS, slices(leaving), tunnel, options);
  const ways = listed && [h("h2", "Tunnels"), listed];
  return [
    heading(title, !room && h("span.muted", counts.filter(Boolean).join(" · "))),
    !room && floorPlan(rooms, wing ? [] : tunnels),
    !room && index(wing, wings, rooms),
    wing
      ? await contents(wing, room, ways)
      : ways,
  ];
}

function index(wing, wings, rooms) {
  const links = wing
    ? rooms.map(({ room, drawers }) => link("palace", { wing, room }, `${room} (${number(drawers)})`))
    : [...wings].map(([name, own]) => link("palace", { wing: name }, `${name} (${number(sizeOf(own))})`));
  const title = `All ${counted(links.length, wing ? "room" : "wing")}`;
  return links.length > 1 && h("details.index", h("summary", title), h("p.chips", links));
}

function tunnel({ ends, label }) {
  const end = ({ wing, room }) => link("palace", { wing, room }, label ? `${wing} / ${room}` : wing);
  return h("p.chips", h("strong", label ?? ends[0].room), ends.map(end));
}

async function contents(wing, room, ways) {
  const next = (shown, limit) => get("drawers", { wing, room, limit, offset: shown.length });
  const found = await get("closet", { wing, room });
  const list = await paged(h("div.cards"), PAGE, next, card, { total: () => number(found.drawers) });
  return h(
    "div.columns.aside-first",
    h("section", h("h2", "Drawers"), list),
    h("aside", closet(found, wing, room), ways),
  );
}

function closet(found, wing, room) {
  const sentence = ({ text, id }) => h("li", withCommands(text), " ", h("code", link(`drawer/${id}`, {}, id.slice(0, 8))));
  return [
    h("h2", "Closet"),
    h(
      "article.card",
      h("p.muted", `${counted(found.drawers, "drawer")}, ${day(found.first)} to ${day(found.last)}`),
      h("p.chips", found.topics.map((query) => link("search", { query, wing, room }, query))),
      h("ul", found.sentences.map(sentence)),
    ),
  ];
}
