// The map: wings divided into rooms, with tunnels drawn across them.

import { fill, h, href, svg } from "./dom.js";
import { counted, number } from "./format.js";
import { tiles } from "./layout.js";

const WING_AREA = 34000;
const ROOM_AREA = 7000;
const LINTEL = 30;
const GAP = 4;
const DOORS_AT_REST = 14;

export const sizeOf = (rooms) => rooms.reduce((total, room) => total + room.drawers, 0);

export function floorPlan(rooms, tunnels) {
  const [plan, caption] = [h("div.plan"), h("p.muted.caption")];
  let drawnAt = 0;
  function fit() {
    if (!plan.clientWidth || plan.clientWidth === drawnAt) return;
    drawnAt = plan.clientWidth;
    draw(plan, caption, rooms, tunnels);
  }
  addEventListener("drawn", fit, { once: true }); // It has its height before the page is scrolled.
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(plan);
  return [plan, caption];
}

function draw(plan, caption, rooms, tunnels) {
  let doors = 0;
  const atRest = tunnels.filter(({ ends }, index) => (doors += ends.length) <= DOORS_AT_REST || !index);
  const linked = new Set(atRest.flatMap(({ ends }) => ends.map(key)));
  const marked = rooms.map((room) => ({ ...room, isLinked: linked.has(key(room)) }));
  const wings = [...Map.groupBy(marked, (room) => room.wing)]
    .map(([name, rooms]) => ({ name, rooms, drawers: sizeOf(rooms) }));
  const width = plan.clientWidth;
  const height = Math.min(wings.length > 1 ? 620 : 340, 200 + (rooms.length * ROOM_AREA * 2) / width);
  const centres = new Map();
  const elements = laidOut(wings, { x: 0, y: 0, width, height }, WING_AREA).map((box, order) => {
    const wing = box.item.name;
    const floor = { x: box.x + GAP * 2, y: box.y + GAP + LINTEL };
    Object.assign(floor, { width: box.width - GAP * 4, height: box.height - GAP * 3 - LINTEL });
    const inside = laidOut(box.item.rooms, floor, ROOM_AREA);
    const hidden = box.item.rooms.length - inside.length;
    const note = `${number(box.item.drawers)}${hidden ? ` · ${counted(hidden, "more room")}` : ""}`;
    return h(
      `div.hue-${order % 8}`,
      tile("a.wing", box, GAP, { href: href("palace", { wing }) }, h("b", wing), h("small", note)),
      inside.map((part) => {
        const { room, drawers } = part.item;
        centres.set(key(part.item), [part.x + part.width - 14, part.y + part.height - 14]);
        const attributes = {
          href: href("palace", { wing, room }),
          title: `${room}: ${counted(drawers, "drawer")}`,
          onmouseenter: () => light(part.item),
          onfocus: () => light(part.item),
          onmouseleave: () => light(null),
        };
        return tile("a.room", part, GAP / 2, attributes, h("span", room), h("small", number(drawers)));
      }),
    );
  });
  const drawn = tunnels
    .map((tunnel) => ({ ...tunnel, points: tunnel.ends.map((end) => centres.get(key(end))).filter(Boolean) }))
    .filter(({ points }) => points.length > 1);
  const overlay = svg("svg", { width, height, "aria-hidden": "true" });

  function light(room) {
    const own = drawn.filter(({ ends }) => room && ends.some((end) => key(end) === key(room)));
    overlay.classList.toggle("lit", own.length > 0);
    fill(overlay, (own.length ? own : drawn.slice(0, atRest.length)).map(({ points }) => passage(points, width)));
  }

  const isCut = elements.length < wings.length;
  fill(caption, isCut && `The plan has space for ${elements.length} of ${counted(wings.length, "wing")}.`);
  light(null);
  plan.style.height = `${height}px`;
  fill(plan, elements, overlay);
}

const key = ({ wing, room }) => `${wing}\n${room}`;

// The linked and the largest that have space. Areas grow slowly with size, so that small ones stay readable.
function laidOut(items, box, area) {
  const most = Math.max(1, Math.floor((box.width * box.height) / area));
  const bySize = (a, b) => b.drawers - a.drawers;
  const [first, ...rest] = items.toSorted(bySize);
  const largest = [first, ...rest.sort((a, b) => b.isLinked - a.isLinked)].slice(0, most).sort(bySize);
  const weighed = (item) => ({ ...item, weight: 0.5 + Math.sqrt(item.drawers / largest[0].drawers) });
  return tiles(largest.map(weighed), box);
}

function tile(tag, { x, y, width, height }, inset, attributes, ...content) {
  const [left, top, across, down] = [x + inset, y + inset, width - 2 * inset, height - 2 * inset];
  const style = { left: `${left}px`, top: `${top}px`, width: `${across}px`, height: `${down}px` };
  return h(tag, { ...attributes, style }, content);
}

function passage(points, width) {
  const ordered = points.toSorted(([a], [b]) => a - b);
  const curves = ordered.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = ordered[index];
    const bend = Math.max(0, Math.min(width, (x + fromX) / 2 + (y - fromY) / 6));
    return `Q${bend} ${(y + fromY) / 2 - (x - fromX) / 6} ${x} ${y}`;
  });
  const doors = ordered.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 }));
  return svg("g", svg("path", { d: `M${ordered[0].join(" ")}${curves.join("")}` }), doors);
}
