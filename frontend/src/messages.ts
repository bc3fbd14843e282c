// The line to the kernel: gestures go up, and state and one-off messages come down.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Page } from "./state";

export interface Model {
  widget_manager?: { get_model(id: string): Promise<any> };
  get(name: string): any;
  on(event: string, listener: (...parts: any[]) => void): void;
  off(event: string, listener: (...parts: any[]) => void): void;
  send(content: unknown, callbacks?: unknown, buffers?: ArrayBuffer[]): void;
}

export type Send = (gesture: string, payload?: object, buffers?: ArrayBuffer[]) => void;

export interface Connection {
  model: Model;
  host: { getModel(reference: string): Promise<Model> };
  root: HTMLElement;
  send: Send;
}

export const ConnectionContext = createContext<Connection>(null!);

export function useConnection(): Connection {
  return useContext(ConnectionContext);
}

export function useEvent(event: string, listener: (...parts: any[]) => void): void {
  const { model } = useConnection();
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const hear = (...parts: unknown[]) => latest.current(...parts);
    model.on(event, hear);
    return () => model.off(event, hear);
  }, [model, event]);
}

export function usePage<Name extends keyof Page>(name: Name): Page[Name] {
  const [, repaint] = useState(0);
  useEvent(`change:_page_${name}`, () => repaint((count) => count + 1));
  return useConnection().model.get(`_page_${name}`);
}

/** Hear Python's `card.send({"type": type, ...}, buffers)`. */
export function useMessage<Content = any>(
  type: string,
  handler: (content: Content, buffers: DataView<ArrayBuffer>[]) => void,
): void {
  useEvent("msg:custom", (content, buffers) => content.type === type && handler(content, buffers));
}
