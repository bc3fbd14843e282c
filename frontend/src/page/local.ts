// Stands in for the kernel: it holds what the card paints, and hears the card's gestures.
import type { Model } from "../messages";
import type { Block, Blocks, Frame, NodeId, PackedGraph, Page, ToolbarGroup } from "../state";

type Listener = (...parts: any[]) => void;
type Action = (...values: any[]) => void;
export type Banner = Frame["banners"][number];

export const text = (text: string, style = "plain", help = ""): Block => ({ kind: "Text", text, style, help });
export const row = (blocks: Block[]): Block => ({ kind: "Row", blocks, group: "run" });

export abstract class LocalModel implements Model {
  protected selection: NodeId[] = [];
  protected open: string | null = null;
  /** Banners that last until the next gesture. */
  protected notices: Banner[] = [];
  private heard = 0;
  private places = new Map<NodeId, { x: number; y: number }>();
  private placed = new WeakMap<PackedGraph, PackedGraph>();
  private traits = new Map<string, unknown>();
  private listeners = new Map<string, Set<Listener>>();
  private actions = new Map<string, Action>();

  /** What the card shows. It is asked again after each gesture. */
  protected abstract describe(): Partial<Page>;

  /** What the search box finds, as [label, node]. */
  protected abstract searchable(): [string, NodeId][];

  protected gestures: Record<string, (payload: any) => void> = {
    control: ({ id, arguments: values }) => this.actions.get(id)?.(...values),
    tab: ({ title }) => (this.open = title),
    click: ({ node }) => (this.selection = node === null ? [] : [node]),
    move: ({ places }) => {
      for (const [node, x, y] of places) this.places.set(node, { x, y });
      this.placed = new WeakMap();
    },
    search: ({ text }) => {
      const wanted = text.trim().toLowerCase();
      const rank = (label: string) =>
        label === text ? -1 : label.toLowerCase().indexOf(wanted) + label.length / 1e6;
      const found = this.searchable().filter(([label]) => label.toLowerCase().includes(wanted));
      if (!found.length) return this.notify(`Nothing is called “${text}”.`, "error");
      this.reveal(found.reduce((a, b) => (rank(b[0]) < rank(a[0]) ? b : a))[1]);
    },
  };

  get(name: string) {
    return this.traits.get(name);
  }

  on(event: string, listener: Listener) {
    this.listeners.set(event, (this.listeners.get(event) ?? new Set()).add(listener));
  }

  off(event: string, listener: Listener) {
    this.listeners.get(event)?.delete(listener);
  }

  send({ gesture, payload }: { gesture: string; payload: object }) {
    // The card also reports its size and its view, which must not clear a notice.
    if (gesture in this.gestures) this.change(() => this.gestures[gesture](payload));
    this.set({ heard: ++this.heard });
  }

  set(traits: Partial<Page>) {
    const changed = Object.entries(traits).filter(([name, value]) => value !== this.get(`_page_${name}`));
    for (const [name, value] of changed) this.traits.set(`_page_${name}`, value);
    for (const [name] of changed) this.fire(`change:_page_${name}`);
  }

  change(act: () => void = () => {}) {
    this.notices = [];
    act();
    this.set(this.describe());
  }

  protected tell(message: object) {
    this.fire("msg:custom", message, []);
  }

  protected notify(text: string, tone = "info") {
    this.notices.push({ text, tone, actions: [] });
  }

  protected reveal(node: NodeId) {
    this.selection = [node];
    this.tell({ type: "reveal", node });
  }

  /** The scene with the nodes that the reader dragged in their new places. */
  protected moved(scene: PackedGraph): PackedGraph {
    if (!this.placed.has(scene)) {
      const nodes = scene.nodes.map((node) => ({ ...node, ...this.places.get(node.id) }));
      this.placed.set(scene, { ...scene, nodes });
    }
    return this.placed.get(scene)!;
  }

  protected control(label: string, action: Action, help = "") {
    this.actions.set(label, action);
    return { id: label, label, help, disabled: false, group: "run" as ToolbarGroup };
  }

  protected button(label: string, action: Action, more: Partial<Blocks["Button"]> = {}): Block {
    return { kind: "Button", ...this.control(label, action), icon: "", pressed: null, primary: false, ...more };
  }

  protected number(label: string, value: number, action: Action, more: Partial<Blocks["Number"]>): Block {
    const limits = { low: 0, high: null, step: null, slider: false };
    return { kind: "Number", ...this.control(label, action), value, ...limits, ...more };
  }

  private fire(event: string, ...parts: unknown[]) {
    for (const listener of [...(this.listeners.get(event) ?? [])]) listener(...parts);
  }
}
