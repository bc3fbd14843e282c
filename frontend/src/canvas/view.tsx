// Pan and zoom, for graphs and heat maps alike.
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { IconButton } from "../icons";
import { useMessage } from "../messages";
import type { Point } from "../state";

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

const MARGIN = 22;
const LEAST_HEIGHT = 240;
// Room for the view's buttons.
const SIDE_MARGIN = 38;
const ZOOM_STEP = 1.4;

export type View = ReturnType<typeof useView>;

/** The view keeps `bounds` fitted, up to the scale `closest`, until the user takes over. */
export function useView(bounds: Box, closest: number, pansFrom: (event: MouseEvent) => boolean) {
  const ref = useRef<HTMLDivElement>(null);
  const [transform, setTransform] = useState(zoomIdentity);
  const [size, setSize] = useState({ width: 0, height: 0 });
  const held = useRef(false);
  const wantedHeight = useRef(LEAST_HEIGHT);
  const behaviour = useMemo(
    () => zoom<HTMLDivElement, unknown>().scaleExtent([0.002, 40]).clickDistance(3),
    [],
  );
  const selection = () => select(ref.current!);

  const acrossScale = Math.min(closest, Math.max(size.width - 2 * SIDE_MARGIN, 1) / bounds.width);
  const fitScale = Math.min(acrossScale, Math.max(size.height - 2 * MARGIN, 1) / bounds.height);
  if (!held.current && size.width) {
    const height = Math.round(bounds.height * acrossScale + 2 * MARGIN);
    const most = Math.max(460, Math.min(760, Math.round(0.72 * innerHeight)));
    wantedHeight.current = Math.min(most, Math.max(acrossScale < 0.4 ? 440 : LEAST_HEIGHT, height));
  }

  behaviour.filter((event: MouseEvent) => {
    if (event.type !== "wheel") return event.button < 2 && pansFrom(event);
    // The wheel scrolls the notebook, unless the user is at work in a scene too large to read whole.
    return (
      event.ctrlKey ||
      event.metaKey ||
      (fitScale < 0.6 && ref.current!.contains(document.activeElement))
    );
  });
  behaviour.wheelDelta(({ deltaY, deltaMode, ctrlKey }: WheelEvent) =>
    Math.max(-0.4, Math.min(0.4, -deltaY * (deltaMode ? 0.05 : ctrlKey ? 0.02 : 0.003))),
  );

  function centre({ x, y }: Point, k: number) {
    behaviour.transform(
      selection(),
      zoomIdentity.translate(size.width / 2 - k * x, size.height / 2 - k * y).scale(k),
    );
  }
  function fit() {
    held.current = false;
    centre({ x: bounds.left + bounds.width / 2, y: bounds.top + bounds.height / 2 }, fitScale);
  }
  const hold = () => void (held.current = true);

  useLayoutEffect(() => {
    const element = ref.current!;
    behaviour.on("zoom", (event: D3ZoomEvent<HTMLDivElement, unknown>) => {
      if (event.sourceEvent) hold();
      setTransform(event.transform);
    });
    selection().call(behaviour).on("dblclick.zoom", null);
    const sizes = new ResizeObserver(() => {
      // A cell that is scrolled out of sight has no size. The next frame keeps resizing from looping.
      const { clientWidth: width, clientHeight: height } = element;
      if (width) requestAnimationFrame(() => setSize({ width, height }));
    });
    sizes.observe(element);
    return () => sizes.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!held.current && size.width) fit();
  }, [size, bounds.left, bounds.top, bounds.width, bounds.height]);
  useMessage("fit", fit);

  const zoomBy = (factor: number) => (hold(), behaviour.scaleBy(selection(), factor));
  const visible: Box = {
    left: transform.invertX(0),
    top: transform.invertY(0),
    width: size.width / transform.k,
    height: size.height / transform.k,
  };
  return {
    ref,
    transform,
    visible,
    style: {
      minHeight: `${wantedHeight.current}px`,
      visibility: size.width ? undefined : "hidden",
    },
    fit,
    hold,
    zoomBy,
    toScene({ clientX, clientY }: { clientX: number; clientY: number }): Point {
      const { left, top } = ref.current!.getBoundingClientRect();
      return { x: transform.invertX(clientX - left), y: transform.invertY(clientY - top) };
    },
    /** Bring a point into sight at a scale of `least` or more, moving only if need be. */
    reveal(point: Point, least: number) {
      const [x, y] = transform.apply([point.x, point.y]);
      const inSight =
        x > MARGIN && x < size.width - MARGIN && y > MARGIN / 2 && y < size.height - MARGIN / 2;
      if (inSight && transform.k >= least) return;
      hold();
      centre(point, Math.max(least, transform.k));
    },
    /** Act on the keys that move the view, and say whether this was one. */
    onKey({ key, altKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
      const pan = altKey
        ? { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key]
        : null;
      if (ctrlKey || metaKey) return false;
      if (pan)
        (hold(),
          behaviour.translateBy(
            selection(),
            (pan[0] * 80) / transform.k,
            (pan[1] * 80) / transform.k,
          ));
      else if (key === "+" || key === "=") zoomBy(ZOOM_STEP);
      else if (key === "-") zoomBy(1 / ZOOM_STEP);
      else if (key === "0") fit();
      else return false;
      return true;
    },
  };
}

export function ViewButtons({ view }: { view: View }) {
  return (
    <div class="pgm-view-buttons">
      <IconButton icon="plus" label="Zoom in" onClick={() => view.zoomBy(ZOOM_STEP)} />
      <IconButton icon="minus" label="Zoom out" onClick={() => view.zoomBy(1 / ZOOM_STEP)} />
      <IconButton icon="fit" label="Fit to view" onClick={view.fit} />
    </div>
  );
}
