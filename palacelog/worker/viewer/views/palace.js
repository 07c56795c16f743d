import { get } from "../api.js";
import { card } from "../card.js";
import { h, link } from "../dom.js";
import { counted, day, number } from "../format.js";
import { floorPlan } from "../floor-plan.js";
import { empty, heading, paged } from "../parts.js";

const PAGE = 20;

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
  const size = rooms.reduce((total, one) => total + one.drawers, 0);
  const wings = new Set(rooms.map((one) => one.wing));
  const counts = [
    !wing && counted(wings.size, "wing"),
    counted(rooms.length, "room"),
    counted(tunnels.length, "tunnel"),
    counted(size, "drawer"),
  ];
  const here = (end) => !room || (end.wing === wing && end.room === room);
  const leaving = tunnels.filter((tunnel) => tunnel.ends.some(here));
  const ways = leaving.length > 0 && [h("h2", "Tunnels"), leaving.slice(0, 30).map(tunnel)];
  return [
    heading(title, !room && h("span.muted", counts.filter(Boolean).join(" · "))),
    !room && floorPlan(rooms, wing ? [] : tunnels),
    !room && index(wing, wings, rooms),
    wing
      ? h("div.columns", await drawers(wing, room), h("aside", await closet(wing, room), ways))
      : ways,
  ];
}

function index(wing, wings, rooms) {
  const links = wing
    ? rooms.map(({ room, drawers }) => link("palace", { wing, room }, `${room} (${number(drawers)})`))
    : [...wings].map((name) => link("palace", { wing: name }, name));
  return h("details", h("summary", wing ? "All rooms" : "All wings"), h("p.chips", links));
}

function tunnel({ ends, label }) {
  const end = ({ wing, room }) => link("palace", { wing, room }, label ? `${wing} / ${room}` : wing);
  return h("p.chips", h("strong", label ?? ends[0].room), ends.map(end));
}

async function drawers(wing, room) {
  const next = (shown) => get("drawers", { wing, room, limit: PAGE, offset: shown.length });
  return h("section", h("h2", "Drawers"), await paged(h("div.cards"), PAGE, next, (one) => card(one)));
}

async function closet(wing, room) {
  const found = await get("closet", { wing, room });
  const sentence = ({ text, id }) => h("li", `${text} `, h("code", link(`drawer/${id}`, {}, id.slice(0, 8))));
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
