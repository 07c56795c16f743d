// Where things go in a drawing.

// Divides a rectangle among items by their `weight`, the heaviest first, into nearly square parts.
export function tiles(items, { x, y, width, height }) {
  if (items.length < 2) return items.map((item) => ({ item, x, y, width, height }));
  const sum = (some) => some.reduce((total, item) => total + item.weight, 0);
  const imbalance = (count) => Math.abs(sum(items.slice(0, count)) / sum(items) - 0.5);
  let count = 1;
  while (count < items.length - 1 && imbalance(count + 1) < imbalance(count)) count += 1;
  const share = sum(items.slice(0, count)) / sum(items);
  const [first, second] =
    width > height * 2.4 // Names want tiles that are wider than tall.
      ? [{ width: width * share }, { x: x + width * share, width: width * (1 - share) }]
      : [{ height: height * share }, { y: y + height * share, height: height * (1 - share) }];
  return [
    ...tiles(items.slice(0, count), { x, y, width, height, ...first }),
    ...tiles(items.slice(count), { x, y, width, height, ...second }),
  ];
}

// Adds a place for each name that has none, by springs. Those that have one do not move.
export function spread(places, edges, width, height) {
  const names = [...new Set(edges.flat())];
  const fresh = names.filter((name) => !places.has(name));
  fresh.forEach((name, index) => {
    const radius = Math.sqrt((index + 0.5) / fresh.length) / 2.4;
    const angle = index * 2.39996; // The golden angle, which fills a disc evenly.
    places.set(name, {
      x: width * (0.5 + radius * Math.cos(angle)),
      y: height * (0.5 + radius * Math.sin(angle)),
    });
  });
  const length = Math.min(150, 0.62 * Math.sqrt((width * height) / names.length));
  for (let heat = 40; heat > 0.3 && fresh.length; heat *= 0.98) {
    for (const name of fresh) {
      const at = places.get(name);
      const force = { x: (width / 2 - at.x) * 0.1, y: (height / 2 - at.y) * 0.1 * (width / height) };
      const pull = (other, strength) => {
        const [dx, dy] = [places.get(other).x - at.x, places.get(other).y - at.y];
        const distance = Math.hypot(dx * 0.7, dy) || 0.01; // Labels are wide.
        force.x += (dx / distance) * strength(distance);
        force.y += (dy / distance) * strength(distance);
      };
      for (const other of names) pull(other, (d) => -(length ** 3) / d ** 2);
      for (const [from, to] of edges) {
        if (from === name || to === name) pull(from === name ? to : from, (d) => d ** 2 / length);
      }
      const scale = Math.min(1, heat / (Math.hypot(force.x, force.y) || 1));
      at.x = Math.min(width - 60, Math.max(60, at.x + force.x * scale));
      at.y = Math.min(height - 32, Math.max(20, at.y + force.y * scale));
    }
  }
}
