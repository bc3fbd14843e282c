import { Component } from "preact";
import { areEqual } from "../equal";
import type { NodeLook, SceneNode } from "../state";
import { type Density, densityRows, meanRow, moments, smallDensity } from "./density";
import { textWidth, within } from "./lettering";

// Between a state's name and its number.
const GAP = 4;

/** How much of a node can be read at the present scale. */
export type Detail = "rows" | "title" | "shape";

export interface NodeProps {
  node: SceneNode;
  index: number;
  /** The start of the ids of its elements. */
  prefix: string;
  detail: Detail;
  look: NodeLook | undefined;
  selected: boolean;
  /** The row that has the keyboard's cursor: -1 for the title. */
  cursor: number | undefined;
  /** For each row: its probability, prior and error, with NaN for what is not known. */
  numbers: number[][];
  density: Density | undefined;
  percentages: boolean;
  /** A folded node shows all its states, over whatever lies below it. */
  unfolded: boolean;
}

/** Only certainty reads as 0% or 100%. */
export function percentage(probability: number): string {
  if (probability <= 0 || probability >= 1 - 1e-12) return probability <= 0 ? "0%" : "100%";
  return probability < 5e-4
    ? "<0.1%"
    : probability >= 0.9995
      ? ">99.9%"
      : `${(probability * 100).toFixed(1)}%`;
}

/** Painted again only when what it shows has changed. */
abstract class Steady<Props> extends Component<Props> {
  shouldComponentUpdate(next: Props): boolean {
    return !areEqual(next, this.props);
  }
}

export class NodeView extends Steady<NodeProps> {
  render({ node, index, prefix, detail, look, selected, cursor, numbers, unfolded, density, percentages }: NodeProps) {
    const { width, shape } = node;
    const styles = [shape, ...(node.dashed ? ["unobserved"] : []), ...(look?.styles ?? []), ...(selected ? ["selected"] : [])];
    if (node.compact) styles.push("compact");
    if (node.kind) styles.push(node.kind);
    const rows = unfolded ? [...node.states.keys()] : likeliest(numbers, node.shown);
    const height = node.height + (unfolded ? rows.length - node.shown : 0) * node.rowHeight;
    const hasRows = shape === "bars" && detail === "rows";
    const isVariable = typeof node.id === "string";
    const spread = density ?? (node.quantities && percentages && numbers.length ? moments(node.quantities, numbers) : undefined);
    const bars = hasRows && !node.plot && barPaths(node, rows.map((row) => numbers[row]));
    return (
      <g
        id={`${prefix}-${index}`}
        class={`pgm-node ${styles.map((style) => `pgm-${style}`).join(" ")}`}
        transform={`translate(${node.x - width / 2} ${node.y - node.height / 2})`}
        role="group"
        aria-label={[node.label, node.kind, node.dashed && "unobserved", ...(look?.styles ?? []), look?.note].filter(Boolean).join(", ")}
        data-node={index}
        data-variable={isVariable ? node.id : undefined}
        data-kind={node.plot ? "continuous" : node.kind || undefined}
        data-mean={spread && +spread.mean.toPrecision(7)}
        data-std={spread && +spread.std.toPrecision(7)}
        data-utility={node.kind === "utility" ? look?.amounts?.[0] : undefined}
        data-factor={isVariable ? undefined : node.id}
      >
        <title>{node.detail ? `${node.label}\n${node.detail}` : node.label}</title>
        {(selected || cursor === -1) && (
          <rect
            class={cursor === -1 ? "pgm-halo pgm-cursor" : "pgm-halo"}
            x={-4}
            y={-4}
            width={width + 8}
            height={height + 8}
            rx={shape === "ellipse" ? height / 2 + 4 : 7}
          />
        )}
        {unfolded ? (
          <rect class="pgm-shape" width={width} height={height} rx={node.kind ? 0 : 4} />
        ) : (
          <path class="pgm-shape" d={node.outline} />
        )}
        {hasRows && <path class="pgm-rule" d={`M1,${node.header}h${width - 2}`} />}
        {hasRows && (
          <text class="pgm-title" x={node.padding} y={node.header / 2 + 4} {...within(width - 2 * node.padding - (node.kind ? 22 : 0), node.title, true)}>
            {node.title}
          </text>
        )}
        {hasRows && !!look?.amounts?.length && (
          <text class="pgm-aside" text-anchor="end" x={width - node.padding} y={node.header / 2 + 4}>
            EU
            <title>The expected utility of each choice, if you commit to it now. The bars show how often the best policy makes it.</title>
          </text>
        )}
        {node.compact && bars}
        {hasRows && rows.map((row, place) => stateRow(this.props, row, place))}
        {!node.compact && bars}
        {hasRows && node.shown < node.count && footer(node, rows.length, unfolded)}
        {hasRows && node.plot && densityRows(node, `${prefix}-${index}`, density, look, cursor)}
        {hasRows && !node.plot && spread && meanRow(node, spread, rows.length + +(node.shown < node.count))}
        {shape === "bars" && detail === "title" && (node.plot ? smallDensity(node, density) : stackedBar(node, numbers))}
        {!hasRows && shape !== "square" && detail !== "shape" && centredTitle(node, look)}
        {look?.note && (
          <text class="pgm-note" x={look.note_left ? 0 : width} y={look.note_below ? height + 15 : -6} text-anchor={look.note_left ? "start" : "end"}>
            {look.note}
          </text>
        )}
      </g>
    );
  }
}

/** Of a folded node's states, the likeliest: by probability, and then by prior. */
export function likeliest(numbers: number[][], count: number): number[] {
  const rows = [...numbers.keys()];
  if (count >= rows.length) return rows;
  const lead = (a: number, b: number, column: number) => numbers[b][column] - numbers[a][column];
  rows.sort((a, b) => lead(a, b, 0) || lead(a, b, 1) || 0);
  return rows.slice(0, count).sort((a, b) => a - b);
}

function footer(node: SceneNode, place: number, unfolded: boolean) {
  const more = `${(node.count - place).toLocaleString("en")} more`;
  const y = node.rowTop + place * node.rowHeight;
  return (
    <g class="pgm-state" data-fold>
      <rect class="pgm-hit" x={1} y={y} width={node.width - 2} height={node.rowHeight} />
      <text class="pgm-aside" x={node.padding} y={y + node.rowHeight / 2 + 4}>
        {!unfolded ? `${more} ▾` : place < node.count ? `${more} ▴` : "Fold ▴"}
      </text>
    </g>
  );
}

/** The distribution of a node that is too small for its rows: its states side by side. */
function stackedBar({ width, height }: SceneNode, numbers: number[][]) {
  let left = 0;
  return numbers.map(([probability], row) => {
    const length = (probability || 0) * width;
    return (
      <rect
        class="pgm-fill"
        x={(left += length) - length}
        y={0.68 * height}
        width={length}
        height={0.32 * height}
        fill-opacity={[1, 0.2, 0.55][row % 3]}
      />
    );
  });
}

function centredTitle({ shape, title, detail, width, height }: SceneNode, look?: NodeLook) {
  if (shape === "bars") {
    const size = Math.min(40, 0.55 * height, (1.6 * width) / title.length);
    return (
      <text class="pgm-title pgm-centred" x={width / 2} y={0.34 * height + size / 3} font-size={size}>
        {title}
      </text>
    );
  }
  const y = height / 2 + (detail ? -3 : 4);
  return (
    <>
      <text class="pgm-title pgm-centred" x={width / 2} y={y} {...within(width - 12, title, true)}>
        {title}
      </text>
      {detail && (
        <text class={look?.amounts?.[0] ? "pgm-centred" : "pgm-aside pgm-centred"} x={width / 2} y={y + 15} {...within(width - 8, look?.amounts?.[0] ?? detail)}>
          {look?.amounts?.[0] ?? detail}
        </text>
      )}
    </>
  );
}

/** One path for all the bars, and one for each kind of mark: a repaint costs by the element. */
function barPaths({ bar: [left, top, length, thickness], rowTop, rowHeight, compact }: SceneNode, rows: number[][]) {
  const at = (share: number) => +(left + length * Math.max(0, Math.min(1, share))).toFixed(2);
  let [fills, bands, priors] = ["", "", ""];
  rows.forEach(([probability, prior, error], place) => {
    const y = rowTop + place * rowHeight + top;
    if (probability > 0) fills += `M${left},${y}H${at(probability)}v${thickness}H${left}z`;
    if (probability >= 0 && error > 0) {
      const [start, high] = [`M${at(probability - error)},${y + thickness / 2}`, at(probability + error)];
      bands += compact ? `${start}H${high}` : `${start}m0,-3v6m0,-3H${high}m0,-3v6`;
    }
    // Across a compact node's text, a tick would read as a digit or a comma.
    if (prior >= 0) priors += compact ? `M${left},${y + thickness - 0.5}H${at(prior)}` : `M${at(prior)},${y - 2}v14`;
  });
  return (
    <g class="pgm-bar-paths">
      <path class="pgm-fill" d={fills} />
      {bands && <path class="pgm-band" d={bands} />}
      <path class="pgm-prior" d={priors} />
    </g>
  );
}

function stateRow({ node, index, prefix, look, cursor, numbers, percentages }: NodeProps, row: number, place: number) {
  const [probability] = numbers[row];
  const known = probability >= 0;
  const shown = known && percentages ? percentage(probability) : probability === 1 ? "✓" : "";
  return (
    <StateRow
      {...{ node, row, place }}
      id={`${prefix}-${index}-${row}`}
      probability={known ? probability.toFixed(6) : undefined}
      figure={node.kind ? (look?.amounts?.[row] ?? "") : shown}
      chosen={look?.observed === row}
      sampled={look?.sampled === row}
      ruledOut={!!look?.ruled_out.includes(row)}
      hasCursor={cursor === row}
    />
  );
}

type RowProps = Record<"chosen" | "sampled" | "ruledOut" | "hasCursor", boolean> & {
  node: SceneNode;
  id: string;
  row: number;
  place: number;
  probability: string | undefined;
  /** Its percentage, or a decision's expected utility. */
  figure: string;
};

class StateRow extends Steady<RowProps> {
  render({ node, id, row, place, probability, figure, chosen, sampled, ruledOut, hasCursor }: RowProps) {
    const [state, name] = [node.states[row], node.rows[row]];
    const [left, top, length, thickness] = node.bar;
    // A transform would make each row a piece of its own for the browser's compositor.
    const y = node.rowTop + place * node.rowHeight;
    const baseline = y + node.rowHeight / 2 + 4;
    const room = node.percentageRight - node.padding - GAP - textWidth(figure.replace(/\d/g, "0"));
    const styles = ["state", chosen && "chosen", sampled && "sampled", ruledOut && "ruled-out", hasCursor && "cursor"];
    return (
      <g
        id={id}
        class={`pgm-${styles.filter(Boolean).join(" pgm-")}`}
        role="button"
        aria-pressed={chosen}
        aria-description={`${node.label}${ruledOut ? ", ruled out" : ""}`}
        data-row={row}
        data-state={state}
        data-utility={(node.kind && figure) || undefined}
        data-probability={probability}
      >
        <rect class="pgm-hit" x={1} y={y} width={node.width - 2} height={node.rowHeight} />
        {!node.compact && <rect class="pgm-track" x={left} y={y + top} width={length} height={thickness} />}
        <text class="pgm-state-name" x={node.padding} y={baseline} {...within(room, name, chosen)}>
          {name}
        </text>
        <text class="pgm-percentage" x={node.percentageRight} y={baseline}>
          {figure}
        </text>
        {state !== name && <title>{state}</title>}
      </g>
    );
  }
}
