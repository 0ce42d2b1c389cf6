// What a person has typed but not yet sent. It outlives a reload and Back, until the tab closes.

import { useUser } from "./session.js";
import { useMemo, useState } from "./view.js";

/** `useState`, kept under this name. The value must be JSON. */
export function useDraft(name, blank) {
  const key = `agency-draft ${useUser().name} ${name}`;
  const draft = useMemo(() => ({ value: JSON.parse(sessionStorage.getItem(key)) ?? blank }), [key]);
  const [, redraw] = useState();
  function set(change) {
    draft.value = typeof change === "function" ? change(draft.value) : change;
    redraw({});
    try {
      sessionStorage.setItem(key, JSON.stringify(draft.value ?? null));
    } catch {
      sessionStorage.removeItem(key); // too large to keep, and an older one would mislead
    }
  }
  return [draft.value, set];
}
