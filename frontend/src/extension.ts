// What a folder's extension.tsx may add to the card. Python names each part by `Custom.type`.
import type { ComponentType } from "preact";
import type { Send } from "./messages";
import type { NodeId, Point, SceneEdge, SceneNode } from "./state";

export type { NodeId, Point, SceneEdge, SceneNode };

export interface CustomProps<Data> {
  data: Data;
  send: Send;
  root: HTMLElement;
}

export interface Canvas {
  element: HTMLElement;
  /** A point of the scene is at (x + k * its x, y + k * its y) in `element`. */
  transform: { x: number; y: number; k: number };
  nodes: SceneNode[];
  edges: SceneEdge[];
  selection: NodeId[];
  toScene(event: { clientX: number; clientY: number }): Point;
  nodeAt(point: Point): SceneNode | undefined;
  /** Show nodes at other centres, until the next scene comes. */
  moveNodes(centres: Map<NodeId, Point>): void;
  /** Stop fitting the view to each new scene. */
  holdView(): void;
}

export interface OverlayProps<Data> extends CustomProps<Data> {
  canvas: Canvas;
}

export interface Extension {
  /** They serve as blocks of the panel and as scenes. */
  components?: Record<string, ComponentType<CustomProps<any>>>;
  overlays?: Record<string, ComponentType<OverlayProps<any>>>;
}
