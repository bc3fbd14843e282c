const FRAMES = 3;

/** Does something that changes the height of what is above `element`, and scrolls to keep it in place. */
export function keepingInPlace<Result>(element: HTMLElement, change: () => Result): Result {
  const { top } = element.getBoundingClientRect();
  const result = change();
  const scrollBack = (frames: number) => {
    const shift = element.getBoundingClientRect().top - top;
    if (element.offsetParent && Math.abs(shift) >= 1) scroller(element)?.scrollBy(0, shift);
    // The cell's editor measures its new lines in later frames.
    if (frames) requestAnimationFrame(() => scrollBack(frames - 1));
  };
  scrollBack(FRAMES);
  return result;
}

function scroller({ parentElement: parent }: HTMLElement): HTMLElement | null {
  if (!parent) return null;
  const scrolls = /auto|scroll/.test(getComputedStyle(parent).overflowY) && parent.scrollHeight > parent.clientHeight + 1;
  return scrolls ? parent : scroller(parent);
}
