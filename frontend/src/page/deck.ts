// The card of `explain` with no kernel: its steps as widgets/explain/deck.py recorded them.
import type { Block, Frame, NodeId, Page } from "../state";
import { LocalModel, row, text } from "./local";

type Slide = Pick<Page, "bars" | "marks" | "panel"> & Pick<Frame, "badge"> & { scene: number; position: number };

export interface DeckContent {
  kind: "deck";
  scenes: Page["scene"][];
  slides: Slide[];
  /** The card's own step, at which it opens in a document. A file opens at the start. */
  position: number;
  /** Which steps are left out. */
  notes: string[];
}

export class Deck extends LocalModel {
  onAddress?: (address: string) => void;
  private at: number;

  constructor(private content: DeckContent) {
    super();
    [this.at, this.open] = [this.slideOf(content.position), "Step"];
  }

  visit(address: string) {
    this.at = this.slideOf(+(address.match(/^#step:(\d+)$/)?.[1] ?? 0));
  }

  /** Act on a key, and say whether it meant anything here. A presenter's clicker sends Page Down. */
  onKey({ key, shiftKey }: KeyboardEvent): boolean {
    const moves: Record<string, number | undefined> = {
      ArrowRight: 1,
      PageDown: 1,
      " ": shiftKey ? -1 : 1,
      ArrowLeft: -1,
      PageUp: -1,
      Home: -Infinity,
      End: Infinity,
    };
    if (moves[key]) this.change(() => this.go(this.at + moves[key]!));
    return Boolean(moves[key]);
  }

  private slideOf(position: number): number {
    return Math.max(0, this.content.slides.findLastIndex((slide) => slide.position <= position));
  }

  private go(slide: number) {
    this.at = Math.max(0, Math.min(slide, this.content.slides.length - 1));
    this.onAddress?.(`#step:${this.content.slides[this.at].position}`);
  }

  protected searchable(): [string, NodeId][] {
    const scene = this.content.scenes[this.content.slides[this.at].scene];
    return scene?.kind === "graph" ? scene.nodes.map(({ label, id }) => [label, id]) : [];
  }

  protected describe(): Partial<Page> {
    const { scenes, slides, notes } = this.content;
    const { bars, marks, panel, badge, position } = slides[this.at];
    const [scene, last] = [scenes[slides[this.at].scene], slides.length - 1];
    const move = (label: string, icon: string, to: number): Block =>
      this.button(label, () => this.go(to), { icon, disabled: to === this.at || !slides[to] });
    const moves = [
      move("First step", "first", 0),
      move("Back", "back", this.at - 1),
      move("Step", "step", this.at + 1),
      move("Last step", "last", last),
    ];
    // At the start, and wherever the next step is not the next slide.
    const warns = !this.at || this.at === last || slides[this.at + 1].position > position + 1;
    const omissions = warns ? notes.map((text) => ({ text, tone: "info", actions: [] })) : [];
    const jump = (to: number) => this.go(this.slideOf(to));
    return {
      scene: scene?.kind === "graph" ? this.moved(scene) : scene,
      bars,
      marks: marks && "selection" in marks ? { ...marks, selection: this.selection } : marks,
      panel,
      controls: [row(moves), this.number("Go to step", position, jump, { step: 1 })],
      frame: {
        question: [],
        tools: [],
        status: [text(`← → through ${last} steps`, "muted")],
        badge,
        banners: [...this.notices, ...omissions],
        tabs: ["Step"],
        open: this.open,
      },
    };
  }
}
