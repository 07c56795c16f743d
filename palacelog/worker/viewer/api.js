// Requests to the worker, and the token that they need.

const invited = new URLSearchParams(location.search).get("token");
if (invited) {
  localStorage.setItem("token", invited);
  history.replaceState(null, "", `/${location.hash}`);
}
const token = localStorage.getItem("token") ?? "";
let isProven = Boolean(invited);

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function get(route, values = {}, signal = undefined) {
  return (await request(`/api/${route}${query(values)}`, { signal })).json();
}

export async function post(route, values = {}) {
  return (await request(`/api/${route}`, { method: "POST", body: JSON.stringify(values) })).json();
}

export async function request(address, options) {
  let response;
  try {
    isProven ||= await isOurWorker();
    if (!isProven) throw new Error("The token does not fit. Run `palacelog ui` again.");
    response = await fetch(address, { ...options, headers: { Authorization: `Bearer ${token}` } });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    distrust();
    throw new Error("The worker does not answer. `palacelog ui` starts it again.");
  }
  if (!response.ok) {
    const said = await response.json().catch(() => ({}));
    throw new Error(said.error?.message ?? `The worker answered with status ${response.status}.`);
  }
  return response;
}

// Once the worker has gone, its port may be anyone's, and must not be shown the token.
export function distrust() {
  isProven = false;
}

async function isOurWorker() {
  if (!token) return false;
  const challenge = crypto.randomUUID();
  const { proof } = await (await fetch(`/health?challenge=${challenge}`)).json();
  const bytes = (text) => new TextEncoder().encode(text);
  const kind = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(token), kind, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(challenge)));
  return proof === Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
