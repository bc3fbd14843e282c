// The scrubber of `explain`, and the keys by which a lecturer steps it.
import "./explain.css";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { paced } from "../canvas/drag";
import type { CustomProps, Extension } from "../extension";
import { useConnection } from "../messages";

// A presenter's remote control sends PageDown and PageUp.
const PAGING: Record<string, number> = { PageDown: 1, PageUp: -1 };
// Outside full screen, these move among the nodes and observe them.
const PRESENTING: Record<string, number> = {
  ...PAGING,
  " ": 1,
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
};

function Scrubber({ data, send, root }: CustomProps<{ position: number; last: number }>) {
  const { model } = useConnection();
  const input = useRef<HTMLInputElement>(null);
  const held = useRef(false);
  const seeking = useMemo(
    () => paced(model, () => send("seek", { position: input.current!.valueAsNumber })),
    [send],
  );
  useLayoutEffect(() => {
    if (!held.current) input.current!.valueAsNumber = data.position;
  }, [data.position, data.last]);
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      const direction = (document.fullscreenElement === root ? PRESENTING : PAGING)[event.key];
      const target = event.target as Element;
      const isTyping = target.matches("select, textarea, input:not([type=range])");
      if (!direction || isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      send("stride", { direction: event.key === " " && event.shiftKey ? -1 : direction });
    }
    // A button that has become disabled, or a click on text, leaves the focus outside the card.
    const onAnyKey = (event: KeyboardEvent) =>
      (document.fullscreenElement === root || root.contains(event.target as Node)) && onKey(event);
    addEventListener("keydown", onAnyKey, true);
    return () => removeEventListener("keydown", onAnyKey, true);
  }, [root, send]);
  return (
    <input
      ref={input}
      class="pgm-scrubber"
      type="range"
      aria-label="Position in the run"
      max={data.last}
      onInput={() => ((held.current = true), seeking.request())}
      onChange={() => ((held.current = false), seeking.flush())}
    />
  );
}

export default { components: { scrubber: Scrubber } } satisfies Extension;
