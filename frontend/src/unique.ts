import { useMemo } from "preact/hooks";

/** Preact's own ids repeat from one card to the next. */
export function useUniqueId(): string {
  return useMemo(() => `pgm-${Math.random().toString(36).slice(2)}`, []);
}
