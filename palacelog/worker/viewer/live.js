// Following the palace's news: by server-sent events, or by polling where those do not get through.

import { distrust, get, query, request } from "./api.js";

const FIRST_BYTE = 5000;
const SILENCE = 15000;
const POLL = 2000;
const POLLS_BETWEEN_TRIES = 10;

export async function follow(wing, after, onNews, onState, signal) {
  const take = (news) => {
    after = news.event;
    onNews(news);
  };
  while (!signal.aborted) {
    const wasLive = await listen(`/stream${query({ wing, after })}`, signal, (news) => {
      onState("live");
      take(news);
    });
    distrust();
    for (let left = wasLive ? 1 : POLLS_BETWEEN_TRIES; left > 0 && !signal.aborted; left -= 1) {
      try {
        take(await get("news", { wing, after }, signal));
        onState("polling");
      } catch (error) {
        onState("offline", error.message);
        left = 0;
      }
      await new Promise((resolve) => setTimeout(resolve, POLL));
    }
  }
}

// Resolves when the stream ends, to whether it carried anything.
async function listen(address, signal, onNews) {
  const silent = new AbortController();
  let timer = setTimeout(() => silent.abort(), FIRST_BYTE);
  let wasLive = false;
  let rest = "";
  try {
    const { body } = await request(address, { signal: AbortSignal.any([signal, silent.signal]) });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(() => silent.abort(), SILENCE);
      const lines = (rest + read.value).split("\n");
      rest = lines.pop();
      for (const line of lines.filter((line) => line.startsWith("data: "))) {
        wasLive = true;
        onNews(JSON.parse(line.slice("data: ".length)));
      }
    }
  } catch (error) {
    if (!signal.aborted) console.info("The stream ended, so the feed polls:", error.message);
  }
  clearTimeout(timer);
  return wasLive;
}
