import { useLayoutEffect, useRef } from "preact/hooks";

/** Hears an event before the card does. Where `take` returns true, nothing else acts on it. */
export function useCapture<Type extends keyof HTMLElementEventMap>(
  element: HTMLElement,
  type: Type,
  take: (event: HTMLElementEventMap[Type]) => boolean,
): void {
  const latest = useRef(take);
  latest.current = take;
  useLayoutEffect(() => {
    const listener = (event: HTMLElementEventMap[Type]) => {
      if (!latest.current(event)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    element.addEventListener(type, listener, true);
    return () => element.removeEventListener(type, listener, true);
  }, [element, type]);
}
