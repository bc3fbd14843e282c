// A grid as an image, on which evidence is painted.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useConnection, useMessage, usePage } from "../messages";
import type { GridBars, GridMarks, GridScene, Point } from "../state";
import { follow, paced } from "./drag";
import { useView, ViewButtons } from "./view";

const HELP = "Heat map. Arrows move among cells, Enter paints, Shift+Space erases.";
const LONGER_SIDE = 440;
const MOST_IN_LEGEND = 16;

/** The borders between cells whose findings differ, in straight runs, which are quick to draw. */
function outline({ rows, columns }: GridScene, findings: DataView): string {
  const codes = new Int16Array((rows + 2) * (columns + 2));
  for (let row = 0, cell = 0; row < rows; row++)
    for (let column = 0; column < columns; column++, cell++)
      codes[(row + 1) * (columns + 2) + column + 1] = findings.getInt16(2 * cell, true);
  let path = "";
  function trace(lines: number, length: number, across: number, along: number, level: boolean) {
    for (let line = 0; line <= lines; line++) {
      for (let step = 0, run = 0; step <= length; step++) {
        const at = line * across + (step + 1) * along;
        if (codes[at] !== codes[at + across]) run++;
        else if (run) {
          path += level ? `M${step},${line}h${-run}` : `M${line},${step}v${-run}`;
          run = 0;
        }
      }
    }
  }
  trace(rows, columns, columns + 2, 1, true);
  trace(columns, rows, 1, columns + 2, false);
  return path;
}

function paint(canvas: HTMLCanvasElement, { pixels, best }: GridBars, scene: GridScene): void {
  const image = new ImageData(canvas.width, canvas.height);
  const target = new DataView(image.data.buffer);
  const palette = scene.colours.map((colour) => parseInt(colour.slice(1), 16));
  for (let cell = 0; 2 * cell < best.byteLength; cell++) {
    const colour = pixels
      ? (pixels.getUint16(3 * cell) << 8) | pixels.getUint8(3 * cell + 2)
      : palette[best.getUint16(2 * cell, true)];
    target.setUint32(4 * cell, (colour << 8) | 255);
  }
  canvas.getContext("2d")!.putImageData(image, 0, 0);
}

export function HeatMap({ scene }: { scene: GridScene }) {
  const { model, send } = useConnection();
  const bars = usePage("bars") as GridBars;
  const marks = usePage("marks") as GridMarks;
  const { rows, columns } = scene;
  const side = Math.min(LONGER_SIDE / Math.max(rows, columns), 56);
  const image = useRef<HTMLCanvasElement>(null);
  const [cursor, setCursor] = useState<number | null>(null);
  const bounds = { left: 0, top: 0, width: columns * side, height: rows * side };
  const view = useView(
    bounds,
    1,
    (event) => event.target !== image.current || event.button === 1 || event.altKey,
    undefined,
    side,
  );
  useLayoutEffect(() => paint(image.current!, bars, scene), [bars, scene]);

  const place = (cell: number) => ({ x: cell % columns, y: Math.floor(cell / columns) });
  const nameOf = (cell: number) => `${scene.name}[${place(cell).y},${place(cell).x}]`;
  function cellAt({ x, y }: Point): number | null {
    const [row, column] = [Math.floor(y / side), Math.floor(x / side)];
    return row >= 0 && row < rows && column >= 0 && column < columns
      ? row * columns + column
      : null;
  }
  function goTo(cell: number, least = 0) {
    setCursor(cell);
    view.reveal({ x: (place(cell).x + 0.5) * side, y: (place(cell).y + 0.5) * side }, least);
  }
  useMessage("reveal", ({ node }) => {
    const [row, column] = String(node)
      .match(/(\d+),(\d+)\]$/)!
      .slice(1)
      .map(Number);
    goTo(row * columns + column, Math.min(8 / side, 40));
  });

  function onPointerDown(down: PointerEvent) {
    let last = view.toScene(down);
    const first = cellAt(last);
    if (down.button !== 0 || down.altKey || first === null) return;
    const cells = new Set([first]);
    const sending = paced(
      model,
      () => (send("paint", { cells: [...cells], shift: down.shiftKey, stroke: down.timeStamp }), cells.clear()),
    );
    follow(
      down,
      (event) => {
        const next = view.toScene(event);
        const steps = Math.ceil((2 * Math.hypot(next.x - last.x, next.y - last.y)) / side);
        for (let step = 1; step <= steps; step++) {
          const share = step / steps;
          const cell = cellAt({
            x: last.x + share * (next.x - last.x),
            y: last.y + share * (next.y - last.y),
          });
          if (cell !== null) (cells.add(cell), sending.request());
        }
        last = next;
      },
      (moved) =>
        moved ? sending.flush() : send("click", { node: nameOf(first), shift: down.shiftKey }),
    );
  }

  function onKeyDown(event: KeyboardEvent) {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      event.key
    ];
    if (!view.onKey(event)) {
      const { x, y } = place(cursor ?? 0);
      if (move)
        goTo(
          cursor === null
            ? 0
            : (cellAt({ x: (x + move[0] + 0.5) * side, y: (y + move[1] + 0.5) * side }) ?? cursor),
        );
      else if (cursor !== null && ["Enter", " "].includes(event.key))
        send("click", { node: nameOf(cursor), shift: event.shiftKey });
      else return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  function reading(cell: number): string {
    const code = marks.findings.getInt16(2 * cell, true);
    const permille = bars.permille?.getUint16(2 * cell, true) ?? 1000;
    const state = scene.states[bars.best.getUint16(2 * cell, true)];
    if (code > 0) return `${nameOf(cell)} = ${scene.states[code - 1]}, observed`;
    if (!permille) return nameOf(cell);
    return `${nameOf(cell)}: ${state}${bars.percentages ? ` ${(permille / 10).toFixed(1)}%` : ""}`;
  }

  const { x, y, k } = view.transform;
  const borders = useMemo(() => outline(scene, marks.findings), [scene, marks]);
  const squares = (cells: number[]) =>
    cells.map((cell) => `M${place(cell).x},${place(cell).y}h1v1h-1z`).join("");
  const current = cursor !== null && cursor < rows * columns ? cursor : null;
  const every = Math.ceil(scene.states.length / MOST_IN_LEGEND);
  return (
    <div class="pgm-stage">
      <div
        class="pgm-canvas"
        data-role="canvas"
        ref={view.ref}
        style={view.style}
        tabIndex={0}
        role="application"
        aria-label={HELP}
        onKeyDown={onKeyDown}
      >
        <canvas
          class="pgm-heat-map"
          data-role="heat-map"
          ref={image}
          width={columns}
          height={rows}
          style={{
            left: `${x}px`,
            top: `${y}px`,
            width: `${bounds.width * k}px`,
            height: `${bounds.height * k}px`,
          }}
          onPointerDown={onPointerDown}
          onPointerMove={(event) => setCursor(cellAt(view.toScene(event)))}
          onPointerLeave={() => setCursor(null)}
        />
        <svg class="pgm-drawing pgm-outlines" aria-hidden="true">
          <g transform={`translate(${x} ${y}) scale(${k * side})`}>
            <path class="pgm-painted" data-role="painted" d={borders} />
            <path class="pgm-lit" d={squares(marks.lit)} />
            <path class="pgm-conflicting" d={squares(marks.conflicting)} />
            <path
              class="pgm-pointed"
              d={squares([...marks.selected, ...(current === null ? [] : [current])])}
            />
          </g>
        </svg>
      </div>
      <ViewButtons view={view} />
      <div class="pgm-legend">
        {scene.states.map(
          (state, at) =>
            at % every === 0 && (
              <span>
                <i style={{ background: scene.colours[at] }} />
                {state}
              </span>
            ),
        )}
        <span>
          <i class="pgm-painted" />
          evidence
        </span>
        <span class="pgm-reading" data-role="reading" role="status">
          {current !== null && reading(current)}
        </span>
      </div>
    </div>
  );
}
