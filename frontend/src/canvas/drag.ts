const SLACK = 4;
const SEND_EVERY_MS = 60;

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

/** Calls of `request` lead to `action` at a pace that the kernel can follow; `flush` ends the wait. */
export function paced(action: () => void) {
  let timer: number | undefined;
  let due = 0;
  function flush() {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    due = performance.now() + SEND_EVERY_MS;
    action();
  }
  return { request: () => void (timer ??= setTimeout(flush, due - performance.now())), flush };
}
