// Plotly neither wraps nor shortens an axis title, and only the page knows how much room it has.
const AXIS_FONT_SIZE = 13;
const MARGINS = { x: 90, y: 30 };

/** Cut the middle out of plotly's `text` until it fits. A character reference is one letter. */
function shortened(text: string, room: number): string {
  const letters = text.match(/&#?\w+;|./gu) ?? [];
  const width = letters.reduce(
    (sum, letter) => sum + AXIS_FONT_SIZE * (letter >= "\u2e80" ? 1 : 0.52),
    0,
  );
  // Users' text is escaped, so a bracket opens a tag of ours.
  if (width <= room || text.includes("<")) return text;
  const kept = Math.max(1, Math.floor((letters.length * room) / width / 2) - 1);
  return [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("");
}

export function withFittingTitles(layout: Record<string, any>, width: number, height: number) {
  const fitted = { ...layout };
  const rooms = { xaxis: width - MARGINS.x, yaxis: height - MARGINS.y };
  for (const [name, room] of Object.entries(rooms)) {
    const title = layout[name]?.title;
    if (title?.text)
      fitted[name] = { ...layout[name], title: { ...title, text: shortened(title.text, room) } };
  }
  return fitted;
}
