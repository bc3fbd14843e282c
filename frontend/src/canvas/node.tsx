import { Component } from "preact";
import type { Measures, NodeLook, SceneNode } from "../state";

/** How much of a node can be read at the present scale. */
export type Detail = "rows" | "title" | "shape";

export interface NodeProps {
  node: SceneNode;
  index: number;
  /** The start of the ids of its elements. */
  prefix: string;
  measures: Measures;
  detail: Detail;
  look: NodeLook | undefined;
  selected: boolean;
  /** The row that has the keyboard's cursor: -1 for the title. */
  cursor: number | undefined;
  /** For each row: its probability, prior and error, with NaN for what is not known. */
  numbers: number[][];
  percentages: boolean;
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

export class NodeView extends Component<NodeProps> {
  shouldComponentUpdate(next: NodeProps): boolean {
    const summary = ({ node, measures, ...rest }: NodeProps) => JSON.stringify(rest);
    const reshaped =
      next.node !== this.props.node &&
      JSON.stringify(next.node) !== JSON.stringify(this.props.node);
    return reshaped || summary(next) !== summary(this.props);
  }

  render({ node, index, prefix, measures, detail, look, selected, cursor }: NodeProps) {
    const { width, height, shape } = node;
    const styles = [shape, ...(look?.styles ?? []), ...(selected ? ["selected"] : [])];
    const hasRows = shape === "bars" && detail === "rows";
    const isVariable = typeof node.id === "string";
    return (
      <g
        id={`${prefix}-${index}`}
        class={`pgm-node ${styles.map((style) => `pgm-${style}`).join(" ")}`}
        transform={`translate(${node.x - width / 2} ${node.y - height / 2})`}
        role="group"
        aria-label={[node.label, ...(look?.styles ?? []), look?.note].filter(Boolean).join(", ")}
        data-node={index}
        data-variable={isVariable ? node.id : undefined}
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
        {shape === "ellipse" ? (
          <ellipse
            class="pgm-shape"
            cx={width / 2}
            cy={height / 2}
            rx={width / 2}
            ry={height / 2}
          />
        ) : (
          <rect class="pgm-shape" width={width} height={height} rx={shape === "square" ? 1 : 4} />
        )}
        {hasRows && <path class="pgm-rule" d={`M1,${measures.header}h${width - 2}`} />}
        {hasRows && (
          <text class="pgm-title" x={measures.padding} y={16}>
            {node.title}
          </text>
        )}
        {hasRows && node.states.map((_, row) => stateRow(this.props, row))}
        {hasRows && node.footer && (
          <text class="pgm-aside" x={measures.padding} y={height - 8}>
            {node.footer}
          </text>
        )}
        {!hasRows && shape !== "square" && detail !== "shape" && centredTitle(node)}
        {look?.note && (
          <text class="pgm-note" x={width} y={-6}>
            {look.note}
          </text>
        )}
      </g>
    );
  }
}

function centredTitle({ shape, title, detail, width, height }: SceneNode) {
  if (shape === "bars") {
    const size = Math.min(40, (1.6 * width) / title.length);
    return (
      <text class="pgm-title pgm-centred" x={width / 2} y={height / 2 + size / 3} font-size={size}>
        {title}
      </text>
    );
  }
  const y = height / 2 + (detail ? -3 : 4);
  return (
    <>
      <text class="pgm-title pgm-centred" x={width / 2} y={y}>
        {title}
      </text>
      {detail && (
        <text class="pgm-aside pgm-centred" x={width / 2} y={y + 15}>
          {detail}
        </text>
      )}
    </>
  );
}

function stateRow(
  { node, index, prefix, measures, look, cursor, numbers, percentages }: NodeProps,
  row: number,
) {
  const [probability, prior, error] = numbers[row];
  const state = node.states[row];
  const left = node.width - measures.padding - measures.bar;
  const at = (share: number) => left + measures.bar * Math.max(0, Math.min(1, share));
  const known = probability >= 0;
  const shown =
    known && percentages ? percentage(probability) : known && probability === 1 ? "✓" : "";
  const ruledOut = look?.ruled_out.includes(row);
  const styles = {
    chosen: look?.observed === row,
    sampled: look?.sampled === row,
    "ruled-out": ruledOut,
    cursor: cursor === row,
  };
  const classes = Object.entries(styles)
    .map(([style, on]) => (on ? ` pgm-${style}` : ""))
    .join("");
  return (
    <g
      id={`${prefix}-${index}-${row}`}
      class={`pgm-state${classes}`}
      transform={`translate(0 ${measures.header + 3 + row * measures.row})`}
      role="button"
      aria-pressed={styles.chosen}
      aria-description={`${node.label}${ruledOut ? ", ruled out" : ""}`}
      data-row={row}
      data-state={state}
      data-probability={known ? probability.toFixed(6) : undefined}
    >
      <rect class="pgm-hit" x={1} width={node.width - 2} height={measures.row} />
      <text class="pgm-state-name" x={measures.padding} y={13}>
        {node.rows[row]}
      </text>
      <text class="pgm-percentage" x={left - 5} y={13}>
        {shown}
      </text>
      <rect class="pgm-track" x={left} y={4} width={measures.bar} height={10} />
      <rect
        class="pgm-fill"
        x={left}
        y={4}
        width={known ? at(probability) - left : 0}
        height={10}
      />
      {error > 0 && known && (
        <path
          class="pgm-band"
          d={`M${at(probability - error)},6v6m0,-3H${at(probability + error)}m0,-3v6`}
        />
      )}
      {prior >= 0 && (
        <path class="pgm-prior" data-prior={prior.toFixed(6)} d={`M${at(prior)},2v14`} />
      )}
      {state !== node.rows[row] && <title>{state}</title>}
    </g>
  );
}
