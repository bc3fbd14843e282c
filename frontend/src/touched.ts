// A copied cell shows a second view of one card. Each card runs its own copy of this module.
let last: HTMLElement | undefined;

export function trackTouches(root: HTMLElement): void {
  if (!last?.isConnected) last = root;
  for (const type of ["pointerdown", "focusin"])
    root.addEventListener(type, () => (last = root), true);
}

/** Whether this is the view that the user is working in. */
export function isLastTouched(root: HTMLElement): boolean {
  return last === root;
}
