/** What edit mode lays over the canvas: the link being drawn and the name being typed. */

import { useLayoutEffect, useState } from "preact/hooks";
import { curve, touches } from "../canvas/geometry";
import type { Canvas, NodeId, OverlayProps, Point, SceneNode } from "../extension";
import { useMessage } from "../messages";
import { isLastTouched } from "../touched";
import { ADD } from "./add-button";
import { useCapture } from "./capture";
import { useKeys } from "./keys";
import { NameBox } from "./name-box";
import { type Sketch, usePointer } from "./pointer";
import type { Saving } from "./saving";

export interface EditorData {
  editing: boolean;
  directed: boolean;
  nextName: string;
  saving: Saving;
}

/** A variable of null is the one just added, which the kernel may not have made yet. */
interface Naming {
  variable: string | null;
  state?: string;
  value: string;
  centre: Point;
  /** The nodes that were there before a new one. */
  others?: NodeId[];
  width: number;
}

// About the size of a new node, and the height of its title above its centre.
const NEW_NODE = { width: 142, height: 66, title: 21 };

/** The free place nearest the middle of the view. */
function freePlace({ element, toScene, nodes }: Canvas): Point {
  const { left, top, width, height } = element.getBoundingClientRect();
  const middle = toScene({ clientX: left + width / 2, clientY: top + height / 2 });
  const [across, down] = [NEW_NODE.width + 40, NEW_NODE.height + 50];
  for (let ring = 0; ; ring++) {
    const steps = Array.from({ length: 2 * ring + 1 }, (_, step) => step - ring);
    const free = steps
      .flatMap((column) => steps.map((row) => ({ x: middle.x + (column * across) / 2, y: middle.y + (row * down) / 2 })))
      .sort((a, b) => Math.hypot(a.x - middle.x, a.y - middle.y) - Math.hypot(b.x - middle.x, b.y - middle.y))
      .find(({ x, y }) => {
        const room = { left: x - across / 2 - 10, top: y - down / 2 - 10, width: across + 20, height: down + 20 };
        return !nodes.some((node) => touches(node, room));
      });
    if (free) return free;
  }
}

export function EditorLayer({ data, send, root, canvas }: OverlayProps<EditorData>) {
  const { editing, directed } = data;
  const { x, y, k } = canvas.transform;
  const [naming, setNaming] = useState<Naming | null>(null);
  const { sketch, hovered } = usePointer(canvas, send, editing);
  useLayoutEffect(() => {
    root.classList.toggle("pgm-editing", editing);
    return () => root.classList.remove("pgm-editing");
  }, [editing]);

  function add(at: Point, kind = "discrete") {
    // Switching edit mode on narrows the canvas, so then the view must be free to follow the node.
    if (editing) canvas.holdView();
    else send("edit_mode", { on: true });
    send("add_variable", { ...at, kind });
    setNaming({ variable: null, value: data.nextName, others: canvas.nodes.map(({ id }) => id), centre: { x: at.x, y: at.y - NEW_NODE.title }, width: NEW_NODE.width });
  }

  function rename(id: NodeId | undefined, row?: HTMLElement | null) {
    const node = canvas.nodes.find((candidate) => candidate.id === id);
    if (!node || typeof id !== "string") return;
    const [state, box] = [row?.dataset.state, row?.getBoundingClientRect()];
    const title = node.shape === "bars" ? node.y - node.height / 2 + 12 : node.y;
    const middle = box ? canvas.toScene({ clientX: 0, clientY: box.top + box.height / 2 }).y : title;
    setNaming({ variable: id, state, value: state ?? id, centre: { x: node.x, y: middle }, width: node.width });
  }

  function named(name: string | undefined, byKey: boolean) {
    const { variable, state } = naming!;
    if (name !== undefined) send(state === undefined ? "rename" : "rename_state", { variable, state, name });
    setNaming(null);
    if (byKey) canvas.element.focus({ preventScroll: true });
  }

  useKeys(canvas, send, editing, { add: () => add(freePlace(canvas)), rename: () => rename(canvas.selection.at(-1)) });
  useCapture(canvas.element, "dblclick", (event) => {
    const target = event.target as Element;
    if (!(editing || canvas.nodes.length === 0) || !target.closest(".pgm-drawing")) return false;
    const node = canvas.nodeAt(canvas.toScene(event));
    if (node) rename(node.id, target.closest<HTMLElement>("[data-state]"));
    else add(canvas.toScene(event));
    return true;
  });
  useMessage("editor", ({ action, node }) => {
    if (action === "put_back") canvas.moveNodes(new Map());
    else if (isLastTouched(root) && !naming) rename(node);
  });
  useCapture(root, ADD, ({ detail }) => (add(freePlace(canvas), detail), true));

  const onScreen = (across: number, down: number) => ({ left: `${x + k * across}px`, top: `${y + k * down}px` });
  // The kernel moves a new node aside if its place is taken, and the name box goes with it.
  const arrived = naming?.variable === null && canvas.nodes.find(({ id }) => id === canvas.selection.at(-1) && !naming.others?.includes(id));
  const namePlace = arrived ? { x: arrived.x, y: arrived.y - arrived.height / 2 + 12 } : naming?.centre;
  const owner = canvas.nodes.find(({ id }) => id === naming?.variable);
  return (
    <div class="pgm-editor">
      {sketch && (
        <svg aria-hidden="true">
          <g transform={`translate(${x} ${y}) scale(${k})`}>{sketched(sketch, directed)}</g>
        </svg>
      )}
      {hovered && !sketch && !naming && (
        <div
          class="pgm-handle"
          title="Drag to another node to connect them"
          style={onScreen(hovered.x + hovered.width / 2 + (hovered.shape === "square" ? 7 : 0), hovered.y)}
        />
      )}
      {naming && (
        <NameBox
          key={naming}
          label={naming.state === undefined ? "Name of the variable" : "Name of the state"}
          value={naming.value}
          taken={naming.state === undefined ? canvas.nodes.map(({ id }) => id) : (owner?.states ?? [])}
          style={{ ...onScreen(namePlace!.x, namePlace!.y), width: `${Math.max(110, naming.width * k)}px` }}
          onDone={named}
        />
      )}
      {canvas.nodes.length === 0 && !naming && <div class="pgm-invitation">Double-click to add a variable</div>}
      {editing && canvas.nodes.length > 0 && <div class="pgm-hint">Double-click to add. Drag a name to move, and the bars or the dot to connect.</div>}
    </div>
  );
}

function sketched(sketch: NonNullable<Sketch>, directed: boolean) {
  if ("box" in sketch) {
    const { left, top, width, height } = sketch.box;
    return <rect class="pgm-sketch-box" x={left} y={top} width={width} height={height} />;
  }
  const { from, to, target, twoHeaded } = sketch;
  const end: SceneNode = target ?? { ...from, ...to, width: 0, height: 0 };
  const { line, head } = curve([from, end], { source: 0, target: 1, bend: 0 }, directed, 2, twoHeaded);
  return (
    <g class="pgm-sketch-link">
      {target && <rect x={target.x - target.width / 2 - 3} y={target.y - target.height / 2 - 3} width={target.width + 6} height={target.height + 6} rx={6} />}
      <path class="pgm-line" d={line} />
      <path class="pgm-head" d={head} />
    </g>
  );
}
