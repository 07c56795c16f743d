// Numbers and times in words.

const DAY = 86400000;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" });

export function moment(time) {
  return new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (seconds > 7 * 86400 || seconds < -60) return day(time);
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

// Calendar days are counted from 1970, and not measured in hours, of which a day may have 23 or 25.
export function dayNumber(time) {
  const local = new Date(time);
  return new Date(0).setUTCFullYear(local.getFullYear(), local.getMonth(), local.getDate()) / DAY;
}

// A day's number as YYYY-MM-DD.
export const isoDate = (number) => new Date(number * DAY).toISOString().slice(0, 10);

// An error's message is written to follow "palacelog:" in a terminal.
export function sentence(message) {
  return message.replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(/[^.?!]$/, "$&.");
}

// Cut between words, where it has any.
export function clipped(text, length) {
  const letters = Array.from(text);
  if (letters.length <= length) return text;
  const space = letters.lastIndexOf(" ", length - 1);
  return `${letters.slice(0, space > length * 0.7 ? space : length - 1).join("")}…`;
}
