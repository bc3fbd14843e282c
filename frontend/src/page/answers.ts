// The card of `show` with no kernel. Its content comes from widgets/show/answering.py.
import type { Block, NodeId, NodeLook, PackedGraph, Page } from "../state";
import { unpacked } from "../unpacking";
import {
  describe,
  type Finding,
  type Findings,
  fromAddress,
  probabilityText,
  steered,
  toAddress,
  toggled,
  type Variable,
  withFinding,
} from "./findings";
import { type Banner, LocalModel, row, text } from "./local";
import { load, type Program } from "./program";

type Entries = [variable: number, finding: Finding][];

export interface AnswersContent {
  kind: "answers";
  scene: PackedGraph;
  /** The same, laid out for a phone. */
  narrow: PackedGraph | null;
  variables: (Variable & { title: string; comment: string; intervened: boolean; tables: Block[] })[];
  program: Program;
  directed: boolean;
  findings: Entries;
  cases: [name: string, findings: Entries][];
  notes: string[];
  selection: NodeId[];
}

interface Answer {
  logZ: number;
  /** Null where the findings are impossible. */
  marginals: number[][] | null;
  conflict: number[];
}

const NARROWING_MS = 400;
const MOST_NAMED = 8;
const MOST_RETRACTIONS = 4;
const MOST_WEIGHED_STATES = 30;
const HINT = "Click a state to observe it, and again to retract. Drag a bar for soft evidence.";

export class Answers extends LocalModel {
  findings!: Findings;
  answer!: Answer;
  /** Hears each new address, where the page has the address bar to itself. */
  onAddress?: (address: string) => void;
  private run: ReturnType<typeof load>;
  private numbers: Map<NodeId, number>;
  private prior: Answer;
  private lastMarginals: number[][];
  private rulesOut = false;
  private chosenCase = "";

  constructor(private content: AnswersContent) {
    super();
    this.run = load(content.program);
    this.numbers = new Map(content.variables.map(({ name }, variable) => [name, variable]));
    this.prior = this.solve(new Map());
    this.lastMarginals = this.prior.marginals!;
    this.selection = content.selection;
    this.enter(new Map(content.findings));
    Object.assign(this.gestures, {
      click: (click: { node: NodeId | null; state: string | null; shift: boolean }) =>
        this.click(click.node, click.state, click.shift),
      weigh: (drag: { node: string; state: string; probability: number }) =>
        this.weigh(drag.node, drag.state, drag.probability),
      menu: ({ node }: { node: NodeId }) => this.tell({ type: "menu", node, items: this.menu(node) }),
    });
  }

  get address(): string {
    return toAddress(this.content.variables, this.findings);
  }

  /** Show the findings in an address, or the author's if it holds none. */
  visit(address: string) {
    const { variables, findings } = this.content;
    const read = fromAddress(variables, address) ?? { findings: new Map(findings), unread: [] };
    for (const [variable, finding] of read.findings) {
      if (!variables[variable].intervened) continue;
      read.findings.delete(variable);
      read.unread.push(describe(variables[variable], finding));
    }
    if (toAddress(variables, read.findings) !== this.address) this.enter(read.findings, false);
    if (read.unread.length)
      this.notify(`Left out of the link, as not fitting this model: ${listing(read.unread)}.`, "warning");
  }

  protected searchable(): [string, NodeId][] {
    return this.content.variables.flatMap(({ name, title }): [string, NodeId][] => [
      [name, name],
      [title, name],
    ]);
  }

  private likelihoods(findings: Findings): number[][] {
    return this.content.variables.map(
      ({ states }, variable) => findings.get(variable)?.likelihoods ?? states.map(() => 1),
    );
  }

  private solve(findings: Findings): Answer {
    const { logZ, marginals } = this.run(this.likelihoods(findings));
    if (logZ > -Infinity) return { logZ, marginals: marginals(), conflict: [] };
    return { logZ, marginals: null, conflict: this.narrowed([...findings]).map(([at]) => at) };
  }

  /** Drop ever smaller groups of findings, for as long as the rest are still impossible. */
  private narrowed(needed: Entries): Entries {
    const deadline = performance.now() + NARROWING_MS;
    for (let group = needed.length >> 1; group; group = group > 1 ? (group + 1) >> 1 : 0)
      for (let first = 0; first < needed.length && performance.now() < deadline; ) {
        const rest = needed.toSpliced(first, group);
        if (this.run(this.likelihoods(new Map(rest))).logZ === -Infinity) needed = rest;
        else first += group;
      }
    return needed;
  }

  private enter(findings: Findings, announces = true) {
    this.findings = findings;
    this.answer = findings.size ? this.solve(findings) : this.prior;
    this.lastMarginals = this.answer.marginals ?? this.lastMarginals;
    if (announces) this.onAddress?.(this.address);
  }

  private find(variable: number, finding?: Finding) {
    const { name, intervened } = this.content.variables[variable];
    if (intervened) this.notify(`${name} is set by an intervention, so it takes no finding.`);
    else this.enter(withFinding(this.findings, variable, finding));
  }

  private click(node: NodeId | null, state: string | null, shift: boolean) {
    this.selection = node === null ? [] : [node];
    const variable = this.numbers.get(node ?? -1);
    if (variable === undefined) return;
    if (state === null) return void (this.open = "Details");
    const [known, finding] = [this.content.variables[variable], this.findings.get(variable)];
    this.find(variable, toggled(known, finding, known.states.indexOf(state), shift || this.rulesOut));
  }

  private weigh(name: string, state: string, target: number): void {
    const variable = this.numbers.get(name)!;
    const [finding, marginal] = [this.findings.get(variable), this.answer.marginals?.[variable]];
    const { states } = this.content.variables[variable];
    const soft = marginal && steered(marginal, finding, states.indexOf(state), target);
    this.selection = [name];
    if (soft) this.find(variable, soft);
    else if (finding) (this.find(variable), this.weigh(name, state, target));
    else if (marginal) this.notify(`No evidence on ${name} can change the probability of ${state}.`);
  }

  private menu(node: NodeId): Block[] {
    const variable = this.numbers.get(node);
    if (variable === undefined) return [];
    const details = this.button("Details", () => this.click(node, null, false));
    return this.findings.has(variable) ? [this.button("Retract", () => this.find(variable)), details] : [details];
  }

  protected describe(): Partial<Page> {
    const { scene, notes } = this.content;
    const possible = this.answer.marginals !== null;
    return {
      scene: this.moved(scene),
      bars: {
        probs: this.rows(this.lastMarginals),
        priors: this.findings.size ? this.rows(this.prior.marginals!) : null,
        errors: null,
        percentages: true,
        stale: !possible,
      },
      marks: { nodes: this.looks(), edges: {}, added: [], arrows: [], selection: this.selection },
      controls: this.controls(),
      frame: {
        question: [this.clearButton(), ...(this.content.cases.length ? [this.caseMenu()] : [])],
        tools: [],
        status: this.status(),
        badge: possible ? { text: "exact", tone: "good", help: "" } : { text: "no answer", tone: "error", help: "" },
        banners: [
          ...this.notices,
          ...(possible ? [] : [this.impossibility()]),
          ...notes.map((text) => ({ text, tone: "info", actions: [] })),
        ],
        tabs: ["Findings", "Details"],
        open: this.open,
      },
      panel: this.open === "Findings" ? this.findingList() : this.open ? this.details() : [],
    };
  }

  private rows(marginals: number[][]): DataView {
    const drawn = unpacked(this.content.scene).nodes.flatMap(({ id, states }) =>
      states.map((_, row) => marginals[this.numbers.get(id)!][row]),
    );
    return new DataView(Float64Array.from(drawn).buffer);
  }

  private looks(): Record<number, NodeLook> {
    const looks: Record<number, NodeLook> = {};
    this.content.scene.nodes.forEach(({ id }, index) => {
      const variable = this.numbers.get(id) ?? -1;
      const plain = { observed: -1, sampled: -1, ruled_out: [], note: "" };
      if (this.content.variables[variable]?.intervened)
        looks[index] = { ...plain, styles: ["intervened"], note: "do" };
      if (!this.findings.has(variable)) return;
      const { kind, likelihoods } = this.findings.get(variable)!;
      const conflicting = this.answer.conflict.includes(variable) ? ["conflicting"] : [];
      looks[index] =
        kind === "observed"
          ? { ...plain, styles: [...conflicting, "observed"], observed: likelihoods.indexOf(1) }
          : {
              ...plain,
              styles: [...conflicting, "weighted"],
              ruled_out: [...likelihoods.keys()].filter((row) => !likelihoods[row]),
              note: kind === "soft" ? "soft" : "",
            };
    });
    return looks;
  }

  private clearButton(): Block {
    return this.button("Clear", () => this.enter(new Map()), {
      help: "Retract all evidence",
      disabled: !this.findings.size,
      group: "question",
    });
  }

  private controls(): Block[] {
    const blocks = [
      this.button("Rule out", () => (this.rulesOut = !this.rulesOut), {
        help: "Make a click rule a state out, as Shift does",
        pressed: this.rulesOut,
      }),
    ];
    if (this.onAddress)
      blocks.push(this.button("Copy link", () => this.copyLink(), { help: "A link to these findings", group: "file" }));
    return blocks;
  }

  private caseMenu(): Block {
    const cases = new Map(this.content.cases);
    const isShown = (name: string) =>
      cases.get(name)?.length === this.findings.size &&
      cases.get(name)!.every(([at, finding]) => JSON.stringify(finding) === JSON.stringify(this.findings.get(at)));
    const show = (name: string) => this.enter(new Map(cases.get((this.chosenCase = name))));
    const options = ["", ...cases.keys()].map((value) => ({
      value,
      label: value || "Case…",
      disabled: !value,
      help: "",
    }));
    const value = [this.chosenCase, ...cases.keys()].find(isShown) ?? "";
    return { kind: "Select", ...this.control("Case", show, "Switch to a saved case"), value, options, group: "question" };
  }

  private async copyLink() {
    const link = new URL(this.address, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      this.change(() => this.notify("The link to these findings is copied."));
    } catch {
      this.change(() => this.notify(`The browser would not copy it. The link is ${link}`));
    }
  }

  private status(): Block[] {
    const { logZ, marginals } = this.answer;
    // Likelihoods have no fixed scale, so soft evidence has no probability.
    if (!marginals || [...this.findings.values()].some(({ kind }) => kind === "soft")) return [];
    const partition = `log Z = ${+logZ.toFixed(4)}`;
    // A reader who has never seen a card must learn that it can be clicked.
    const hint = text("Click a state to observe it.", "muted");
    if (!this.findings.size) return this.content.directed ? [hint] : [text(partition), hint];
    return [text(`P(evidence) = ${probabilityText(logZ - this.prior.logZ)}`, "plain", partition)];
  }

  private described(variable: number): string {
    return describe(this.content.variables[variable], this.findings.get(variable)!);
  }

  private retraction(variable: number, icon = ""): Block {
    const label = `Retract ${this.content.variables[variable].name}`;
    return this.button(label, () => this.find(variable), { icon });
  }

  private impossibility(): Banner {
    const { conflict } = this.answer;
    const verb = ["cannot hold", "cannot both hold"][conflict.length - 1] ?? "cannot all hold";
    const named = listing(conflict.map((variable) => this.described(variable)));
    return {
      text: `The evidence is impossible: ${named} ${verb} in this model.`,
      tone: "error",
      actions: conflict.slice(-MOST_RETRACTIONS).map((variable) => this.retraction(variable)),
    };
  }

  private findingList(): Block[] {
    const rows = [...this.findings.keys()].map((variable) =>
      row([this.retraction(variable, "close"), text(this.described(variable))]),
    );
    return rows.length ? rows : [text(HINT, "muted")];
  }

  private details(): Block[] {
    const variable = this.numbers.get(this.selection.at(-1) ?? -1);
    if (variable === undefined) return [text("Click a node's name to see its details.", "muted")];
    const { name, states, title, comment, intervened, tables } = this.content.variables[variable];
    const about = [text(name, "heading"), ...[title, comment].filter(Boolean).map((words) => text(words))];
    if (intervened || states.length > MOST_WEIGHED_STATES) return [...about, ...tables];
    const likelihoods = this.findings.get(variable)?.likelihoods ?? states.map(() => 1);
    const fields = states.map((state, at) => {
      const weigh = (value: number) => this.find(variable, { kind: "soft", likelihoods: likelihoods.with(at, value) });
      return this.number(`Likelihood of ${state}`, +likelihoods[at].toPrecision(6), weigh, {});
    });
    return [...about, ...tables, text("Soft evidence", "heading"), ...fields];
  }
}

function listing(items: string[]): string {
  const words = items.length > MOST_NAMED ? [...items.slice(0, MOST_NAMED), `${items.length - MOST_NAMED} more`] : items;
  return new Intl.ListFormat("en-GB").format(words);
}
