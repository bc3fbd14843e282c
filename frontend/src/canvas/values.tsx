// Giving a continuous node a value: by a click or a drag on its axis, by the keys, or by typing.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Canvas } from "../extension";
import { useConnection, useMessage } from "../messages";
import type { NodeId, SceneNode } from "../state";
import { isLastTouched } from "../touched";
import { across, type Density, numberText } from "./density";
import { follow, paced } from "./drag";
import type { View } from "./view";

interface Typing {
  node: NodeId;
  text: string;
  /** The text is the first key of a number, and not a value to type over. */
  isBegun?: boolean;
  intervenes?: boolean;
}

export type Values = ReturnType<typeof useValues>;

const rounded = (value: number, { grain }: Density) => numberText(Math.round(value / grain) * grain, grain);
const part = ({ target }: Event) => (target as Element).closest("[data-role]")?.getAttribute("data-role");

export function useValues(canvas: Canvas, view: View, densityAt: (index: number) => Density | undefined) {
  const { model, send, root } = useConnection();
  const [typing, setTyping] = useState<Typing | null>(null);
  const [pointed, setPointed] = useState<{ node: SceneNode; x: number; text: string } | null>(null);
  // Keys may come faster than answers, so a nudge starts from the last one until there is news.
  const nudged = useRef<{ node: NodeId; value: number; time: number; stroke: number } | null>(null);
  const densityOf = (node: SceneNode) => densityAt(canvas.nodes.indexOf(node));
  const set = (node: NodeId, text: string, more = {}) => send("value", { node, text, ...more });

  /** Show the value under the pointer, and give it. */
  function point(event: MouseEvent, node: SceneNode, density: Density): string {
    const [left, , width] = node.plot!;
    const share = (view.toScene(event).x - node.x + node.width / 2 - left) / width;
    const { low, high, grain } = density;
    const text = rounded(Math.min(Math.max(low + share * (high - low), low + grain / 2), high - grain / 2), density);
    setPointed({ node, text, x: across(node, density, +text) });
    return text;
  }

  function type(node: SceneNode, more: Partial<Typing> = {}) {
    const density = densityOf(node);
    setTyping({ node: node.id, text: density?.std === 0 ? String(density.mean) : "", ...more });
  }
  useMessage("ask-value", ({ node: id, intervenes }) => {
    const node = canvas.nodes.find((candidate) => candidate.id === id);
    if (node && isLastTouched(root)) type(node, { intervenes });
  });

  function done(text: string | undefined, byKey: boolean) {
    const isNews = typing!.isBegun || typing!.intervenes || text !== typing!.text;
    if (text !== undefined && (isNews || (byKey && text))) set(typing!.node, text, { intervenes: !!typing!.intervenes });
    setTyping(null);
    if (byKey) canvas.element.focus({ preventScroll: true });
  }

  function place(node: SceneNode, x: number, y: number) {
    const [left, top] = view.transform.apply([node.x - node.width / 2 + x, node.y - node.height / 2 + y]);
    return { left: `${left}px`, top: `${top}px` };
  }
  const typedOn = typing && canvas.nodes.find(({ id }) => id === typing.node);
  const { k } = view.transform;

  return {
    hover(event: PointerEvent, node: SceneNode | undefined) {
      if (event.buttons) return;
      const density = node?.plot && part(event) === "density" && densityOf(node);
      if (density) point(event, node, density);
      else if (pointed) setPointed(null);
    },
    press(down: PointerEvent, node: SceneNode, onEnd: (moved: boolean) => void) {
      const density = densityOf(node);
      if (!density || part(down) !== "density") return;
      let text = "";
      const sending = paced(model, () => set(node.id, text, { stroke: down.timeStamp }));
      follow(
        down,
        (event) => ((text = point(event, node, density)), sending.request()),
        (moved) => (onEnd(moved), sending.flush(), moved && setPointed(null)),
      );
    },
    click(event: MouseEvent, node: SceneNode) {
      const density = densityOf(node);
      if (part(event) === "retract") set(node.id, "");
      else if (part(event) === "density" && density) send("click", { node: node.id, state: point(event, node, density) });
      else type(node);
    },
    /** Act on a key, and say whether it meant anything here. */
    onKey(node: SceneNode, row: number, key: string, shift: boolean): boolean {
      const density = densityOf(node);
      const sideways = shift ? { ArrowLeft: -1, ArrowRight: 1 }[key] : undefined;
      if (/^[-\d.]$/.test(key)) type(node, { text: key, isBegun: true });
      else if (row < 0) return false;
      else if (key === "Enter" || key === " ") type(node);
      else if (key === "Delete" || key === "Backspace") set(node.id, "");
      else if (sideways && density) {
        const [last, time] = [nudged.current, performance.now()];
        const from = last?.node === node.id && time - last.time < 500 ? last : { value: density.mean, stroke: time };
        const text = rounded(from.value + sideways * density.grain, density);
        nudged.current = { node: node.id, value: +text, time, stroke: from.stroke };
        set(node.id, text, { stroke: from.stroke });
      } else return false;
      return true;
    },
    layer: typedOn ? (
      <ValueBox
        key={typing}
        label={typing.intervenes ? `Set ${typedOn.label} to` : `Value of ${typedOn.label}`}
        typing={typing}
        style={{ ...place(typedOn, typedOn.width / 2, typedOn.rowTop + typedOn.rowHeight / 2), width: `${Math.max(90, (typedOn.width - 8) * k)}px` }}
        onDone={done}
      />
    ) : (
      pointed && (
        <div class="pgm-pointed-value" style={{ ...place(pointed.node, pointed.x, pointed.node.plot![1]), height: `${(pointed.node.height - pointed.node.plot![1]) * k}px` }}>
          <span>{pointed.text}</span>
        </div>
      )
    ),
  };
}

interface BoxProps {
  label: string;
  typing: Typing;
  style: Record<string, string>;
  /** Called once: with the text, or with undefined after Escape. */
  onDone(text: string | undefined, byKey: boolean): void;
}

function ValueBox({ label, typing, style, onDone }: BoxProps) {
  const input = useRef<HTMLInputElement>(null);
  const isDone = useRef(false);
  useLayoutEffect(() => {
    input.current!.focus({ preventScroll: true });
    input.current!.setSelectionRange(typing.isBegun ? 1 : 0, typing.text.length);
  }, []);
  function finish(text: string | undefined, byKey: boolean) {
    if (!isDone.current) ((isDone.current = true), onDone(text, byKey));
  }
  return (
    <input
      class="pgm-value-box"
      ref={input}
      style={style}
      aria-label={label}
      placeholder="a number"
      autocomplete="off"
      defaultValue={typing.text}
      onBlur={({ currentTarget }) => finish(currentTarget.value.trim(), false)}
      onKeyDown={(event) => {
        event.stopPropagation();
        if (event.key === "Escape") finish(undefined, true);
        else if (event.key === "Enter" && !event.isComposing) finish(event.currentTarget.value.trim(), true);
      }}
    />
  );
}
