// Modules that build.mjs supplies.
declare module "virtual:extensions" {
  const extensions: import("./extension").Extension[];
  export default extensions;
}
declare module "katex/dist/katex.min.css" {
  const text: string;
  export default text;
}
declare module "*.css";
