// A card whose kernel is busy or gone looks as it did, so say when a gesture goes unanswered.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useConnection, useEvent } from "./messages";

export const GESTURE_SENT = "pgm-gesture-sent";
const PATIENCE_MS = 2000;

export function Silence() {
  const { root } = useConnection();
  const [silent, setSilent] = useState(false);
  const timer = useRef<number | undefined>(undefined);
  useEvent("change:_page_heard", () => {
    clearTimeout(timer.current);
    timer.current = undefined;
    setSilent(false);
  });
  useLayoutEffect(() => {
    const wait = () => (timer.current ??= window.setTimeout(() => setSilent(true), PATIENCE_MS));
    root.addEventListener(GESTURE_SENT, wait);
    return () => {
      root.removeEventListener(GESTURE_SENT, wait);
      clearTimeout(timer.current);
    };
  }, [root]);
  if (!silent) return null;
  return (
    <div class="pgm-bar pgm-silence pgm-warning" role="status">
      <span class="pgm-banner-text">
        Waiting for the kernel. If it has been restarted, run this cell again.
      </span>
    </div>
  );
}
