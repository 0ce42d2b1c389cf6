// A side panel about one thing. It takes the focus, Escape closes it, and the focus goes back.

import { t } from "../language.js";
import { html, useEffect, useRef } from "../view.js";

export function Panel({ title, onClose, children }) {
  const panel = useRef();
  useEffect(() => {
    const opener = document.activeElement;
    panel.current.focus({ preventScroll: true });
    return () => opener?.focus({ preventScroll: true });
  }, []);
  return html`
    <section class="card panel" ref=${panel} tabindex="-1" aria-label=${title}
      onKeyDown=${({ key }) => key === "Escape" && onClose()}>
      <div class="heading">
        <h2>${title}</h2>
        <button class="quiet" onClick=${onClose}>${t("Close")}</button>
      </div>
      ${children}
    </section>`;
}
