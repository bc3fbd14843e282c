import type { Model } from "../messages";

const SLACK = 4;
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [60, 1000];

/** Follow a pointer that went down. `onMove` is first called once it has left the spot. */
export function follow(
  down: PointerEvent,
  onMove: (event: PointerEvent) => void,
  onEnd: (moved: boolean) => void,
) {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  let moved = false;
  addEventListener(
    "pointermove",
    (event) => {
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > SLACK;
      if (moved) onMove(event);
    },
    options,
  );
  const end = () => (listening.abort(), onEnd(moved));
  addEventListener("pointerup", end, options);
  addEventListener("pointercancel", end, options);
}

/**
 * Calls of `request` lead to `action`, which sends a gesture, at a pace that the kernel can follow:
 * one may be on its way while another is answered, and no more. `flush` ends the wait.
 */
export function paced(model: Model, action: () => void) {
  let timer: number | undefined;
  let [sentAt, awaited] = [-Infinity, 0];
  const heard = (): number => model.get("_page_heard") ?? 0;
  const isLate = () => performance.now() > sentAt + LONGEST_PAUSE_MS;
  function flush() {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    awaited = Math.max(isLate() ? 0 : awaited, heard()) + 1;
    sentAt = performance.now();
    action();
  }
  function attempt() {
    if (awaited - heard() < 2 || isLate()) flush();
    else timer = setTimeout(attempt, 5);
  }
  const pause = () => Math.max(0, sentAt + SHORTEST_PAUSE_MS - performance.now());
  return { request: () => void (timer ??= setTimeout(attempt, pause())), flush };
}
