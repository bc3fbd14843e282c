// The pointer and the keyboard on a graph.
import { useRef, useState } from "preact/hooks";
import type { Canvas } from "../extension";
import { useConnection, useMessage } from "../messages";
import { Popover } from "../panel/popover";
import type { Block, NodeId, Point, SceneNode } from "../state";
import { follow, paced } from "./drag";
import type { Values } from "./values";
import { LEGIBLE, type View } from "./view";

/** Row -1 is the node as a whole. */
interface Cursor {
  node: NodeId;
  row: number;
}

const NUDGE = 0.05;

export function useGestures(
  canvas: Canvas,
  view: View,
  values: Values,
  probability: (index: number, row: number) => number,
) {
  const { model, send } = useConnection();
  const { nodes } = canvas;
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const [unfolded, setUnfolded] = useState<NodeId | null>(null);
  // The press was a drag, or an overlay took it, so the click that follows means nothing.
  const spent = useRef(false);
  const menuPlace = useRef<{ left: number; bottom: number } | null>(null);
  const [items, setItems] = useState<Block[]>([]);
  useMessage("menu", (content) => menuPlace.current && setItems(content.items));

  function hit({ target }: Event): { node: SceneNode | undefined; row: number } {
    const read = (name: string) =>
      Number((target as Element).closest(`[${name}]`)?.getAttribute(name) ?? -1);
    return { node: nodes[read("data-node")], row: read("data-row") };
  }
  const onDrawing = ({ target }: Event) => (target as Element).closest(".pgm-drawing") !== null;
  const click = (node: SceneNode | undefined, row: number, shift: boolean) =>
    send("click", { node: node?.id ?? null, state: node?.states[row] ?? null, shift });
  const weigh = (node: SceneNode, row: number, share: number) =>
    send("weigh", {
      node: node.id,
      state: node.states[row],
      probability: Math.min(99, Math.max(1, Math.round(share * 100))) / 100,
    });
  function openMenu(node: SceneNode, left: number, bottom: number) {
    menuPlace.current = { left, bottom };
    send("menu", { node: node.id });
  }

  function dragBar(down: PointerEvent, node: SceneNode, row: number, left: number) {
    let share = 0;
    const sending = paced(model, () => weigh(node, row, share));
    follow(
      down,
      (event) => {
        share = (view.toScene(event).x - left) / node.bar[2];
        sending.request();
      },
      (moved) => {
        spent.current = moved;
        sending.flush();
      },
    );
  }

  function dragNodes(down: PointerEvent, node: SceneNode) {
    const group = canvas.selection.includes(node.id)
      ? nodes.filter(({ id }) => canvas.selection.includes(id))
      : [node];
    const from = view.toScene(down);
    let centres = new Map<NodeId, Point>();
    follow(
      down,
      (event) => {
        const to = view.toScene(event);
        centres = new Map(
          group.map(({ id, x, y }) => [
            id,
            { x: Math.round(x + to.x - from.x), y: Math.round(y + to.y - from.y) },
          ]),
        );
        view.hold();
        canvas.moveNodes(centres);
      },
      (moved) => {
        spent.current = moved;
        if (moved) send("move", { places: [...centres].map(([id, { x, y }]) => [id, x, y]) });
      },
    );
  }

  function moveCursor(node: SceneNode, row: number) {
    setCursor({ node: node.id, row });
    setUnfolded(row >= 0 && node.shown < node.count ? node.id : null);
    const y = node.y - node.height / 2 + node.rowTop + (row + 0.5) * node.rowHeight;
    view.reveal({ x: node.x, y }, view.transform.k < 0.5 ? LEGIBLE : 0);
  }

  /** Act on a key, and say whether it meant anything here. */
  function onKey({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
    if (ctrlKey || metaKey || !nodes.length) return false;
    const index = nodes.findIndex(({ id }) => id === cursor?.node);
    const [node, row] = [nodes[index], cursor?.row ?? -1];
    const sideways = key === "ArrowRight" ? 1 : key === "ArrowLeft" ? -1 : 0;
    if (key === "Escape") click(undefined, -1, false);
    else if (!node) return key.startsWith("Arrow") && (moveCursor(nodes[0], -1), true);
    else if (node.plot && values.onKey(node, row, key, shiftKey)) return true;
    else if (sideways && shiftKey && row >= 0)
      weigh(node, row, (probability(index, row) || 0) + sideways * NUDGE);
    else if (sideways) moveCursor(nodes.at((index + sideways) % nodes.length)!, -1);
    else if (key === "ArrowDown") moveCursor(node, node.plot ? 0 : Math.min(row + 1, node.states.length - 1));
    else if (key === "ArrowUp") moveCursor(node, Math.max(row - 1, -1));
    else if (key === "Enter" || key === " ") click(node, row, shiftKey);
    else if (key === "ContextMenu" || (key === "F10" && shiftKey)) {
      const { left, top } = canvas.element.getBoundingClientRect();
      const [x, y] = view.transform.apply([node.x, node.y]);
      openMenu(node, left + x, top + y);
    } else return false;
    return true;
  }

  const handlers = {
    onPointerDownCapture: () => void (spent.current = true),
    onPointerDown(event: PointerEvent) {
      spent.current = false;
      const { node, row } = hit(event);
      if (!node || event.button !== 0) return;
      const left = node.x - node.width / 2 + node.bar[0];
      if (node.plot && row >= 0) values.press(event, node, (moved) => (spent.current = moved));
      else if (row >= 0 && view.toScene(event).x >= left - 2) dragBar(event, node, row, left);
      else dragNodes(event, node);
    },
    onClick(event: MouseEvent) {
      const { node, row } = hit(event);
      if (!onDrawing(event) || (spent.current && event.detail > 0)) return;
      const onFooter = node && (event.target as Element).closest("[data-fold]");
      setUnfolded(onFooter && unfolded !== node.id ? node.id : null);
      if (onFooter) return;
      if (node) setCursor({ node: node.id, row });
      if (node?.plot && row >= 0) values.click(event, node);
      else click(node, row, event.shiftKey);
    },
    onPointerMove: (event: PointerEvent) => values.hover(event, hit(event).node),
    onPointerLeave: (event: PointerEvent) => values.hover(event, undefined),
    onContextMenu(event: MouseEvent) {
      const { node } = hit(event);
      if (!node) return;
      event.preventDefault();
      event.stopPropagation();
      openMenu(node, event.clientX, event.clientY);
    },
    onKeyDown(event: KeyboardEvent) {
      // On a continuous node's value, 0 and the minus sign begin a number, and do not zoom.
      const isTyping = cursor?.row === 0 && /^[-0]$/.test(event.key) && nodes.find(({ id }) => id === cursor.node)?.plot;
      if (event.target !== event.currentTarget || !((!isTyping && view.onKey(event)) || onKey(event))) return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
  const place = menuPlace.current;
  const close = () => ((menuPlace.current = null), setItems([]));
  const menu = place && items.length > 0 && (
    <Popover label="Node" blocks={items} anchor={() => place} onClose={close} />
  );
  return { cursor, setCursor, unfolded, handlers, menu };
}
