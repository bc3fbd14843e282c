// The kernel sizes nodes for Helvetica. A font that stands in for it may be much wider.
const FAMILY = 'Helvetica, Arial, "Liberation Sans", sans-serif';

let pen: OffscreenCanvasRenderingContext2D | undefined;
const widths = new Map<string, number>();

/** In the font that this browser has for the drawing. */
export function textWidth(text: string, bold = false): number {
  const key = `${+bold}${text}`;
  if (!widths.has(key)) {
    pen ??= Object.assign(new OffscreenCanvas(1, 1).getContext("2d")!, { textRendering: "geometricPrecision" });
    pen.font = `${bold ? "bold " : ""}12px ${FAMILY}`;
    widths.set(key, pen.measureText(text).width);
  }
  return widths.get(key)!;
}

/** Attributes that narrow the letters of a `<text>`, where it would be longer than `room`. */
export function within(room: number, text: string, bold = false) {
  return textWidth(text, bold) > room && { textLength: room, lengthAdjust: "spacingAndGlyphs" };
}
