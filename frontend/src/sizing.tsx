// The card's size: its handles, full screen, and the room that the window leaves it.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { follow } from "./canvas/drag";
import { IconButton } from "./icons";
import { useConnection } from "./messages";

const USUAL_FONT = 13;
const LEAST_HEIGHT = 160;
const PANEL_SHARE = 0.27;
const NUDGE = 40;
const SETTLING_MS = 120;

/** How much larger than usual text is, by Lab's settings or in full screen. */
export function magnification(element: Element): number {
  return parseFloat(getComputedStyle(element).fontSize) / USUAL_FONT || 1;
}

/** The greatest height of `part` at which it is in sight with the toolbar, and a panel below it. */
export function roomFor(part: HTMLElement, root: HTMLElement): number {
  const windowHeight = root.closest(".jp-WindowedPanel-outer")?.clientHeight || innerHeight;
  const { top, bottom } = part.getBoundingClientRect();
  const panel = root.querySelector(".pgm-panel")?.getBoundingClientRect();
  const forPanel = panel && panel.top >= bottom ? PANEL_SHARE * windowHeight : 0;
  return windowHeight - (top - root.getBoundingClientRect().top) - forPanel - 14;
}

/**
 * Tell Python the size of the largest scene that `canvas` could show legibly, so that it may lay
 * the graph out anew. While the user points at the canvas, that waits.
 */
export function useFrameReport(canvas: RefObject<HTMLElement | null>, width: number, height: number) {
  const { send } = useConnection();
  const isPointedAt = useRef(false);
  const reported = useRef(false);
  const waiting = useRef<(() => void) | null>(null);
  useLayoutEffect(() => {
    canvas.current!.addEventListener("pointermove", () => (isPointedAt.current = true));
    canvas.current!.addEventListener("pointerleave", () => {
      isPointedAt.current = false;
      waiting.current?.();
    });
  }, []);
  useLayoutEffect(() => {
    waiting.current = null;
    if (width <= 0 || height <= 0) return;
    const report = () => {
      if (isPointedAt.current) return void (waiting.current = report);
      [waiting.current, reported.current] = [null, true];
      send("report_frame", { width, height });
    };
    const timer = setTimeout(report, reported.current ? SETTLING_MS : 0);
    return () => clearTimeout(timer);
  }, [width, height]);
}

export function FullScreen() {
  const { root } = useConnection();
  const [full, setFull] = useState(false);
  useLayoutEffect(() => {
    root.onfullscreenchange = () => setFull(document.fullscreenElement === root);
  }, [root]);
  async function toggle() {
    await (full ? document.exitFullscreen() : root.requestFullscreen());
    // Otherwise Space would press this button again.
    root.querySelector<HTMLElement>("[data-role=canvas]")?.focus({ preventScroll: true });
  }
  if (!document.fullscreenEnabled) return null;
  const label = full ? "Leave full screen" : "Full screen";
  return <IconButton icon={full ? "shrink" : "expand"} label={label} onClick={toggle} />;
}

interface GripProps {
  label: string;
  axis: "x" | "y";
  /** The CSS property that holds the size, while the user has chosen one. */
  property: string;
  /** The size now, and the text for a size that has grown by some pixels. */
  measure(): { percent: number; grown(by: number): string };
}

/** Dragged, or moved by the arrows. A double click or Home gives the size back to the card. */
function Grip({ label, axis, property, measure }: GripProps) {
  const { root } = useConnection();
  const [percent, setPercent] = useState(50);
  function resize(value: string) {
    root.style.setProperty(property, value);
    setPercent(Math.round(measure().percent));
  }
  const [less, more] = axis === "x" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
  const client = axis === "x" ? "clientX" : "clientY";
  return (
    <div
      class={`pgm-grip pgm-grip-${axis}`}
      role="separator"
      aria-label={label}
      aria-orientation={axis === "x" ? "vertical" : "horizontal"}
      aria-valuenow={percent}
      title={`${label}: drag, or double-click to reset`}
      tabIndex={0}
      onPointerDown={(down) => {
        const { grown } = measure();
        down.preventDefault();
        follow(down, (event) => resize(grown(event[client] - down[client])), () => {});
      }}
      onDblClick={() => resize("")}
      onKeyDown={(event) => {
        const by = { [less]: -NUDGE, [more]: NUDGE, Home: 0 }[event.key];
        if (by === undefined) return;
        event.preventDefault();
        resize(by ? measure().grown(by) : "");
      }}
    />
  );
}

export function HeightGrip() {
  const { root } = useConnection();
  function measure() {
    const height = root.querySelector(".pgm-body > *")?.clientHeight ?? 0;
    const grown = (by: number) => `${Math.max(LEAST_HEIGHT, height + by)}px`;
    return { percent: Math.min(100, (100 * height) / innerHeight), grown };
  }
  return <Grip label="Height of the card" axis="y" property="--pgm-height" measure={measure} />;
}

export function PanelGrip() {
  const { root } = useConnection();
  function measure() {
    const width = root.querySelector<HTMLElement>(".pgm-panel")!.offsetWidth;
    const share = (pixels: number) => Math.max(20, Math.min(80, (100 * pixels) / root.clientWidth));
    return { percent: share(width), grown: (by: number) => `${share(width - by)}%` };
  }
  return <Grip label="Width of the panel" axis="x" property="--pgm-panel" measure={measure} />;
}
