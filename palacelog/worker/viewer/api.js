// Requests to the worker, and the token that they need.

import { sentence } from "./format.js";

const invited = new URLSearchParams(location.search).get("token");
if (invited) history.replaceState(null, "", `/${location.hash}`);
// An old link must not replace a token that fits.
const stored = localStorage.getItem("token");
if (invited && invited !== stored && (!stored || (await isKnownToWorker(invited)))) {
  localStorage.setItem("token", invited);
}
const token = localStorage.getItem("token") ?? "";
let isProven = token === invited;

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function get(route, values = {}, signal = undefined) {
  return (await request(`/api/${route}${query(values)}`, { signal })).json();
}

export async function post(route, values = {}) {
  return (await send(route, values)).json();
}

export function send(route, values = {}) {
  return request(`/api/${route}`, { method: "POST", body: JSON.stringify(values) });
}

export async function request(address, options) {
  let response;
  try {
    isProven ||= await isKnownToWorker(token);
    if (!isProven) throw new Error("The token does not fit. Run `palacelog ui` again.");
    response = await fetch(address, { ...options, headers: { Authorization: `Bearer ${token}` } });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    distrust();
    throw new Error("The worker does not answer. `palacelog ui` starts it again.");
  }
  if (!response.ok) {
    const said = await response.json().catch(() => ({}));
    const message = said.error?.message ?? `The worker answered with status ${response.status}`;
    throw Object.assign(new Error(sentence(message)), { status: response.status });
  }
  return response;
}

// Once the worker has gone, its port may be anyone's, and must not be shown the token.
export function distrust() {
  isProven = false;
}

async function isKnownToWorker(token) {
  if (!token) return false;
  const challenge = crypto.randomUUID();
  const { proof } = await (await fetch(`/health?challenge=${challenge}`)).json();
  const bytes = (text) => new TextEncoder().encode(text);
  const kind = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(token), kind, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(challenge)));
  return proof === Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
