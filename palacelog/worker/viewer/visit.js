// What the reader has opened on a page and how far they have read, for Back and for a reload.

let id = null;
let state = {};

// Takes up the history's current entry. With `afresh`, what was kept of it is dropped.
export function arrive(afresh = false) {
  if (!history.state?.visit) history.replaceState({ visit: crypto.randomUUID() }, "");
  id = `visit ${history.state.visit}`;
  state = afresh ? {} : JSON.parse(sessionStorage.getItem(id) ?? "{}");
}

// An object that the view may keep ids and numbers in. It is there again when the reader returns.
export function kept(name) {
  return (state[name] ??= {});
}

// Notes the place by the first item in sight, since others may arrive above it.
export function leave() {
  const item = scrollY > 0 && items().find((one) => one.getBoundingClientRect().bottom > 0);
  const open = disclosures().map((one) => one.open);
  state.place = { scrollY, open, id: item?.dataset?.id, top: item && item.getBoundingClientRect().top };
  sessionStorage.setItem(id, JSON.stringify(state));
}

export function goToPlace() {
  const { scrollY = 0, open = [], id, top } = state.place ?? {};
  const all = disclosures();
  if (all.length === open.length) all.forEach((one, index) => (one.open = open[index]));
  const item = items().find((one) => one.dataset.id === id);
  if (item) scrollBy(0, item.getBoundingClientRect().top - top);
  else scrollTo(0, scrollY);
}

const items = () => [...document.querySelectorAll("main [data-id]")];
const disclosures = () => [...document.querySelectorAll("main details")];
