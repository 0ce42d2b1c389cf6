// A page that an agent wrote, in a frame that has no origin and may load nothing.

import { html, useEffect, useRef } from "../view.js";

export function Frame({ page, title, onFact }) {
  const frame = useRef();
  useEffect(() => {
    const heard = ({ source, data }) =>
      source === frame.current?.contentWindow && onFact?.(String(data.fact), String(data.text));
    addEventListener("message", heard);
    return () => removeEventListener("message", heard);
  }, [onFact]);
  return html`<iframe ref=${frame} title=${title} src="static/frame.html" sandbox="allow-scripts"
    onLoad=${({ target }) => target.contentWindow.postMessage({ html: page }, "*")} />`;
}
