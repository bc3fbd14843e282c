import { useEffect } from "preact/hooks";

const SUPPRESSION = "data-lm-suppress-shortcuts";

/** The card keeps all keys from JupyterLab, but Ctrl+S after an edit must still save the notebook. */
export function useSaveKey(root: HTMLElement): void {
  useEffect(() => {
    function letThrough({ key, ctrlKey, metaKey, target }: KeyboardEvent) {
      if (key !== "s" || !(ctrlKey || metaKey) || !(target instanceof Element) || !root.contains(target)) return;
      target.removeAttribute(SUPPRESSION);
      setTimeout(() => target.setAttribute(SUPPRESSION, "true"));
    }
    addEventListener("keydown", letThrough, true);
    return () => removeEventListener("keydown", letThrough, true);
  }, [root]);
}
