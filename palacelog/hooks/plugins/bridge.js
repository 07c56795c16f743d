// How a plugin calls palacelog-hook. `palacelog install` joins three parts into one file: the
// constants COMMAND and SECONDS, this file, and the host's.

import { spawn } from "node:child_process";

const MOST_SESSIONS = 500;

/** Resolves to the hook's answer. The hook gets no shell, and is killed when its time is up. */
function runHook(kind, input) {
  return new Promise((resolve, reject) => {
    const stdin = JSON.stringify(input, (_, value) => (typeof value === "bigint" ? `${value}` : value));
    const child = spawn(COMMAND[0], [...COMMAND.slice(1), kind], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      child.stdout?.destroy();
      reject(new Error(`no answer within ${SECONDS[kind]} s`));
    }, SECONDS[kind] * 1000);
    const chunks = [];
    child.on("error", (error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on("close", (code) => {
      clearTimeout(timer);
      if (code === 0) resolve(Buffer.concat(chunks).toString("utf8"));
      else reject(new Error(`exit code ${code}`));
    });
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    // A hook that leaves without reading is reported by its exit code.
    child.stdin.on("error", () => {});
    child.stdin.end(stdin);
  }).then((output) => JSON.parse(output) ?? {});
}

/** One conversation. Its calls run one after another, so that they are recorded in order. */
class Session {
  #queue = Promise.resolve();
  #context;

  constructor(id, cwd, report) {
    Object.assign(this, { id, cwd, report, continues: false });
  }

  /** Resolves to the text to inject, which is empty after any failure. */
  send(kind, fields = {}) {
    this.#queue = this.#queue.then(async () => {
      try {
        const answer = await runHook(kind, { session: this.id, cwd: this.cwd, ...fields });
        if (answer.warning) this.report(answer.warning);
        return answer.context ?? "";
      } catch (error) {
        this.report(`palacelog-hook ${kind} failed (${error.message}). Run \`palacelog doctor\`.`);
        return "";
      }
    });
    return this.#queue;
  }

  /** Asked for once, so that the host's prompt cache holds. */
  context() {
    return (this.#context ??= this.send("start", { continues: this.continues }));
  }

  compacted() {
    this.continues = true;
    this.#context = undefined;
  }
}

/** Sets a key, and forgets the one that has been left alone longest. */
function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_SESSIONS) map.delete(map.keys().next().value);
  return value;
}

/** Tells the user of each trouble once, on stderr when the host's own way fails. */
function reporter(show) {
  const shown = new Map();
  return (message) => {
    if (shown.has(message)) return;
    remember(shown, message, true);
    (async () => show(message))().catch(() => console.error(message));
  };
}

/** Nothing that goes wrong in a handler reaches the host. */
function guarded(report, handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch (error) {
      report(`The palacelog plugin failed (${error?.message}). Run \`palacelog doctor\`.`);
      return undefined;
    }
  };
}

/** The visible text of a message's content, which is a string or a list of parts. */
function textOf(content) {
  if (typeof content === "string") return content;
  return (Array.isArray(content) ? content : [])
    .filter((part) => part?.type === "text" && part.text && !part.synthetic && !part.ignored)
    .map((part) => part.text)
    .join("\n\n");
}
