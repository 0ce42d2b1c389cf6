// The address after the # names the page and its state, so that every view can be linked to.

import { useEffect, useState } from "./view.js";

function current() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [page, id = ""] = path.split("/");
  return { page, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const changed = () => setRoute(current());
    addEventListener("hashchange", changed);
    changed();
    return () => removeEventListener("hashchange", changed);
  }, []);
  return route;
}

export function withQuery(path, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text ? `${path}?${text}` : path;
}

export const runLink = (id, query) => withQuery(`#/runs/${id}`, query);

/** This page's address, with some of its state changed. */
export function here(changes) {
  return withQuery(location.hash.split("?")[0] || "#/", { ...current().query, ...changes });
}

/** For changes that the Back button should skip, such as each letter of a search. */
export const adjust = (changes) => location.replace(here(changes));
