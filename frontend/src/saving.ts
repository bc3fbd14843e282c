// What a card does so that a saved notebook holds what was on the screen.
import { useLayoutEffect, useRef } from "preact/hooks";
import { BEFORE_SAVE } from "../plugin/protocol";
import type { Box } from "./canvas/view";
import { type Model, useConnection, useMessage } from "./messages";
import { GESTURE_SENT } from "./silence";

/** Sent to the card's root just before the notebook is written. */
export const SAVING = "pgm-saving";
const VIEW_MOVED = "pgm-view-moved";
const VIEW_DELAY_MS = 250;

/** The user did not ask for this, so a kernel that is busy or gone gets no banner. */
function report(model: Model, gesture: string, payload = {}): boolean {
  try {
    model.send({ gesture, payload });
    return true;
  } catch {
    return false;
  }
}

/** Hold a save until the kernel has answered every gesture so far, and has redrawn the picture. */
export function useReadyToSave(): void {
  const { model, root } = useConnection();
  const waiting = useRef<(() => void)[]>([]).current;
  // A moment later, so that what the kernel sent before this has been painted.
  useMessage("ready-to-save", () =>
    setTimeout(() => {
      root.dispatchEvent(new Event(SAVING));
      waiting.splice(0).forEach((release) => release());
    }),
  );
  useLayoutEffect(() => {
    let changed = true;
    const note = () => void (changed = true);
    function hold(event: Event) {
      root.dispatchEvent(new Event(SAVING));
      // A page that goes on without a kernel has nothing to save.
      if (!changed || root.closest(".pgm-page")) return;
      changed = false;
      const answered = new Promise<void>((release) => waiting.push(release));
      if (report(model, "report_saving")) (event as CustomEvent<Promise<void>[]>).detail.push(answered);
    }
    const changes = ["scene", "bars", "marks", "controls", "frame", "panel"].map((name) => `change:_page_${name}`);
    changes.forEach((change) => model.on(change, note));
    [GESTURE_SENT, VIEW_MOVED].forEach((type) => root.addEventListener(type, note));
    document.addEventListener(BEFORE_SAVE, hold);
    return () => {
      changes.forEach((change) => model.off(change, note));
      document.removeEventListener(BEFORE_SAVE, hold);
    };
  }, [model, root]);
}

/** Tell the kernel, once the view is at rest, which part of the scene it shows: null for all. */
export function useViewReport(part: Box | null, scale: number, unit: number): void {
  const { model, root } = useConnection();
  const window = part && [part.left, part.top, part.width, part.height].map((length) => length / unit);
  const view = JSON.stringify(window ? { window, scale } : {});
  const told = useRef<string | null>(null);
  useLayoutEffect(() => {
    function tell() {
      if (view !== told.current) report(model, "report_view", JSON.parse((told.current = view)));
    }
    root.dispatchEvent(new Event(VIEW_MOVED));
    const timer = setTimeout(tell, VIEW_DELAY_MS);
    root.addEventListener(SAVING, tell);
    return () => (clearTimeout(timer), root.removeEventListener(SAVING, tell));
  }, [view]);
}
