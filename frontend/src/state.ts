// What Python sends: see encoding.py and page.py in pgm_widgets/widgets/shell.

export type NodeId = string | number;

export interface Point {
  x: number;
  y: number;
}

/** A node's x and y are its centre. */
export interface SceneNode extends Point {
  id: NodeId;
  label: string;
  title: string;
  shape: "bars" | "ellipse" | "box" | "square";
  /** A decision has square corners, and a utility is a hexagon. */
  kind: "" | "decision" | "utility";
  states: string[];
  rows: string[];
  detail: string;
  width: number;
  height: number;
  /** Its bars lie behind its text. */
  compact: boolean;
  /** It is unobserved. */
  dashed: boolean;
  /** How many states it has, and how many of them have a row while it is folded. */
  count: number;
  shown: number;
  header: number;
  padding: number;
  rowTop: number;
  rowHeight: number;
  /** A full bar's left, top, width and height, within its row. */
  bar: [number, number, number, number];
  /** Its rim, as a path from its top left corner. */
  outline: string;
  percentageRight: number;
  /** Of a continuous node: the left, top, width and height of its curves. */
  plot: [number, number, number, number] | null;
  /** What its states stand for, if they are numbers or intervals. */
  quantities: { middles: number[]; widths: number[] } | null;
}

/** Its ends are indices into the scene's nodes. */
export interface Link {
  source: number;
  target: number;
  bend: number;
}

export interface SceneEdge extends Link {
  directed: boolean;
  label: string;
  dashed: boolean;
  weight: number;
  two_headed: boolean;
}

export interface GraphScene {
  kind: "graph";
  nodes: SceneNode[];
  edges: SceneEdge[];
}

type OwnPart = "id" | "label" | "title" | "detail" | "x" | "y";

/** A graph as it is sent: what many nodes or edges have in common is a form, which they name by its index. */
export interface PackedGraph {
  kind: "graph";
  nodes: (Pick<SceneNode, OwnPart> & { form: number })[];
  nodeForms: Omit<SceneNode, OwnPart>[];
  /** The source, target and form of each edge in turn. */
  edges: number[];
  edgeForms: Omit<SceneEdge, "source" | "target">[];
}

export interface GraphBars {
  probs: DataView;
  priors: DataView | null;
  errors: DataView | null;
  /** Of the continuous nodes: `Curves` in pgm_widgets/views/densities.py. */
  readings?: DataView;
  heights?: DataView;
  percentages: boolean;
  stale: boolean;
}

export interface NodeLook {
  styles: string[];
  observed: number;
  sampled: number;
  ruled_out: number[];
  note: string;
  note_left?: boolean;
  note_below?: boolean;
  /** Expected utilities: in the place of a decision's percentages, or of a utility's detail. */
  amounts?: string[];
}

export interface GraphMarks {
  nodes: Record<number, NodeLook | undefined>;
  edges: Record<number, string | undefined>;
  added: Link[];
  arrows: Link[];
  selection: NodeId[];
}

export interface GridScene {
  kind: "grid";
  name: string;
  rows: number;
  columns: number;
  states: string[];
  colours: string[];
}

export interface GridBars {
  best: DataView;
  /** An assignment has neither of these: each cell has the colour of its `best`. */
  pixels?: DataView;
  permille?: DataView;
  percentages: boolean;
}

export interface GridMarks {
  findings: DataView;
  lit: number[];
  conflicting: number[];
  selected: number[];
}

export interface Custom {
  type: string;
  data: unknown;
}

export interface Figure {
  data: object[];
  layout: object;
}

export type ToolbarGroup = "mode" | "run" | "view" | "file" | "question";

interface Control {
  group: ToolbarGroup;
  id: string;
  label: string;
  help: string;
  disabled: boolean;
}

export type Blocks = {
  Text: { text: string; style: string; help: string };
  Formula: { tex: string };
  Table: { columns: string[]; rows: string[][]; caption: string; labels: number; lit: number[] };
  Plot: { figure: Figure; height: number; id?: string };
  Custom: Custom;
  Row: { blocks: Block[]; group: ToolbarGroup };
  Popup: Control & { blocks: Block[]; icon: string };
  Button: Control & { icon: string; pressed: boolean | null; primary: boolean };
  Select: Control & {
    value: string | null;
    options: { value: string; label: string; disabled: boolean; help: string }[];
  };
  Number: Control &
    Record<"low" | "high" | "step", number | null> & { value: number; slider: boolean };
  Toggle: Control & { value: boolean };
  Entry: Control & { value: string; placeholder: string; needs_enter: boolean };
  Upload: Control & { accept: string };
};

export type Block = { [Kind in keyof Blocks]: { kind: Kind } & Blocks[Kind] }[keyof Blocks];

export interface Frame {
  /** The controls of the group "question", which change with it. */
  question: Block[];
  tools: Block[];
  status: Block[];
  badge: { text: string; tone: string; help: string } | null;
  banners: { text: string; tone: string; actions: Block[] }[];
  tabs: string[];
  open: string | null;
}

/** The card's traits, less their prefix `_page_`. */
export interface Page {
  scene: PackedGraph | GridScene | ({ kind: "custom" } & Custom) | null;
  bars: GraphBars | GridBars | null;
  marks: GraphMarks | GridMarks | null;
  overlay: Custom | null;
  controls: Block[] | null;
  frame: Frame | null;
  panel: Block[] | null;
  libraries: Record<string, string> | null;
  snapshot: string;
  /** How many gestures have been acted on. */
  heard: number;
}
