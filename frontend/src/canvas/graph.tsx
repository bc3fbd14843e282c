import "./canvas.css";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Overlay } from "../custom";
import type { Canvas } from "../extension";
import { useMessage, usePage } from "../messages";
import type { GraphBars, GraphMarks, GraphScene, NodeId, Point } from "../state";
import { useUniqueId } from "../unique";
import { densitiesOf } from "./density";
import { EdgeLabels, Edges, ExtraLinks } from "./edges";
import { boundsOf, contains, touches } from "./geometry";
import { useGestures } from "./gestures";
import { SmallMap } from "./map";
import { type Detail, NodeView } from "./node";
import { type Box, LEGIBLE, useView, ViewButtons } from "./view";
import { useValues } from "./values";

const CLOSEST_FIT = 1.15;
// A scene with more nodes than this paints only those near the view.
const MOST_UNCULLED = 120;
const AT_REST_MS = 300;
const HELP = "Graph. Arrows move among nodes and states, Enter observes, Shift+Space rules out. On a continuous node, type a number.";

/**
 * A margin around what is visible, which changes only when the view leaves it or shrinks far inside
 * it. Only a moving view needs one, so new `numbers` on a view at rest drop it, and repaint less.
 */
function useSurroundings(visible: Box, numbers: unknown): Box {
  const kept = useRef<Box | null>(null);
  const moved = useMemo(() => performance.now(), Object.values(visible));
  useMemo(() => performance.now() - moved > AT_REST_MS && (kept.current = visible), [numbers]);
  if (!kept.current || !contains(kept.current, visible) || kept.current.width > 3 * visible.width) {
    const { left, top, width, height } = visible;
    kept.current = {
      left: left - width / 4,
      top: top - height / 4,
      width: 1.5 * width,
      height: 1.5 * height,
    };
  }
  return kept.current;
}

/** Where to look in a graph too large to read whole: at a step's node, or else at the busiest. */
function interesting({ nodes, edges }: GraphScene, marks: GraphMarks): Point | undefined {
  const lit = Object.keys(marks.nodes).find((index) => marks.nodes[+index]!.styles.includes("lit"));
  if (lit) return nodes[+lit];
  const degrees = nodes.map(() => 0);
  for (const { source, target } of edges) (degrees[source]++, degrees[target]++);
  return nodes[degrees.indexOf(Math.max(...degrees))];
}

export function Graph({ scene }: { scene: GraphScene }) {
  const bars = usePage("bars") as GraphBars | null;
  const marks = usePage("marks") as GraphMarks;
  const prefix = useUniqueId();
  const [dragged, setDragged] = useState({ scene, centres: new Map<NodeId, Point>() });
  const nodes = useMemo(
    () =>
      scene.nodes.map((node) => {
        const centre = dragged.scene === scene && dragged.centres.get(node.id);
        return centre ? { ...node, x: centre.x, y: centre.y } : node;
      }),
    [scene, dragged],
  );
  const bounds = useMemo(() => boundsOf(nodes, scene.edges), [nodes]);
  const view = useView(
    bounds,
    CLOSEST_FIT,
    ({ target, button }) =>
      (target as Element).closest(".pgm-drawing") !== null &&
      (button === 1 || !(target as Element).closest("[data-node]")),
    useMemo(() => interesting(scene, marks), [scene, marks]),
  );
  const { x, y, k } = view.transform;

  const firstRows = useMemo(() => {
    let rows = 0;
    return scene.nodes.map((node) => (rows += node.states.length) - node.states.length);
  }, [scene]);
  const number = (vector: DataView | null | undefined, index: number, row: number) =>
    vector?.getFloat64(8 * (firstRows[index] + row), true) ?? NaN;

  const canvas: Canvas = {
    element: view.ref.current!,
    transform: view.transform,
    nodes,
    edges: scene.edges,
    selection: marks.selection,
    toScene: view.toScene,
    nodeAt: ({ x, y }) =>
      nodes.findLast((node) => touches(node, { left: x, top: y, width: 0, height: 0 })),
    moveNodes: (centres) => setDragged({ scene, centres }),
    holdView: view.hold,
  };
  const density = useMemo(() => densitiesOf(scene.nodes, bars), [scene, bars]);
  const values = useValues(canvas, view, density);
  const { cursor, setCursor, unfolded, handlers, menu } = useGestures(canvas, view, values, (index, row) =>
    number(bars?.probs, index, row),
  );

  // The node to reveal may come with a scene that is still on its way.
  const [sought, setSought] = useState<NodeId | null>(null);
  useMessage("reveal", ({ node }) => setSought(node));
  useLayoutEffect(() => {
    const index = nodes.findIndex((node) => node.id === sought);
    if (index < 0) return;
    view.reveal(nodes[index], Math.max(k, LEGIBLE));
    setCursor({ node: nodes[index].id, row: -1 });
    setSought(null);
  }, [sought, scene]);

  const large = nodes.length > MOST_UNCULLED;
  const surroundings = useSurroundings(view.visible, bars);
  const near = large ? surroundings : null;
  const detail: Detail =
    k >= (large ? 0.5 : 0.36) ? "rows" : k >= 0.16 || !large ? "title" : "shape";
  const lines = useMemo(
    () => <Edges nodes={nodes} edges={scene.edges} styles={marks.edges} />,
    [nodes, JSON.stringify(marks.edges)],
  );
  const shapes = useMemo(() => {
    const selected = new Set(marks.selection);
    // An unfolded node is painted last, over its neighbours.
    const inOrder = [...nodes.entries()].sort(
      ([, a], [, b]) => +(a.id === unfolded) - +(b.id === unfolded),
    );
    return (
      <g class={bars?.stale ? "pgm-stale" : undefined}>
        {inOrder.map(
          ([index, node]) =>
            (!near || touches(node, near)) && (
              <NodeView
                key={index}
                {...{ node, index, prefix, detail }}
                unfolded={detail === "rows" && node.id === unfolded}
                look={marks.nodes[index]}
                selected={selected.has(node.id)}
                cursor={cursor?.node === node.id ? cursor.row : undefined}
                density={node.plot && detail !== "shape" ? density(index) : undefined}
                percentages={bars?.percentages ?? true}
                numbers={
                  detail === "shape"
                    ? []
                    : node.states.map((_, row) =>
                        [bars?.probs, bars?.priors, bars?.errors].map((vector) =>
                          number(vector, index, row),
                        ),
                      )
                }
              />
            ),
        )}
        <ExtraLinks nodes={nodes} added={marks.added} arrows={marks.arrows} />
        <EdgeLabels nodes={nodes} edges={scene.edges} styles={marks.edges} />
      </g>
    );
  }, [nodes, detail !== "shape" && bars, marks, near, detail, cursor, unfolded]);

  const cursorNode = cursor ? nodes.findIndex((node) => node.id === cursor.node) : -1;
  const cursorRow = cursor && cursor.row >= 0 && detail === "rows" ? `-${cursor.row}` : "";
  const cursorDrawn = cursorNode >= 0 && (!near || touches(nodes[cursorNode], near));
  return (
    <div class="pgm-stage">
      <div
        class="pgm-canvas"
        data-role="canvas"
        ref={view.ref}
        style={view.style}
        tabIndex={0}
        role="application"
        aria-label={HELP}
        aria-activedescendant={cursorDrawn ? `${prefix}-${cursorNode}${cursorRow}` : undefined}
        {...handlers}
      >
        <svg class={`pgm-drawing pgm-detail-${detail}`}>
          <g transform={`translate(${x} ${y}) scale(${k})`}>
            {lines}
            {shapes}
          </g>
        </svg>
        {canvas.element && <Overlay canvas={canvas} />}
        {values.layer}
      </div>
      {!view.showsAll && <SmallMap {...{ nodes, bounds, view }} looks={marks.nodes} />}
      <ViewButtons view={view} />
      {menu}
    </div>
  );
}
