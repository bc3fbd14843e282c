// A bundle of its own, which the kernel sends when a card first shows a formula.
import styles from "katex/dist/katex.min.css";

export { render } from "katex";

document.head.append(Object.assign(document.createElement("style"), { textContent: styles }));
